"""Cuts statements out of lines where no chosen table needs them, because decoding them takes most of the time.

Only those of P31 stay, because they decide the set. Terms and sitelinks that no table needs go too. Here the set is
only guessed, so the caller checks it afterwards.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa

from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.kinds import ITEM
from wikidata_parquet.format.tables import tables_of
from wikidata_parquet.wikibase.rows import scholarly_classes
from wikidata_parquet.wikibase.shape import SHAPES


class _Classes(msgspec.Struct):
    P31: msgspec.Raw = msgspec.Raw(b"[]")


# A Raw field is checked to be JSON, and then copied as it is. A line with any other field is left whole.
_Item = msgspec.defstruct(
    "_Item",
    [(name, _Classes if name == "claims" else msgspec.Raw, msgspec.UNSET) for name in SHAPES[ITEM].fields],
    forbid_unknown_fields=True,
)


def unneeded_fields(wanted: Collection[Dataset]) -> dict[str, set[str]]:
    """For each set of which no wanted table holds or counts statements, returns the other fields that can go."""
    unneeded: dict[str, set[str]] = {}
    for name in SETS:
        of_items = [one.declaration for one in wanted if one.set == name and one.declaration.kind is ITEM]
        tables = [root for table in of_items for root in table.roots]
        if all(table.key and table.entity_field for table in tables):
            others = (table for table in tables_of(ITEM) if table.key and table not in tables)
            unneeded[name] = {table.entity_field for table in others if table.entity_field}
    return unneeded


class Shortener:
    def __init__(self, wanted: Collection[Dataset]) -> None:
        self.unneeded = unneeded_fields(wanted)
        self._decoder = msgspec.json.Decoder(_Item)
        self._scholarly_class = re.compile("|".join(rf'"{name}"' for name in scholarly_classes()).encode())

    def shorten(self, lines: pa.Array) -> tuple[pa.Array, list[str | None]]:
        """Returns the lines, and for each that was shortened the set that it seems to be in."""
        texts, sets = zip(*(self._shortened(line.as_buffer()) for line in lines.view(pa.binary())), strict=True)
        return pa.array(texts, pa.binary()).view(pa.string()), list(sets)

    def _shortened(self, line: pa.Buffer) -> tuple[bytes, str | None]:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            item: Any = self._decoder.decode(memoryview(line))
            if item.claims is not msgspec.UNSET:
                likely_set = "scholarly" if self._scholarly_class.search(memoryview(item.claims.P31)) else "main"
                if likely_set in self.unneeded:
                    for field in self.unneeded[likely_set]:
                        setattr(item, field, msgspec.UNSET)
                    return msgspec.json.encode(item), likely_set
        return line.to_pybytes(), None
