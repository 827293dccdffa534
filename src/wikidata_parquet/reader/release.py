"""The Python interface to a release. docs/reading.md is its manual."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain as chained
from math import isnan
from typing import TYPE_CHECKING, TypeVar, Unpack

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SetName
from wikidata_parquet.format.manifest import Manifest
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.entities import entities_in_batches, entities_of, has_whole_entities
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.access.languages import language_chain
from wikidata_parquet.reader.access.scan import scan_languages, scan_parts
from wikidata_parquet.reader.arguments import ConditionArguments, Some, listed, read_conditions, require_listed_ids
from wikidata_parquet.reader.lists.sheets import SheetSource, as_sheet
from wikidata_parquet.reader.lists.written_ids import parse_ids
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.reader.questions.find import find
from wikidata_parquet.reader.questions.table_columns import DEFAULT_COLUMNS, POINT
from wikidata_parquet.reader.values.labels import add_labels, best_labels, label_sources, labelled_schema
from wikidata_parquet.reader.verification.against_dump import entity_differences, pin_dumps
from wikidata_parquet.reader.verification.files import file_differences, require_no_differences
from wikidata_parquet.storage.location import Location
from wikidata_parquet.wikibase.rebuild import Json

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from wikidata_parquet.reader.questions.sql import Parameters
    from wikidata_parquet.reader.sparql.answers import ResultFormat
    from wikidata_parquet.reader.sparql.asking import Engines

__all__ = ["DEFAULT_COLUMNS", "POINT", "ConditionArguments", "Release", "open_release"]

T = TypeVar("T")
Queries = str | int | Iterable[str | float | None]
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


def open_release(location: str | os.PathLike[str]) -> "Release":
    """Opens a release's folder, a destination folder (its latest), `hf://OWNER`, `hf://OWNER@TAG` or
    `hf://OWNER/NAME@TAG`. Only the manifests are read. What is published later does not change what is open.
    """
    return Release(Catalog(location))


class Release:
    """An open release. Methods read both sets unless `set` chooses one, and raise UserError for mistakes.

    Each method that starts with `iter_` gives in pieces, and in bounded memory, what its namesake gives at once.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __repr__(self) -> str:
        return f"<Release {self.name} at {self._catalog.location}>"

    @property
    def name(self) -> str:
        return self._catalog.manifest.release

    @property
    def location(self) -> str:
        return self._catalog.location

    @property
    def is_remote(self) -> bool:
        return self._catalog.is_remote

    @property
    def has_whole_entities(self) -> bool:
        """False if it was built with only some tables, languages or sites."""
        return has_whole_entities(self._catalog)

    @property
    def sets(self) -> tuple[SetName, ...]:
        return self._catalog.selection.sets

    @property
    def tables(self) -> tuple[str, ...]:
        return self._catalog.selection.tables

    @property
    def languages(self) -> list[str]:
        return sorted(self._catalog.keys["language"])

    @property
    def sites(self) -> list[str]:
        return sorted(self._catalog.keys["site"])

    def manifest(self, table: str, set: SetName = "main") -> Manifest:
        (dataset,) = self._catalog.datasets(table, set)
        return self._catalog.manifests[dataset]

    def scan(
        self, table: str, *, languages: Some | None = None, sites: Some | None = None, set: SetName | None = None
    ) -> pl.LazyFrame:
        """Scans a table. A filter on the columns that it is sorted by reads only the row groups that can pass it.

        `languages` brings along the aliases in `mul`, and the `mul` label of each entity that lacks one of them.
        """
        datasets = self._catalog.datasets(table, set)
        chosen = {"language": listed(languages), "site": listed(sites)}
        for other, keys in chosen.items():
            if keys is not None and other != TABLES[table].key:
                raise UserError(f"{table} is not partitioned by {other}. Leave out `{other}s`.")
        if chosen["language"] is not None:
            return scan_languages(self._catalog, datasets, chosen["language"])
        parts = self._catalog.parts(datasets, self._catalog.known_keys("site", chosen["site"]))
        return scan_parts(self._catalog, table, parts)

    def resolve(self, ids: Some) -> list[str]:
        """Returns each id in its plain form, such as Q42, and the target in place of one that was merged."""
        return self._catalog.resolve(listed(ids) or ())

    def require(self, ids: Some, *, set: SetName | None = None) -> None:
        """Raises UnknownIdError unless the release has all these ids."""
        self._catalog.require_ids(id_set(self.resolve(ids)), set)

    def get(
        self, id: str, *, languages: Some | None = None, sites: Some | None = None, set: SetName | None = None
    ) -> Json:
        """Returns an entity, form or sense as parsed Wikibase JSON. Raises UnknownIdError if the release lacks it."""
        (entity,) = self.entities([id], languages=languages, sites=sites, set=set)
        return entity

    def entities(
        self,
        ids: Some,
        *,
        languages: Some | None = None,
        sites: Some | None = None,
        set: SetName | None = None,
        skip_unknown: bool = False,
    ) -> Iterator[Json]:
        """Yields each entity once, in the string order of the ids. UnknownIdError comes after the last known one."""
        wanted = id_set(self.resolve(ids))
        return entities_of(self._catalog, wanted, set, listed(languages), listed(sites), skip_unknown)

    def labels(
        self, ids: Some, languages: Some | None = None, *, fallback: bool = True, set: SetName | None = None
    ) -> pl.DataFrame:
        """Returns `id`, `label` and `language` for each id, in their order, and null where there is no label.

        A label is the first that exists in: the languages, their fallback and base languages, `mul`, `en`.
        A lexeme has its lemma, a form its text and a sense its gloss, which last of all may be in any language.
        The default is English, or the languages of a release that was built without English.
        """
        sources = label_sources(self._catalog, set)
        chain = language_chain(self._catalog, listed(languages), fallback)
        return best_labels(self._catalog, pl.Series(parse_ids(listed(ids) or ()), dtype=pl.String), chain, sources)

    def with_labels(
        self,
        frame: Frame,
        columns: Some = "id",
        languages: Some | None = None,
        *,
        fallback: bool = True,
        set: SetName | None = None,
    ) -> Frame:
        """Adds `{column}_label` and `{column}_label_language` after each of the columns of ids.

        The labels are null where a statement's `value` is no entity, even if it is text such as "Q90".
        """
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            raise UserError("with_labels takes a Polars frame. For one of pandas, pass polars.from_pandas(frame).")
        names = list(dict.fromkeys(listed(columns) or ()))
        sources = label_sources(self._catalog, set)
        chain = language_chain(self._catalog, listed(languages), fallback)

        def add(rows: pl.DataFrame) -> pl.DataFrame:
            return add_labels(self._catalog, rows, names, chain, sources) if names else rows

        if isinstance(frame, pl.DataFrame):
            return add(frame)
        return frame.map_batches(
            add,
            schema=labelled_schema(frame.collect_schema(), names),
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=True,
        )

    def find(
        self,
        queries: Queries,
        languages: Some | None = None,
        *,
        site: str | None = None,
        property: str | None = None,
        prefix: bool = False,
        limit: int | None = None,
        fallback: bool = True,
        **conditions: Unpack[ConditionArguments],
    ) -> pl.DataFrame:
        """Returns `query`, `id`, `label`, `description`, `sitelinks` and `match` for each match, the best first.

        A query is a name, a lemma or form, or the URL of a wiki page; with `site` a title, with `property` an
        identifier, and with `prefix` the start of a name. One that matches nothing has a row whose id is null.
        """
        found = self.iter_find(
            queries,
            languages,
            site=site,
            property=property,
            prefix=prefix,
            limit=limit,
            fallback=fallback,
            **conditions,
        )
        return pl.concat(found)

    def iter_find(
        self,
        queries: Queries,
        languages: Some | None = None,
        *,
        site: str | None = None,
        property: str | None = None,
        prefix: bool = False,
        limit: int | None = None,
        fallback: bool = True,
        **conditions: Unpack[ConditionArguments],
    ) -> Iterator[pl.DataFrame]:
        chain = language_chain(self._catalog, listed(languages), fallback)
        # A column of a frame has None or NaN where it is empty. Those must not be looked up as the names None and nan.
        given = [queries] if isinstance(queries, str) or not isinstance(queries, Iterable) else queries
        texts = [None if one is None or (isinstance(one, float) and isnan(one)) else str(one) for one in given]
        chosen = read_conditions(self._catalog, conditions)
        frames = find(
            self._catalog, texts, chosen, site=site, property_=property, prefix=prefix, chain=chain, limit=limit
        )
        return self._then_unknown_ids(frames, chosen, conditions)

    def match(
        self,
        rows: SheetSource,
        column: str,
        languages: Some | None = None,
        *,
        hints: Mapping[str, str] | None = None,
        fallback: bool = True,
        **conditions: Unpack[ConditionArguments],
    ) -> pl.DataFrame:
        """Returns the rows of a frame or file with `id`, `label`, `description`, `score`, `status` and `candidates`.

        `column` has the names. `hints` maps other columns to their properties, as in {"born": "P569"}.
        """
        from wikidata_parquet.reader.questions.match.match import match

        sheet, chosen = as_sheet(rows, column), read_conditions(self._catalog, conditions)
        require_listed_ids(self._catalog, chosen, conditions)
        chain = language_chain(self._catalog, listed(languages), fallback)
        matches = match(self._catalog, sheet, column, hints or {}, chosen, chain=chain, any_language=fallback)
        return sheet.beside(matches)

    def subset(self, **conditions: Unpack[ConditionArguments]) -> pl.Series:
        """Returns the ids of the entities that meet all the conditions, in string order."""
        return pl.concat(self.iter_subset(**conditions))

    def iter_subset(self, **conditions: Unpack[ConditionArguments]) -> Iterator[pl.Series]:
        from wikidata_parquet.reader.questions.subset import matching  # DuckDB is slow to import.

        chosen = read_conditions(self._catalog, conditions)
        pieces = (pl.Series("id", ids) for ids in chained(matching(self._catalog, chosen), [id_set([])]))
        return self._then_unknown_ids(pieces, chosen, conditions)

    def subset_entities(self, **conditions: Unpack[ConditionArguments]) -> Iterator[Json]:
        """Yields the entities that meet all the conditions, in the string order of their ids."""
        from wikidata_parquet.reader.questions.subset import matching

        chosen = read_conditions(self._catalog, conditions)
        entities = entities_in_batches(self._catalog, matching(self._catalog, chosen), chosen.set)
        return self._then_unknown_ids(entities, chosen, conditions)

    def subset_ntriples(self, **conditions: Unpack[ConditionArguments]) -> Iterator[bytes]:
        """Yields the entities that meet all the conditions as N-Triples, many whole lines at a time."""
        from wikidata_parquet.reader.questions.subset import matching
        from wikidata_parquet.reader.sparql.export import ntriples

        chosen = read_conditions(self._catalog, conditions)
        return self._then_unknown_ids(ntriples(self._catalog, matching(self._catalog, chosen)), chosen, conditions)

    def table(
        self,
        columns: Some = DEFAULT_COLUMNS,
        languages: Some | None = None,
        *,
        join: SheetSource | None = None,
        column: str = "id",
        fallback: bool = True,
        **conditions: Unpack[ConditionArguments],
    ) -> pl.DataFrame:
        """Returns a row for each entity that meets the conditions: `id`, then columns such as label or P27.label.

        With `join`, it returns the rows of that frame or file, and then the columns for the id in its `column`.
        """
        return pl.concat(self.iter_table(columns, languages, join=join, column=column, fallback=fallback, **conditions))

    def iter_table(
        self,
        columns: Some = DEFAULT_COLUMNS,
        languages: Some | None = None,
        *,
        join: SheetSource | None = None,
        column: str = "id",
        fallback: bool = True,
        **conditions: Unpack[ConditionArguments],
    ) -> Iterator[pl.DataFrame]:
        from wikidata_parquet.reader.questions.table import entity_table, joined_table

        names = [name for text in listed(columns) or () for name in text.replace(",", " ").split()]
        chosen = read_conditions(self._catalog, conditions)
        chain = language_chain(self._catalog, listed(languages), fallback)
        if join is None:
            return self._then_unknown_ids(entity_table(self._catalog, chosen, names, chain), chosen, conditions)
        sheet = as_sheet(join, column)
        typed = sheet.ids(column)
        ids = typed.replace(self._catalog.redirects(id_set(typed)))
        frame = sheet.beside(joined_table(self._catalog, chosen, names, chain, ids))
        return self._then_unknown_ids([frame], replace(chosen, ids=id_set(ids)), conditions)

    def _then_unknown_ids(self, results: Iterable[T], chosen: Conditions, given: ConditionArguments) -> Iterator[T]:
        """UnknownIdError comes last, so that one deleted id does not withhold the answer for a long list."""
        yield from results
        require_listed_ids(self._catalog, chosen, given)

    def duckdb(
        self, languages: Some | None = None, *, fallback: bool = True, set: SetName | None = None
    ) -> "DuckDBPyConnection":
        """Returns a new DuckDB connection, with a view for each table and macros such as `label(id)`."""
        from wikidata_parquet.reader.questions.sql import connect

        return connect(self._catalog, language_chain(self._catalog, listed(languages), fallback), set)

    def sql(
        self,
        query: str,
        parameters: "Parameters" = None,
        *,
        languages: Some | None = None,
        fallback: bool = True,
        set: SetName | None = None,
    ) -> pl.DataFrame:
        """Runs a query on a new connection of `duckdb()`. `parameters` are the values of its `?` or `$name`."""
        frames = self.iter_sql(query, parameters, languages=languages, fallback=fallback, set=set)
        return pl.concat(list(frames) or [pl.DataFrame()])

    def iter_sql(
        self,
        query: str,
        parameters: "Parameters" = None,
        *,
        languages: Some | None = None,
        fallback: bool = True,
        set: SetName | None = None,
    ) -> Generator[pl.DataFrame, None, None]:
        from wikidata_parquet.reader.questions import sql

        chain = language_chain(self._catalog, listed(languages), fallback)
        return sql.query(self._catalog, query, parameters, chain, set)

    def sparql(self, query: str, languages: Some | None = None) -> pl.DataFrame:
        """Answers a query of the Query Service. `languages` is what [AUTO_LANGUAGE] stands for."""
        return pl.concat(self.iter_sparql(query, languages))

    def iter_sparql(self, query: str, languages: Some | None = None) -> Generator[pl.DataFrame, None, None]:
        return self._engines.answer(query, listed(languages), lambda answer: answer.frames())

    def iter_sparql_results(
        self, query: str, format: "ResultFormat" = "json", languages: Some | None = None
    ) -> Generator[bytes, None, None]:
        """Yields the answer with whole terms, in one of SPARQL's own formats: json, xml, csv or tsv."""
        return self._engines.answer(query, listed(languages), lambda answer: answer.text(format))

    def explain_sparql(self, query: str, languages: Some | None = None) -> str:
        """Returns the SQL that a query becomes."""
        return self._engines.explain(query, listed(languages))

    @cached_property
    def _engines(self) -> "Engines":
        from wikidata_parquet.reader.sparql.asking import Engines

        return Engines(self._catalog)

    def differences(
        self, source: Location | Iterable[Location] | None = None, *, every: int = 1, partial: bool = False
    ) -> Iterator[str]:
        """Yields how the files differ from the manifests and, given dumps, the entities from every `every`th line.

        With `partial`, the repos, languages and sites that a copy lacks altogether are no differences.
        """
        if every < 1:
            raise UserError("`every` must be 1 or more.")
        given = [source] if isinstance(source, str | os.PathLike) else source or ()
        dumps = pin_dumps([os.fspath(one) for one in given])
        yield from file_differences(self._catalog, partial)
        if dumps:
            yield from entity_differences(self._catalog, dumps, every)

    def verify(
        self,
        source: Location | Iterable[Location] | None = None,
        *,
        every: int = 1,
        partial: bool = False,
        report: Callable[[str], object] = print,
    ) -> None:
        """Hands each of the `differences` to `report`, and then raises UserError if there were any."""
        require_no_differences(self._catalog, self.differences(source, every=every, partial=partial), partial, report)
