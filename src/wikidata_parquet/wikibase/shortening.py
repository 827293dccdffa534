"""Cuts statements out of lines where no chosen table needs them, because decoding them takes most of the time.

Only those of P31 stay, because they decide the set. Here the set is only guessed, so the caller checks it afterwards.
"""

import re
from collections.abc import Collection

import msgspec
import pyarrow as pa

from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.declaration import FromTable
from wikidata_parquet.format.kinds import ITEM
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


def sets_without_statements(wanted: Collection[Dataset]) -> Collection[str]:
    """Returns the sets of which no wanted table holds or counts the statements of items."""
    tables = ((dataset.set, dataset.declaration) for dataset in wanted if dataset.declaration.kind is ITEM)
    return set(SETS) - {name for name, table in tables if not table.key or isinstance(table.made_from, FromTable)}


class Shortener:
    def __init__(self, sets: Collection[str]) -> None:
        self._sets = sets
        self._decoder = msgspec.json.Decoder(_Item)
        self._scholarly_class = re.compile("|".join(rf'"{name}"' for name in scholarly_classes()).encode())

    def shorten(self, lines: pa.Array) -> tuple[pa.Array, list[bool]]:
        """Returns the lines, and whether each was shortened."""
        whole = [line.as_buffer() for line in lines.view(pa.binary())]
        short = [self._shortened(memoryview(line)) for line in whole]
        texts = [new or old.to_pybytes() for new, old in zip(short, whole, strict=True)]
        return pa.array(texts, pa.binary()).view(pa.string()), [new is not None for new in short]

    def _shortened(self, line: memoryview) -> bytes | None:
        try:
            item = self._decoder.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None
        if (claims := item.claims) is msgspec.UNSET:  # type: ignore[attr-defined]
            return None
        likely_set = "scholarly" if self._scholarly_class.search(memoryview(claims.P31)) else "main"
        return msgspec.json.encode(item) if likely_set in self._sets else None
