"""What the reading commands do. Data goes to standard output, and everything else to standard error."""

import gc
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO, TypeVar

import polars as pl

from wikidata_parquet.cli import output
from wikidata_parquet.cli.input import asked_hints, asked_ids, asked_sheet, asked_texts, conditions, user_file
from wikidata_parquet.cli.messages import say
from wikidata_parquet.cli.rows import write_rows
from wikidata_parquet.errors import UnknownIdError, UserError, printable
from wikidata_parquet.reader.progress import log, progress
from wikidata_parquet.reader.release import DEFAULT_COLUMNS, Release, open_release

T = TypeVar("T")

_LABELLED_AT_ONCE = 500_000


def get(options: Namespace) -> None:
    release = _open(options)
    asked = release.resolve(asked_ids(options))
    entities = release.entities(asked, languages=options.language, sites=options.site, set=options.set)
    _warn_if_partial(release)
    with _whole_output(entities, options) as known:
        output.write_in_order(sys.stdout.buffer, progress("Reading", len(set(asked)), "entities", known), asked)


def labels(options: Namespace) -> None:
    release, form = _open(options), output.format_of(options.output, options.format, output.ROW_FORMATS)
    asked = asked_ids(options)

    def frames() -> Iterator[pl.DataFrame]:
        unlabelled = []
        for start in range(0, max(len(asked), 1), _LABELLED_AT_ONCE):
            some = asked[start : start + _LABELLED_AT_ONCE]
            found = release.labels(some, options.language, fallback=not options.no_fallback, set=options.set)
            unlabelled.append(found.filter(pl.col("label").is_null())["id"])
            yield found
        for ids in pl.concat(unlabelled).to_frame().iter_slices(_LABELLED_AT_ONCE):
            release.require(ids["id"], set=options.set)

    with _whole_output(frames(), options) as known, output.destination(options.output) as out:
        write_rows(out, known, form, tsv_header=False)


def find(options: Namespace) -> None:
    release, form = _open(options), output.format_of(options.output, options.format, output.ROW_FORMATS)
    if options.ids == "-" and (options.file == "-" or "-" in options.text or not (options.text or options.file)):
        raise UserError("standard input can give the queries or the list of --ids, but not both. Put one in a file.")
    queries, unmatched = asked_texts(options), 0
    found = release.iter_find(
        queries,
        options.language,
        site=options.site,
        property=options.identifier_property,
        prefix=options.prefix,
        limit=options.limit,
        fallback=not options.no_fallback,
        **conditions(options, options.set, column_is_taken=True),
    )

    def counted(rows: pl.DataFrame) -> pl.DataFrame:
        nonlocal unmatched
        unmatched += rows["id"].null_count()
        return rows

    with _whole_output(found, options) as known, output.destination(options.output) as out:
        write_rows(out, map(counted, known), form)
    if unmatched:
        log.info("Queries without a match: %s of %s.", f"{unmatched:,}", f"{len(queries):,}")


def match(options: Namespace) -> None:
    release, form = _open(options), output.format_of(options.output, options.format, output.ROW_FORMATS)
    sheet, hints = asked_sheet(options.file, options), asked_hints(options)
    chosen = conditions(options, options.set, column_is_taken=True)
    chosen["skip_unknown"] = options.skip_unknown
    with output.destination(options.output) as out:
        fallback = not options.no_fallback
        rows = release.match(sheet, options.column, options.language, hints=hints, fallback=fallback, **chosen)
        write_rows(out, [rows], form, own_headings=sheet.headings)
    statuses = rows.to_series(-2)
    counts = (f"{status} {(statuses == status).sum():,}" for status in ("matched", "ambiguous", "none"))
    log.info("Rows: %s.", ", ".join(counts))


def subset(options: Namespace) -> None:
    release, form = _open(options), output.format_of(options.output, options.format, output.SUBSET_FORMATS)
    chosen = conditions(options, options.set)
    if form in ("dump", "ndjson"):
        _warn_if_partial(release)
        write = output.write_dump if form == "dump" else output.write_ndjson
        _write_subset(release.subset_entities(**chosen), write, options)
    elif form == "ntriples":
        _warn_if_partial(release)
        with _whole_output(release.subset_ntriples(**chosen), options) as known:
            _write_text(known, options)
    else:
        frames = map(pl.Series.to_frame, release.iter_subset(**chosen))
        _write_subset(frames, lambda out, known: write_rows(out, known, form, tsv_header=False), options)


def _write_subset(results: Iterable[T], write: Callable[[IO[bytes], Iterable[T]], int], options: Namespace) -> None:
    with _whole_output(results, options) as known:
        with output.destination(options.output) as out:
            count = write(out, known)
        log.info("Entities in the subset: %s.", f"{count:,}")


def table(options: Namespace) -> None:
    release, form = _open(options), output.format_of(options.output, options.format, output.ROW_FORMATS)
    sheet = None if options.join is None else asked_sheet(options.join, options)
    frames = release.iter_table(
        options.columns or DEFAULT_COLUMNS,
        options.language,
        join=sheet,
        column=options.column,
        fallback=not options.no_fallback,
        **conditions(options, options.set, column_is_taken=sheet is not None),
    )
    with _whole_output(frames, options) as known, output.destination(options.output) as out:
        write_rows(out, known, form, own_headings=sheet.headings if sheet else ())


def sql(options: Namespace) -> None:
    release, form = _open(options), output.format_of(options.output, options.format, output.ROW_FORMATS)
    text = user_file("-").text() if options.query == "-" else options.query
    frames = release.iter_sql(text, languages=options.language, fallback=not options.no_fallback, set=options.set)
    with output.destination(options.output) as out, closing(frames):
        write_rows(out, frames, form)


def sparql(options: Namespace) -> None:
    release, query = _open(options), user_file("-").text() if options.query == "-" else options.query
    if options.explain:
        _write_text([f"{release.explain_sparql(query, options.language)}\n".encode()], options)
    elif (form := output.format_of(options.output, options.format, output.SPARQL_FORMATS)) == "json":
        with closing(release.iter_sparql_results(query, "json", options.language)) as pieces:
            _write_text(pieces, options)
    else:
        with output.destination(options.output) as out, closing(release.iter_sparql(query, options.language)) as frames:
            write_rows(out, frames, form)


def _write_text(pieces: Iterable[bytes], options: Namespace) -> None:
    with output.destination(options.output) as out:
        out.writelines(printable(piece.decode()).encode() if out.isatty() else piece for piece in pieces)


def verify(options: Namespace) -> None:
    if options.every != 1 and not options.source:
        raise UserError("--every chooses among the entities of a dump. Name that with --source.")
    _open(options).verify(options.source, every=options.every, partial=options.partial, report=say)


def _open(options: Namespace) -> Release:
    release = open_release(options.release)
    # Garbage collection would take a sixth of the time, and only an HTTP client makes reference cycles.
    if not release.is_remote:
        gc.set_threshold(1_000_000)
    return release


def _warn_if_partial(release: Release) -> None:
    if not release.has_whole_entities:
        log.warning("%s has only some tables, languages or sites, so its entities are not whole.", release.location)


@contextmanager
def _whole_output(results: Iterable[T], options: Namespace) -> Iterator[Iterator[T]]:
    """Holds back the UnknownIdError that ends some results until they are written, so that the output is whole."""
    held: list[UnknownIdError] = []

    def known() -> Iterator[T]:
        try:
            yield from results
        except UnknownIdError as error:
            held.append(error)

    yield known()
    sys.stdout.flush()
    for error in held:
        if not options.skip_unknown:
            raise error
        log.warning("%s", error)
