"""Decodes lines of JSON into Arrow arrays of the declared shape, without making a Python object for each value."""

import json
import tempfile
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl
import polars_genson
import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet.format.kinds import ITEM, Kind
from wikidata_parquet.wikibase.nested import map_of_lists
from wikidata_parquet.wikibase.reference_text import cut_references
from wikidata_parquet.wikibase.shape import (
    ITEM_WITHOUT_REFERENCES,
    REFERENCES,
    REFERENCES_NUMBER,
    SHAPES,
    BadEntityError,
    List,
    Map,
    Record,
    Shape,
    ignored_at,
    map_paths,
)

# When a line does not fit, genson infers another schema from all of them, slowly and silently. This row is valid
# JSON, so the declared route takes it, but not valid NDJSON, so inference fails on it at once.
_TRIPWIRE = "{\n}"

# genson misses the nearest double for some long numbers. Quoted, their digits reach Arrow's exact parser.
_FRACTION = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)"
_COORDINATE = rf'(itude"|cision")\s*:\s*({_FRACTION})'  # the ends of the names are found six times faster


class Decoded(NamedTuple):
    entities: pa.StructArray
    references: pa.Array | None = None  # the lists that statements name by their numbers, if they were cut out


class Decoder:
    def __init__(self, kind: Kind, ignore_fields: Collection[str]) -> None:
        self._kind, self._ignore_fields = kind, ignore_fields

    @cached_property
    def _whole(self) -> "_ShapeDecoder":
        return _ShapeDecoder(SHAPES[self._kind], self._ignore_fields)

    @cached_property
    def _items(self) -> "_ShapeDecoder":
        return _ShapeDecoder(ITEM_WITHOUT_REFERENCES, self._ignore_fields)

    @cached_property
    def _references(self) -> "_ShapeDecoder":
        return _ShapeDecoder(REFERENCES, self._ignore_fields, "claims.*.")

    def decode(self, lines: pa.Array) -> Decoded:
        """Returns one entity for each line. Raises BadEntityError unless every line fits."""
        try:
            lines.validate(full=True)
        except pa.ArrowInvalid as error:
            raise BadEntityError("is not UTF-8") from error
        if self._kind is ITEM and (cut := cut_references(lines)):
            with suppress(BadEntityError):  # a cut was wrong, or a line is; the whole lines tell which
                references = self._references.decode(cut.references).field("references")
                items = self._items.decode(cut.lines)
                numbers = map_of_lists(items.field("claims")).elements.field(REFERENCES_NUMBER)
                if len(numbers) - numbers.null_count == cut.cuts:
                    return Decoded(items, references)
        return Decoded(self._whole.decode(lines))


class _ShapeDecoder:
    def __init__(self, shape: Record, ignore_fields: Collection[str], path: str = "") -> None:
        """`path` is where the shape lies within an entity."""
        self._schema = json.dumps(_avro(shape, path, ignore_fields))
        # For years, PHP wrote an empty map as a list. Neither this pattern nor the one for coordinates can match
        # within a string, where quotes are escaped.
        maps = "|".join(dict.fromkeys(path.rpartition(".")[2] for path in map_paths(shape)))
        self._empty_map = rf'("(?:{maps})")\s*:\s*\[\s*\]'
        self._maps_are_lists = False
        # genson reads only files. This one stays in the page cache, and has no name to leave behind.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def decode(self, lines: pa.Array) -> pa.StructArray:
        text = _quote_coordinates(pl.Series(lines))
        try:
            return self._decode(self._mend_empty_maps(text) if self._maps_are_lists else text)
        except BadEntityError:
            if self._maps_are_lists or not text.str.contains(self._empty_map).any():
                raise
        self._maps_are_lists = True  # where one line has them, most will
        return self._decode(self._mend_empty_maps(text))

    def _mend_empty_maps(self, text: pl.Series) -> pl.Series:
        return text.str.replace_all(self._empty_map, "${1}:{}")

    def _decode(self, text: pl.Series) -> pa.StructArray:
        lines = text.to_arrow(compat_level=pl.CompatLevel.newest())
        column = pa.chunked_array([pa.array([_TRIPWIRE], pa.string_view()), lines])
        # On macOS, /dev/fd/N shares its position with this file, so genson's reading has moved it.
        self._file.seek(0)
        pq.write_table(
            pa.table({"json": column}),
            self._file,
            compression="none",
            use_dictionary=False,
            write_statistics=False,
            store_schema=False,
            write_batch_size=8,  # lines; small pages stay in the processor's cache
        )
        self._file.truncate()
        self._file.seek(0)
        try:
            stream = polars_genson.normalise_from_parquet(
                f"/dev/fd/{self._file.fileno()}",
                "json",
                None,
                avro_schema=self._schema,
                typed=True,
                ndjson=True,
                empty_as_null=False,
                map_encoding="kv",
                unnest=True,
                output_format="arrow",
            )
        except RuntimeError as error:
            raise BadEntityError("does not fit the schema") from error
        return pa.concat_batches(pa.RecordBatchReader.from_stream(stream)).to_struct_array()[1:]


def _quote_coordinates(text: pl.Series) -> pl.Series:
    located = text.str.contains('"latitude"', literal=True).arg_true()
    return text.scatter(located, text.gather(located).str.replace_all(_COORDINATE, '${1}:"${2}"'))


def _avro(shape: Shape, path: str, ignore_fields: Collection[str]) -> Any:
    match shape:
        case Record(fields):
            # Declared as text, an ignored field costs no repair where it is text, as the API's `url` is.
            ignored: dict[str, Shape] = dict.fromkeys(sorted(ignored_at(path, ignore_fields) - set(fields)), "string")
            return {
                "type": "record",
                "name": path or "entity",
                "fields": [
                    {"name": name, "type": ["null", _avro(field, f"{path}{name}.", ignore_fields)]}
                    for name, field in (fields | ignored).items()
                ],
            }
        case Map(values):
            return {"type": "map", "values": _avro(values, f"{path}*.", ignore_fields)}
        case List(items):
            return {"type": "array", "items": _avro(items, path, ignore_fields)}
    return shape
