"""The tables that the rules read. Each is given as SQL that reads no more of a release than a pattern needs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import prod

from wikidata_parquet.errors import first_ten
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.kinds import ITEM, LEXEME
from wikidata_parquet.reader.database.database import FEW_VALUES, Database
from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.graph.choice import SHARE_OF_A_PROPERTY, Choice, Selected, union
from wikidata_parquet.reader.sparql.graph.id_order import ByIds
from wikidata_parquet.reader.sparql.graph.rules import Rows
from wikidata_parquet.reader.sparql.graph.sites import Site, site_named
from wikidata_parquet.reader.sparql.graph.statements import EACH, StatementTables
from wikidata_parquet.reader.sparql.language.algebra import QueryError
from wikidata_parquet.reader.values.labels import label_sources
from wikidata_parquet.reader.values.value_types import property_types

_SHARE_OF_A_VALUE = 0.02  # in a column that the rows are not sorted by
_OF_LEXEMES = ("lexemes", "forms", "senses", "lexeme_claims")


class Tables:
    def __init__(self, database: Database) -> None:
        self._database, self._catalog = database, database.catalog
        self._by_ids, self.statements = ByIds(database), StatementTables(database)
        self._value_types: dict[str, str | None] = {}
        self._readers: dict[str, Callable[[Choice], Selected]] = {
            **{table: partial(self._terms, table) for table in ("labels", "descriptions", "aliases")},
            **{table: partial(self._plain, table) for table in ("entities", "redirects", *_OF_LEXEMES)},
            "statements": partial(self.statements.sorted_by_value, "triples"),
            "qualifiers": partial(self.statements.sorted_by_value, "qualifiers"),
            **{table: partial(self.statements.references, table) for table in EACH},
            "claims": self.statements.claims,
            "counts": self._counts,
            "links": self._links,
            "sites": self._all_sites,
        }

    def select(self, rows: Rows, choice: Choice, given: Mapping[str, Selected] | None = None) -> Selected:
        """`given` has the tables that the caller supplies itself."""
        tables = dict(given or {})
        for table in rows.sources.keys() - tables.keys():
            tables[table] = self.table(table, choice.renamed(rows.sources[table]))
        sql = rows.sql.format(**{table: f"({selected.sql})" for table, selected in tables.items()})
        rest = choice.without([column for names in rows.sources.values() for column in names])
        shares = (SHARE_OF_A_PROPERTY if column == "property" else _SHARE_OF_A_VALUE for column in rest.values)
        estimate = next(tables[table].rows for table in rows.sources) * prod(shares)
        return rest.applied_to(Selected(sql, estimate))

    def table(self, name: str, choice: Choice) -> Selected:
        return self._readers[name](choice)

    def count(self, selected: Selected) -> int:
        return int(self._database.run(f"SELECT count(*) FROM ({selected.sql})"))

    def could_have(self, rows: Rows) -> bool:
        """False if the source had none of these rows. Then they are not missing from the graph, but no part of it."""
        selection = self._catalog.selection
        if "redirects" in rows.sources:
            return "redirects" in selection.tables
        if rows.sources.keys() & _OF_LEXEMES:
            return selection.has(LEXEME)
        return selection.has(ITEM) or bool(rows.sources.keys() & {"statements", "qualifiers", "nodes", *EACH})

    def value_types(self, properties: Collection[str]) -> set[str] | None:
        """Returns the types of the values of some properties, or None if one of them is not known."""
        if new := [name for name in properties if name not in self._value_types]:
            self._value_types |= dict.fromkeys(new) | property_types(self._catalog, new)
        types = {self._value_types[name] for name in properties}
        return None if None in types else set(map(str, types))

    def _plain(self, table: str, choice: Choice) -> Selected:
        return self._by_ids.select(self._catalog.datasets(table, None), choice)

    def _counts(self, choice: Choice) -> Selected:
        if "sitelinks" not in self._catalog.schema("entities").names:
            raise QueryError(
                f"{self._catalog.location} has format 1, without the counts of statements and sitelinks. Build afresh."
            )
        return self._plain("entities", choice)

    def _terms(self, table: str, choice: Choice) -> Selected:
        """A language that ends in `-*` stands for all that start so."""
        datasets = self._term_datasets(table)
        asked, keys = choice.values.get("language"), self._catalog.keys["language"]
        self._require_keys("language", None if asked is None else [code for code in asked if "*" not in code])
        if asked is not None:
            keys = {key for key in keys if key in asked or any(key.startswith(one[:-1]) for one in asked if "*" in one)}
        terms = union(
            self._by_ids.select([one], self._within(one, choice.without(["language"])), keys) for one in datasets
        )
        is_twice = len({dataset.table for dataset in datasets}) > 1 or datasets[0].table == "claims_labels"
        return terms._replace(sql=f"SELECT DISTINCT * FROM ({terms.sql})") if is_twice else terms

    def _within(self, dataset: Dataset, choice: Choice) -> Choice:
        """Scholarly works have long labels, and are rarely asked for. From the Hub, their ids are less to fetch."""
        query, catalog = choice.queries.get("id"), self._catalog
        is_scholarly = dataset == Dataset("scholarly", "labels") and catalog.has("entities", "scholarly")
        if not (catalog.is_remote and is_scholarly and query and query.rows < FEW_VALUES):
            return choice
        works = self._by_ids.select(catalog.datasets("entities", "scholarly"), choice.renamed({"id": "id"}))
        return replace(choice, queries={**choice.queries, "id": query._replace(sql=f"SELECT id FROM ({works.sql})")})

    def _term_datasets(self, table: str) -> list[Dataset]:
        datasets = label_sources(self._catalog, None) if table == "labels" else []
        return [dataset for dataset in datasets if dataset.declaration.key] or self._catalog.datasets(table, None)

    def has_languages(self, asked: Sequence[str]) -> list[str]:
        """Returns those of the label service's languages that the release has, and warns of the others."""
        chosen = self._catalog.selection.languages
        if lacking := [code for code in asked if chosen is not None and code not in chosen]:
            self._catalog.warn_once(
                f"{self._catalog.location} was built without {first_ten(lacking)}, so no label is in it."
            )
        return [code for code in asked if code not in lacking] if self._catalog.selection.has(ITEM) else []

    def _links(self, choice: Choice) -> Selected:
        datasets = self._catalog.datasets("links", None)
        of_site = {column: choice.values[column] for column in ("site_url", "tag") if column in choice.values}
        sites = [site for site in self._sites if all(getattr(site, name) in some for name, some in of_site.items())]
        if self._catalog.selection.sites is not None:
            has_all = of_site and all({getattr(site, name) for site in sites} == some for name, some in of_site.items())
            self._require_keys("site", [] if has_all else [one for some in of_site.values() for one in some] or None)
        links = self._by_ids.select(datasets, choice.renamed({"id": "id"}), [site.site for site in sites])
        joined = links._replace(sql=f"FROM ({links.sql}) JOIN ({_site_rows(sites)}) USING (site)")
        return choice.without(["id", *of_site]).applied_to(joined)

    def _all_sites(self, choice: Choice) -> Selected:
        parts = self._catalog.parts(self._catalog.datasets("links", None))
        used = {ref.part.key for ref in parts}
        return Selected(_site_rows([site for site in self._sites if site.site in used]), len(used))

    @cached_property
    def _sites(self) -> list[Site]:
        return [site_named(site) for site in sorted(self._catalog.keys["site"])]

    def _require_keys(self, column: str, asked: Sequence[str] | None) -> None:
        """A language or site that the build left out is an error, and a pattern over all of them gets a warning."""
        if (chosen := self._catalog.selection.keys(column)) is None:
            return
        if asked is None:
            self._catalog.warn_once(f"{self._catalog.location} has only the {column}s {first_ten(chosen)}.")
        for key in sorted(set(asked or ()) - set(chosen)):
            raise self._catalog.unknown_key(column, key)


def _site_rows(sites: Sequence[Site]) -> str:
    """One text is parsed far faster than a thousand rows of VALUES."""
    columns = ", ".join(f"split_part(_site, ' ', {number}) AS {name}" for number, name in enumerate(Site._fields, 1))
    text = literal(",".join(map(" ".join, sites)))
    return f"SELECT {columns} FROM (SELECT unnest(string_split(nullif({text}, ''), ',')) AS _site)"
