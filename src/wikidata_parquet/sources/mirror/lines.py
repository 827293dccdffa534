"""The entities of one file of the Parquet mirror as lines, and the labels that its claims carry."""

from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS
from wikidata_parquet.sources.mirror.entities import MirrorDecoder, terms
from wikidata_parquet.sources.source import BATCH_BYTES, ChunkLines
from wikidata_parquet.wikibase.convert import BadLine
from wikidata_parquet.wikibase.shape import BadEntityError

COLUMNS = ("labels", "descriptions", "aliases", "sitelinks", "claims")

# A cell of claims can be 100 MB.
_ROWS_AT_ONCE = 8
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.null())


class MirrorLines(ChunkLines):
    def __init__(self, path: Path, ignore_fields: Collection[str]) -> None:
        self._path, self._ignore_fields = path, ignore_fields
        self._decoder = MirrorDecoder(ignore_fields)
        self._label_maps: dict[str, bytes] = {}  # of this batch
        self._labelled_by: dict[str, list[str]] = {}  # for each entity of this batch, the ids whose maps it carried
        self._given: dict[str, set[str]] = {name: set() for name in SETS}

    def __iter__(self) -> Iterator[pa.Array | BadLine]:
        lines, size = [], 0
        for id_, cells in self._rows():
            try:
                entity = self._decoder.decode(id_, cells)
            except BadEntityError as error:
                whole = {name: cell and bytes(cell).decode(errors="replace") for name, cell in cells.items()}
                yield BadLine(msgspec.json.encode({"id": id_, **whole}), f"{id_!s:.40} {error}")
                continue
            lines.append(entity.line)
            size += len(entity.line)
            self.bare_labels += entity.bare_labels
            self._labelled_by[id_] = list(entity.label_maps)
            for labelled, labels in entity.label_maps.items():
                if labelled not in self._label_maps:
                    self._label_maps[labelled] = bytes(labels)
                    size += len(labels)
            if size >= BATCH_BYTES:
                yield pa.array(lines, pa.binary()).view(pa.string())
                lines, size, self._label_maps, self._labelled_by = [], 0, {}, {}
        yield pa.array(lines, pa.binary()).view(pa.string())

    def mentioned_lines(self, set_name: str, ids: pa.Array) -> pa.Array:
        """Each line has only an id and its labels."""
        new = {id_ for entity in ids.to_pylist() for id_ in self._labelled_by[entity]} - self._given[set_name]
        self._given[set_name] |= new
        lines = [msgspec.json.encode({"id": id_, "labels": terms(self._label_maps[id_])}) for id_ in sorted(new)]
        return pa.array(lines, pa.string())

    def _rows(self) -> Iterator[tuple[str, dict[str, pa.Buffer | None]]]:
        try:
            file = pq.ParquetFile(self._path, buffer_size=1 << 20, pre_buffer=False)
            self._check_columns(file.schema_arrow)
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=["id", *COLUMNS], use_threads=False):
                for id_, *cells in zip(*batch.columns, strict=True):
                    buffers = (cell.as_buffer() if cell.is_valid else None for cell in cells)
                    yield id_.as_py(), dict(zip(COLUMNS, buffers, strict=True))
        except (OSError, pa.ArrowInvalid) as error:
            raise UserError(f"{self._path} is cut short, corrupt or no Parquet file ({error}).") from error

    def _check_columns(self, schema: pa.Schema) -> None:
        texts = {field.name for field in schema if field.type in _TEXT_TYPES}
        if lacking := {"id", *COLUMNS} - texts:
            raise UserError(f"{self._path} is no file of the Parquet mirror: it lacks the text column {min(lacking)}.")
        if extra := set(schema.names) - {"id", *COLUMNS, *self._ignore_fields}:
            raise UserError(
                f"{self._path} has a column the schema lacks: {min(extra)}. "
                "Add it to ignore_fields to build without it."
            )
