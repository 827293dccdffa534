"""Takes a derived table through a build in miniature, so that a mistake in its declaration shows at the start."""

from contextlib import closing

import msgspec
import pyarrow as pa

from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.declaration import Table, refused_declaration
from wikidata_parquet.format.schemas import schema
from wikidata_parquet.sorting.checksum import tally
from wikidata_parquet.sorting.parquet_files import Writer, part_options
from wikidata_parquet.sorting.records import Tally
from wikidata_parquet.sorting.runs import sort_rows
from wikidata_parquet.sorting.work_form import from_published, to_published
from wikidata_parquet.sources.dumps.sample import sample_entities
from wikidata_parquet.wikibase.convert import Converter
from wikidata_parquet.wikibase.derived import derived_rows
from wikidata_parquet.wikibase.rows import EntityRows


def try_declaration(table: Table) -> None:
    lines = pa.array(map(msgspec.json.encode, sample_entities()), pa.binary()).view(pa.string())
    try:
        whole, first, second = (_tally_as_published(table, some) for some in (lines, lines[:3], lines[3:]))
    except (LookupError, TypeError, ValueError, AttributeError, pa.ArrowException, DamageError) as error:
        raise refused_declaration(table, f"its rows cannot be made from the sample ({error!r:.300})") from error
    if whole != first + second:
        raise refused_declaration(table, "the rows of an entity depend on which other entities are converted with it")


def _tally_as_published(table: Table, lines: pa.Array) -> Tally:
    origin, total = Dataset("main", table.root.name), Tally()
    for result in Converter([origin], ()).convert(lines):
        assert isinstance(result, EntityRows)
        if origin in result.rows and len(rows := derived_rows(table, result.rows[origin])):
            published = to_published(table, sort_rows(table, [rows]).rows)
            with closing(Writer(pa.BufferOutputStream(), part_options(table))) as writer:
                writer.write_row_group(published)
            total += tally(from_published(table, published.cast(schema(table))))
    return total
