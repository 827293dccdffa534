"""What the reading commands do. Data goes to standard output, and everything else to standard error."""

import gc
import logging
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence

import polars as pl

from wikidata_parquet.cli import output
from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.catalog import Catalog
from wikidata_parquet.reader.entities import entities_of, entity_tables
from wikidata_parquet.reader.id_lists import parse_ids, read_ids
from wikidata_parquet.reader.id_sets import Ids, id_set, in_batches
from wikidata_parquet.reader.progress import log, progress
from wikidata_parquet.reader.release import Release
from wikidata_parquet.reader.subset import Conditions, matching
from wikidata_parquet.reader.verify import gaps
from wikidata_parquet.wikibase.rebuild import SECTIONS, Json

# So many of a subset's ids are chosen before their entities are read.
BATCH_IDS = 1_000_000


def run(action: Callable[[Catalog, Namespace], int], options: Namespace) -> int:
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        catalog = Catalog(options.release)
        # Garbage collection would take a sixth of the time, and reading a folder makes no reference cycles.
        if not catalog.is_on_hub:
            gc.set_threshold(1_000_000)
        return action(catalog, options)
    finally:
        log.removeHandler(handler)
        log.propagate = True


def get(catalog: Catalog, options: Namespace) -> int:
    asked = _asked_ids(options)
    wanted = id_set(asked)
    entities = entities_of(catalog, wanted, options.set, options.language, options.site, skip_unknown=True)
    _warn_if_partial(catalog)
    unknown = output.write_in_order(sys.stdout.buffer, progress("Reading", len(wanted), "entities", entities), asked)
    return _report_unknown(unknown, catalog, options)


def labels(catalog: Catalog, options: Namespace) -> int:
    form = output.format_of(options.output, options.format, output.LABEL_FORMATS)
    asked = _asked_ids(options)
    found = Release(catalog).labels(asked, options.language, fallback=not options.no_fallback, set=options.set)
    unknown = catalog.absent(id_set(found.filter(pl.col("label").is_null())["id"]), options.set)
    with output.destination(options.output) as out:
        output.write_rows(out, found.columns, [found], form)
    return _report_unknown(unknown.to_pylist(), catalog, options)


def subset(catalog: Catalog, options: Namespace) -> int:
    listed = None if options.ids is None else id_set(read_ids(options.ids, options.column))
    properties = _properties(options.property)
    conditions = Conditions(
        options.instance_of, not options.no_subclasses, properties, options.sitelink, listed, options.set
    )
    form = output.format_of(options.output, options.format, output.SUBSET_FORMATS)
    count = 0

    def entities(chosen: Iterator[Ids]) -> Iterator[Json]:
        nonlocal count
        for ids in in_batches(chosen, BATCH_IDS):
            some = entities_of(catalog, ids, options.set, None, None, skip_unknown=True)
            for entity in progress("Writing", len(ids), "entities", some):
                count += 1
                yield entity

    def frames(chosen: Iterator[Ids]) -> Iterator[pl.DataFrame]:
        nonlocal count
        for ids in in_batches(chosen, BATCH_IDS) if form == "parquet" else chosen:
            count += len(ids)
            yield pl.DataFrame({"id": ids})

    with output.destination(options.output) as out:
        chosen = matching(catalog, conditions)
        if form in ("dump", "ndjson"):
            _warn_if_partial(catalog)
            (output.write_dump if form == "dump" else output.write_ndjson)(out, entities(chosen))
        else:
            output.write_rows(out, ["id"], frames(chosen), form)
    log.info("Entities in the subset: %s.", f"{count:,}")
    return _report_unknown([] if listed is None else catalog.absent(listed, options.set).to_pylist(), catalog, options)


def verify(catalog: Catalog, options: Namespace) -> int:
    if options.every != 1 and not options.source:
        raise UserError("--every chooses among the entities of a dump. Name that with --source.")
    count = 0
    for difference in Release(catalog).differences(options.source, every=options.every, partial=options.partial):
        print(difference, flush=True)
        count += 1
    if count:
        advice = ""
        if not options.partial and not catalog.is_on_hub and gaps(catalog):
            advice = " If you copied only some repos, languages or sites, check those with --partial."
        raise UserError(f"{catalog.location} failed verification. Differences: {count:,}.{advice}")
    parts = [ref for ref in catalog.parts(catalog.manifests) if not ref.is_left_out]
    rows = sum(ref.part.rows for ref in parts)
    log.info("%s", f"Release {catalog.edition.release}: {len(parts):,} files and {rows:,} rows, with no differences.")
    return 0


def _asked_ids(options: Namespace) -> list[str]:
    if not options.id and options.ids is None and sys.stdin.isatty():
        raise UserError("no ids were given. Name some, such as Q42, or use --ids FILE or a pipe.")
    words = [word for text in options.id for word in text.replace(",", " ").split()]
    named = [id_ for word in words for id_ in (read_ids(word, options.column) if word == "-" else parse_ids([word]))]
    if options.ids is not None or not options.id:
        named += read_ids(options.ids or "-", options.column)
    return named


def _properties(conditions: Sequence[str]) -> dict[str, Sequence[str] | None]:
    values: dict[str, list[str | None]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        values.setdefault(parse_ids([name])[0], []).append(value if equals else None)
    return {name: [value for value in some if value is not None] or None for name, some in values.items()}


def _warn_if_partial(catalog: Catalog) -> None:
    selection = catalog.selection
    if selection.languages or selection.sites or len(entity_tables(catalog)) <= len(SECTIONS):
        log.warning("%s has only some tables, languages or sites, so its entities are not whole.", catalog.location)


def _report_unknown(unknown: Sequence[str], catalog: Catalog, options: Namespace) -> int:
    """Reports unknown ids after the output is written, so that one merged id does not stop a long list."""
    sys.stdout.flush()
    if unknown:
        error = catalog.unknown_ids(unknown, options.set)
        if not options.skip_unknown:
            raise error
        log.warning("%s", error)
    return 0
