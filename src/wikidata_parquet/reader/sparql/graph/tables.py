"""The tables that the rules read. Each is given as SQL that reads no more of a release than a pattern needs."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from wikidata_parquet.errors import first_ten
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.kinds import ITEM, LEXEME
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.access.parts import PartRef
from wikidata_parquet.reader.database.database import FEW_VALUES, Database
from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.sparql.graph.rules import Rows
from wikidata_parquet.reader.sparql.graph.sites import Site, site_named
from wikidata_parquet.reader.sparql.graph.sizes import parts_by_id, parts_by_value, rows_by_value
from wikidata_parquet.reader.sparql.language.algebra import QueryError
from wikidata_parquet.reader.values.labels import label_sources
from wikidata_parquet.reader.values.value_types import property_types

ENDLESS = 1e15  # the estimate for what should be read only if nothing else can narrow it

_OF_LEXEMES = ("lexemes", "forms", "senses", "lexeme_claims")
_PROPERTIES = 15_000  # about as many as Wikidata has
_ROWS_OF_ENTITY = 3  # in one table, of one property or language
# Reading one entity from `claims` takes as long as reading so many rows of one property from `triples`.
_ROWS_FOR_AN_ENTITY = 250_000


class Selected(NamedTuple):
    sql: str
    rows: float  # an estimate


@dataclass(frozen=True)
class Choice:
    """Which rows are wanted. Further rows do no harm, unless `values` rules them out."""

    values: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by column
    queries: Mapping[str, Selected] = field(default_factory=dict)  # each selects the values that a column may have
    letters: str = "LPQ"  # with which an `id` may start

    def renamed(self, names: Mapping[str, str]) -> "Choice":
        """Keeps what it says of these columns, under their new names."""
        return Choice(
            {names[column]: some for column, some in self.values.items() if column in names},
            {names[column]: query for column, query in self.queries.items() if column in names},
            self.letters if names.keys() & {"id", "entity"} else Choice.letters,
        )

    def without(self, columns: Collection[str]) -> "Choice":
        return self.renamed({column: column for column in (*self.values, *self.queries, "id") if column not in columns})

    def __and__(self, other: "Choice") -> "Choice":
        values = {**self.values, **{name: some & self.values.get(name, some) for name, some in other.values.items()}}
        largest_first = sorted([*self.queries.items(), *other.queries.items()], key=lambda pair: -pair[1].rows)
        return Choice(values, dict(largest_first), "".join(one for one in self.letters if one in other.letters))

    def either(self, other: "Choice") -> "Choice":
        values = {name: some | other.values[name] for name, some in self.values.items() if name in other.values}
        pairs = {name: (query, other.queries[name]) for name, query in self.queries.items() if name in other.queries}
        queries = {name: _union(dict.fromkeys(pair)) for name, pair in pairs.items()}
        return Choice(values, queries, "".join(sorted({*self.letters, *other.letters})))

    def applied_to(self, selected: Selected) -> Selected:
        """Adds the conditions to some SQL. A query is left out if it has too many rows to be a help."""
        tests = [is_among(column, some) for column, some in self.values.items()]
        rows = selected.rows
        for column, query in self.queries.items():
            if column not in self.values and query.rows < max(selected.rows / 2, FEW_VALUES):
                # Without any value, DuckDB would have no filter to skip by, and would read ahead for nothing.
                tests.append(f"{column} IN (FROM ({query.sql}) UNION ALL SELECT '')")
                rows = min(rows, query.rows * (_ROWS_OF_ENTITY if column != "value" else 100))
        if "id" in self.values:
            rows = min(rows, len(self.values["id"]) * _ROWS_OF_ENTITY)
        return Selected(f"FROM ({selected.sql}) WHERE {' AND '.join(tests)}" if tests else selected.sql, rows)


def is_among(sql: str, values: Collection[str]) -> str:
    if len(values) > FEW_VALUES:
        return f"{sql} IN (SELECT unnest({literal(sorted(values))}))"
    return f"{sql} IN ({', '.join(map(literal, sorted(values)))})" if values else "false"


class Tables:
    def __init__(self, database: Database) -> None:
        self._database, self._catalog, self._views = database, database.catalog, database.views
        self._value_types: dict[str, str | None] = {}
        self._readers: dict[str, Callable[[Choice], Selected]] = {
            **{table: partial(self._terms, table) for table in ("labels", "descriptions", "aliases")},
            **{table: partial(self._plain, table) for table in ("entities", "redirects", *_OF_LEXEMES)},
            "statements": partial(self._sorted_by_value, "triples"),
            "qualifiers": partial(self._sorted_by_value, "qualifiers"),
            "claims": self._claims,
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
        return rest.applied_to(Selected(sql, next(tables[table].rows for table in rows.sources)))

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
        return selection.has(ITEM) or bool(rows.sources.keys() & {"statements", "qualifiers", "claims", "nodes"})

    def value_types(self, properties: Collection[str]) -> set[str] | None:
        """Returns the types of the values of some properties, or None if one of them is not known."""
        if new := [name for name in properties if name not in self._value_types]:
            self._value_types |= dict.fromkeys(new) | property_types(self._catalog, new)
        types = {self._value_types[name] for name in properties}
        return None if None in types else set(map(str, types))

    # Statements

    def _sorted_by_value(self, table: str, choice: Choice) -> Selected:
        """Reads `triples` or `qualifiers`, or their columns from `claims` if that is less to read, or all there is."""
        pieces = []
        for name in self._sets_for("claims", choice) if choice.letters != "L" else ():
            if self._catalog.has(table, name):
                pieces += self._from_either(Dataset(name, table), choice)
            else:
                pieces.append(self._from_nested(table, self._catalog.datasets("claims", name), choice))
        if datasets := self._lexeme_claims(choice):
            pieces.append(self._from_nested(table, datasets, choice))
        return _union(pieces or [choice.applied_to(self._scan(table, []))])

    def _from_either(self, dataset: Dataset, choice: Choice) -> list[Selected]:
        claims = [Dataset(dataset.set, "claims")] if self._catalog.has("claims", dataset.set) else []
        ids, query = choice.values.get("id"), choice.queries.get("id")
        if claims and (choice.letters == "P" or (ids is not None and len(ids) == 1)):
            return [self._from_nested(dataset.table, claims, choice)]
        parts = parts_by_value(self._catalog.parts([dataset]), choice.values)
        whole = self._scan(dataset.table, parts)._replace(rows=rows_by_value(parts, choice.values))
        few = min(FEW_VALUES, int(whole.rows // _ROWS_FOR_AN_ENTITY)) if claims else 0
        if ids is not None and 0 < len(ids) <= few:
            return [self._from_nested(dataset.table, claims, choice)]
        if ids is not None or query is None or few < 4 or query.rows > 1000 * few:
            return [choice.applied_to(whole)]

        # Only the run can tell whether the ids are few. One branch gets none of them, and then reads nothing.
        def if_count_is(comparison: str) -> Choice:
            sql = f"FROM ({query.sql}) WHERE (SELECT count(DISTINCT #1) FROM ({query.sql})) {comparison} {few}"
            return replace(choice, queries={**choice.queries, "id": Selected(sql, min(query.rows, few))})

        halves = self._from_nested(dataset.table, claims, if_count_is("<=")), if_count_is(">").applied_to(whole)
        return [Selected(_union(halves).sql, choice.applied_to(whole).rows)]

    def _from_nested(self, table: str, datasets: Sequence[Dataset], choice: Choice) -> Selected:
        if table == "triples":
            statements = self._by_id(datasets, choice)
            return statements._replace(sql=self._views.main_values(statements.sql))
        own = {"id": "id", "statement_property": "property"}
        statements = self._by_id(datasets, choice.renamed(own))
        return choice.without(own).applied_to(statements._replace(sql=self._views.each_qualifier(statements.sql)))

    def _claims(self, choice: Choice) -> Selected:
        names = self._sets_for("claims", choice) if choice.letters != "L" else []
        pieces = [self._by_id(self._catalog.datasets("claims", name), choice) for name in names]
        if datasets := self._lexeme_claims(choice):
            pieces.append(self._by_id(datasets, choice))
        return _union(pieces or [self._scan("claims", [])])

    def _lexeme_claims(self, choice: Choice) -> list[Dataset]:
        is_needed = choice.letters == "L" or ("L" in choice.letters and self._catalog.selection.has(LEXEME))
        return self._catalog.datasets("lexeme_claims", None) if is_needed else []

    # Tables in the order of their ids

    def _plain(self, table: str, choice: Choice) -> Selected:
        return self._by_id(self._catalog.datasets(table, None), choice)

    def _counts(self, choice: Choice) -> Selected:
        if "sitelinks" not in self._catalog.schema("entities").names:
            raise QueryError(
                f"{self._catalog.location} has format 1, without the counts of statements and sitelinks. Update it."
            )
        return self._plain("entities", choice)

    def _terms(self, table: str, choice: Choice) -> Selected:
        """A language that ends in `-*` stands for all that start so."""
        datasets = self.term_datasets(table)
        asked, keys = choice.values.get("language"), self._catalog.keys["language"]
        self._require_keys("language", None if asked is None else [code for code in asked if "*" not in code])
        if asked is not None:
            keys = {key for key in keys if key in asked or any(key.startswith(one[:-1]) for one in asked if "*" in one)}
        terms = _union(self._by_id([one], self._within(one, choice.without(["language"])), keys) for one in datasets)
        is_twice = len({dataset.table for dataset in datasets}) > 1 or datasets[0].table == "claims_labels"
        return terms._replace(sql=f"SELECT DISTINCT * FROM ({terms.sql})") if is_twice else terms

    def _within(self, dataset: Dataset, choice: Choice) -> Choice:
        """Scholarly works have long labels, and are rarely asked for. From the Hub, their ids are less to fetch."""
        query, catalog = choice.queries.get("id"), self._catalog
        is_scholarly = dataset == Dataset("scholarly", "labels") and catalog.has("entities", "scholarly")
        if not (catalog.is_remote and is_scholarly and query and query.rows < FEW_VALUES):
            return choice
        works = self._by_id(catalog.datasets("entities", "scholarly"), choice.renamed({"id": "id"}))
        return replace(choice, queries={**choice.queries, "id": query._replace(sql=f"SELECT id FROM ({works.sql})")})

    def term_datasets(self, table: str) -> list[Dataset]:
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
        links = self._by_id(datasets, choice.renamed({"id": "id"}), [site.site for site in sites])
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

    def _by_id(self, datasets: Sequence[Dataset], choice: Choice, keys: Collection[str] | None = None) -> Selected:
        table, ids = datasets[0].table, choice.values.get("id")
        parts = parts_by_id(self._catalog.parts(datasets, keys), ids, choice.letters)
        if ids is not None and len(ids) <= FEW_VALUES and TABLES[table].key_index and len(parts) > 1:
            parts = self._with_rows_of(parts, ids, str(TABLES[table].key_index))
        selected = self._scan(table, parts)
        if choice.letters == "P":
            rows = min(selected.rows, _PROPERTIES * (1 if table == "entities" else _ROWS_OF_ENTITY))
            selected = Selected(f"FROM ({selected.sql}) WHERE id >= 'P' AND id < 'Q'", rows)
        narrowed = selected._replace(rows=selected.rows * (0.1 if "property" in choice.values else 1))
        return choice.applied_to(narrowed)

    def _with_rows_of(self, parts: Sequence[PartRef], ids: Collection[str], key_index: str) -> list[PartRef]:
        """Keeps the parts of those languages or sites in which, by the key index, these entities have rows."""
        if key_index not in self._catalog.schema("entities").names or not self._catalog.has("entities", None):
            return list(parts)
        kept = [ref for ref in parts if ref.table == "claims_labels"]
        for name in self._catalog.sets(None):
            entities = self._catalog.parts(self._catalog.datasets("entities", name))
            lists = [
                one for rows in self._catalog.look_up(entities, id_set(ids), [key_index]) for one in rows[1].to_pylist()
            ]
            keys = {key for one in lists for key in (one or "").split()}
            kept += [
                ref for ref in parts if ref.set == name and ref not in kept and (None in lists or ref.part.key in keys)
            ]
        return kept

    def _sets_for(self, table: str, choice: Choice) -> Sequence[str]:
        """Returns the sets to read statements from. A few known entities are looked up, to leave out the other set."""
        catalog, ids = self._catalog, choice.values.get("id")
        if not catalog.selection.has(ITEM):
            return []
        if ids is None or len(ids) > FEW_VALUES or not catalog.has("entities", None):
            return catalog.sets(None)
        return [
            name
            for name in catalog.sets(None)
            if any(catalog.look_up(catalog.parts(catalog.datasets("entities", name)), id_set(ids), []))
        ]

    def _scan(self, table: str, parts: Sequence[PartRef]) -> Selected:
        return Selected(self._views.rows(table, parts), sum(ref.part.rows for ref in parts))


def _union(pieces: Iterable[Selected]) -> Selected:
    sqls, rows = zip(*pieces, strict=True)
    return Selected(sqls[0] if len(sqls) == 1 else " UNION ALL ".join(f"FROM ({sql})" for sql in sqls), sum(rows))


def _site_rows(sites: Sequence[Site]) -> str:
    """One text is parsed far faster than a thousand rows of VALUES."""
    columns = ", ".join(f"split_part(_site, ' ', {number}) AS {name}" for number, name in enumerate(Site._fields, 1))
    text = literal(",".join(map(" ".join, sites)))
    return f"SELECT {columns} FROM (SELECT unnest(string_split(nullif({text}, ''), ',')) AS _site)"
