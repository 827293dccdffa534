"""Finds entities by a name, a lemma or form, the title or URL of a wiki page, or an external identifier.

Each query is turned into the spellings that it can stand for. For a large batch of queries, all spellings of one kind
are then searched for in a single pass over a table.

There can be millions of matches, so the column `query` holds only a number for each distinct query. Labels and
descriptions are added last, in id order, and wait on disk if they are many.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from os.path import commonprefix
from urllib.parse import unquote

import polars as pl
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS
from wikidata_parquet.format.kinds import ITEM
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, among, id_set, string_array, without
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup, decoded
from wikidata_parquet.reader.access.statements import Search, statement_datasets, statements
from wikidata_parquet.reader.engine import in_places
from wikidata_parquet.reader.lists.written_ids import ID, ID_PREFIX, id_in, parse_property
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.reader.questions.conditions import require_known
from wikidata_parquet.reader.values import details
from wikidata_parquet.reader.values.labels import label_sources
from wikidata_parquet.reader.values.lexeme_terms import each_term
from wikidata_parquet.reader.values.sites import WIKI_URL, page_at
from wikidata_parquet.reader.values.value_types import property_types

DOI, FORMATTER_URL = "P356", "P1630"

BATCH_QUERIES = 250_000  # The spellings of one batch take some 300 MB.

_TEXT_TYPES = ("string", "monolingualtext")
_DOI_PREFIX = r"(?i)^(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|doi:\s*)"
_BARE_DOI = r"^10\.[0-9]{4,9}/\S+$"
_URL_START = r"(?i)^(?:https?://)?(?:www\.|m\.)?"
_MATCHES = pl.Schema({"query": pl.UInt32(), "id": pl.String(), "set": pl.Enum(SETS)})
_DETAILS = pl.Schema({"label": pl.String, "description": pl.String, "sitelinks": pl.Int32})
_RANKED_SHARES = 8  # Sorting a share of the queries at a time needs less memory.
_DESCRIBED_IDS = 200_000  # at a time

QUERY, TEXT = pl.col("query"), pl.col("text")


def find(
    catalog: Catalog,
    queries: Sequence[str | None],
    *,
    site: str | None,
    property_: str | None,
    chain: Sequence[str],
    chosen_set: str | None,
    limit: int | None,
) -> Iterator[pl.DataFrame]:
    """Yields at least one frame, with each query's matches, most sitelinks first. Without a match, the id is null."""
    if site is not None and property_ is not None:
        raise UserError("a query is either a title on a site or an identifier of a property. Give only one of the two.")
    if limit is not None and limit < 1:
        raise UserError("the limit must be 1 or more.")
    typed = pl.Series("typed", queries, pl.String)
    distinct = typed.unique().to_frame().with_row_index("query")
    asked = typed.to_frame().join(distinct, on="typed", nulls_equal=True, maintain_order="left").select("query")
    cleaned = pl.col("typed").str.strip_chars().str.normalize("NFC").str.replace(r"^<(https?://.*)>$", "${1}")
    texts = distinct.select("query", text=cleaned).filter(TEXT != "")
    finder = _Finder(catalog, chain, chosen_set)
    if property_ is None:
        matches = _joined(finder.pages_and_names(some, site) for some in _batches(texts))
    else:
        matches = finder.identifiers(texts, parse_property(property_))

    matches = _ranked(pl.concat(_with_details(catalog, matches, chain, ["sitelinks"])), limit)
    matches = asked.join(matches, on="query", how="left", maintain_order="left_right")
    described = _with_details(catalog, matches.with_row_index("place"), chain, ["label", "description"])
    for rows in in_places(described, len(matches), _DESCRIBED_IDS):
        yield rows.with_columns(query=distinct["typed"].gather(rows["query"])).select("query", "id", *_DETAILS)


class _Finder:
    """Its methods take a frame of `query` and `text`, and return one of `query`, `id` and `set`."""

    def __init__(self, catalog: Catalog, chain: Sequence[str], chosen_set: str | None) -> None:
        self._catalog, self._chain, self._set = catalog, chain, chosen_set

    def pages_and_names(self, texts: pl.DataFrame, site: str | None) -> pl.DataFrame:
        is_entity_url = TEXT.str.contains(rf"(?i)^{ID_PREFIX}{ID}\b")
        is_page_url = TEXT.str.contains(WIKI_URL) & ~is_entity_url
        found = [self._ids(texts.filter(is_entity_url)), *self._urls(texts.filter(is_page_url))]
        others = texts.filter(~is_entity_url, ~is_page_url)
        if site is not None:
            self._catalog.datasets("links", self._set)
            return _joined([*found, self._titles(others, self._catalog.known_keys("site", [site]))])

        is_doi = TEXT.str.contains(_DOI_PREFIX) | TEXT.str.contains(_BARE_DOI)
        if len(dois := others.filter(is_doi)):
            found.append(self._values(dois, DOI))
        if len(names := others.filter(~is_doi)):
            found.append(named := self._names(names))
            found.append(self._ids(_unmatched(names, named).filter(TEXT.str.contains(rf"(?i)^{ID}$"))))
        return _joined(found)

    def identifiers(self, texts: pl.DataFrame, property_: str) -> pl.DataFrame:
        found = _joined(self._values(some, property_) for some in _batches(texts))
        if found.is_empty():  # A match shows that the property is right, and saves the requests for these checks.
            require_known(self._catalog, [property_])
            if property_types(self._catalog, [property_]).get(property_, "string") not in _TEXT_TYPES:
                raise UserError(f"{property_} holds no identifiers or text. Use `subset --property {property_}=VALUE`.")
        return found

    def _ids(self, texts: pl.DataFrame) -> pl.DataFrame:
        """Matches an entity's own id or URL."""
        rows = texts.select("query", id=pl.Series(list(map(id_in, texts["text"])), dtype=pl.String)).drop_nulls()
        rows = rows.with_columns(id=pl.Series(self._catalog.resolve(rows["id"]), dtype=pl.String))
        ids, found = id_set(rows["id"]), []
        for name in self._catalog.sets(self._set) if len(rows) else ():
            present = pl.Series(without(ids, self._catalog.absent(ids, name)))
            found.append(rows.filter(pl.col("id").is_in(present.implode())).with_columns(set=pl.lit(name)))
        return _joined(found)

    def _urls(self, texts: pl.DataFrame) -> Iterator[pl.DataFrame]:
        pages = ((query, page) for query, text in texts.iter_rows() if (page := page_at(text)))
        rows = [(query, title, site) for query, (site, titles) in pages for title in titles]
        titles = pl.DataFrame(rows, {"query": pl.UInt32, "text": pl.String, "site": pl.String}, orient="row")
        for (site,), some in titles.partition_by("site", as_dict=True, include_key=False).items():
            self._catalog.datasets("links", self._set)
            if site in self._catalog.keys["site"]:
                yield self._titles(some, [str(site)])
            else:
                unknown = self._catalog.unknown_key("site", str(site))
                self._catalog.warn_once(f"{unknown} The URLs of that site match nothing.")

    def _titles(self, texts: pl.DataFrame, sites: Sequence[str] | None) -> pl.DataFrame:
        """Prefers the exact title, then the one with a capital first letter, and then any letter case."""
        spellings = _with_unescaped(texts).with_columns(_spaced(TEXT.str.replace("#.+", "")))
        parts = self._catalog.parts(self._catalog.datasets("links", self._set), sites)
        found = self._in_any_case(spellings, parts, "title")
        capitalised = TEXT.str.head(1).str.to_uppercase() + TEXT.str.slice(1)
        distance = pl.when(title=TEXT).then(0).when(title=capitalised).then(1).otherwise(2)
        # Of two readings of a URL, the longer one has kept a question mark that is part of the title.
        found = found.with_columns(distance=distance, length=TEXT.str.len_chars())
        found = found.filter(pl.col("length") == pl.max("length").over("query"))
        return _joined([found.filter(pl.col("distance") == pl.min("distance").over("query"))])

    def _names(self, texts: pl.DataFrame) -> pl.DataFrame:
        datasets = label_sources(self._catalog, self._set)
        if "aliases" in self._catalog.selection.tables:
            datasets += self._catalog.datasets("aliases", self._set)
        elif self._catalog.selection.has(ITEM):
            self._catalog.warn_once(f"{self._catalog.location} has no aliases, so only labels are searched.")
        spellings = _with_unescaped(texts).with_columns(_spaced(TEXT))
        parts = self._catalog.parts((one for one in datasets if one.declaration.key), self._chain)
        parts += self._catalog.parts(one for one in datasets if one.declaration.is_searched)
        return _joined([self._in_any_case(spellings, parts, "value")])

    def _in_any_case(self, spellings: pl.DataFrame, parts: Sequence[PartRef], column: str) -> pl.DataFrame:
        """Joins the spellings with the rows of a table in id order, which has to be read in full."""
        spellings = spellings.with_columns(key=_folded(TEXT))
        keys = id_set(spellings["key"])

        def search(file: PartFile, group: RowGroup, _: None) -> pl.DataFrame | None:
            if terms := TABLES[file.ref.table].label_column:
                rows = each_term(file.read(group, ["id", terms]), self._chain).select(column, "id")
            else:
                rows = pl.DataFrame({column: decoded(file.read(group, [column]).column(0))})
            rows = rows.with_columns(key=_folded(pl.col(column)))
            is_match = pl.Series(among(string_array(rows["key"]), keys))
            if not is_match.any():
                return None
            ids = rows["id"] if terms else pl.Series(file.read(group, ["id"]).column(0))
            return rows.select(column, "key", id=ids, set=pl.lit(file.ref.set)).filter(is_match)

        results = self._catalog.map_row_groups(parts if len(keys) else [], None, search)
        found = [rows for rows in progress("Searching", None, "row groups", results) if rows is not None]
        empty = pl.DataFrame(schema=dict.fromkeys([column, "key", "id", "set"], pl.String))
        return spellings.join(pl.concat([empty, *found]), on="key")

    def _values(self, texts: pl.DataFrame, property_: str) -> pl.DataFrame:
        """Looks for the exact text first, which reads least. What is left is tried as a URL, and in any letter case."""
        spellings = _with_unescaped(texts)
        found = []
        if property_ == DOI:  # Wikidata writes DOIs in upper case, so that spelling is tried first.
            spellings = spellings.with_columns(TEXT.str.replace(_DOI_PREFIX, ""))
            found.append(self._exact_values(spellings.with_columns(TEXT.str.to_uppercase()), property_))
        found.append(self._exact_values(_unmatched(spellings, *found), property_))
        if len(urls := _unmatched(spellings, *found).filter(TEXT.str.contains(r"^[^ /]+\.[a-z]{2,}/" "|://"))):
            cut_out = self._identifiers_in_urls(urls, property_)
            found.append(self._exact_values(cut_out, property_))
            spellings = pl.concat([spellings, cut_out])
        with_letters = _unmatched(spellings, *found).filter(TEXT.str.to_uppercase() != TEXT.str.to_lowercase())
        return _joined([*found, self._values_in_any_case(with_letters, property_)])

    def _exact_values(self, spellings: pl.DataFrame, property_: str) -> pl.DataFrame:
        search = Search(properties=[property_], value_types=_TEXT_TYPES, values=id_set(spellings["text"]))
        return self._join_values(spellings, search, lambda rows: rows.select("id", text="value"))

    def _values_in_any_case(self, spellings: pl.DataFrame, property_: str) -> pl.DataFrame:
        spellings = spellings.with_columns(TEXT.str.to_uppercase())
        keys = id_set(spellings["text"])

        def keep(rows: pl.DataFrame) -> pl.DataFrame:
            rows = rows.select("id", text=pl.col("value").str.to_uppercase())
            return rows.filter(pl.Series(among(string_array(rows["text"]), keys)))

        def may_be_between(low: str, high: str) -> bool:
            return _some_start_with(keys, commonprefix([low, high]).upper())  # noqa: RUF071, as these are no paths

        search = Search(properties=[property_], value_types=_TEXT_TYPES, may_be_between=may_be_between)
        return self._join_values(spellings, search, keep)

    def _join_values(
        self, spellings: pl.DataFrame, search: Search, then: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        return _joined(
            spellings.join(rows, on="text").with_columns(set=pl.lit(dataset.set))
            for dataset in statement_datasets(self._catalog, self._set)
            if len(spellings)
            for rows in statements(self._catalog, [dataset], search, ["id", "value"], then)
        )

    def _identifiers_in_urls(self, urls: pl.DataFrame, property_: str) -> pl.DataFrame:
        """Cuts identifiers out of URLs by the property's formatter URLs, such as https://viaf.org/viaf/$1."""
        search = Search(properties=[FORMATTER_URL], value_types=["string"], ids=id_set([property_]), ranks="any")
        datasets = statement_datasets(self._catalog, None if self._catalog.has("triples", None) else self._set)
        found = [urls.clear()]
        for rows in statements(self._catalog, datasets, search, ["value"]):
            for formatter in rows["value"].filter(rows["value"].str.contains("$1", literal=True)):
                before, _, after = re.sub(_URL_START, "", formatter).rstrip("/").partition("$1")
                pattern = rf"{_URL_START}{pl.escape_regex(before)}(.+?){pl.escape_regex(after)}/?(?:[?#].*)?$"
                found.append(urls.with_columns(TEXT.str.extract(pattern)).drop_nulls())
        return pl.concat(found)


def _joined(matches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_MATCHES), *(rows.select(*_MATCHES).cast(_MATCHES) for rows in matches)])


def _batches(texts: pl.DataFrame) -> list[pl.DataFrame]:
    """Returns at least one batch, so that the options are checked even if there are no queries."""
    return list(texts.sort("text").iter_slices(BATCH_QUERIES)) or [texts]


def _unmatched(spellings: pl.DataFrame, *matches: pl.DataFrame) -> pl.DataFrame:
    return spellings.join(_joined(matches).select(QUERY.unique()), on="query", how="anti")


def _with_unescaped(texts: pl.DataFrame) -> pl.DataFrame:
    """Adds a second spelling for each text that has percent escapes."""
    escaped = texts.filter(TEXT.str.contains("%[0-9A-Fa-f]{2}"))
    unescaped = pl.Series(list(map(unquote, escaped["text"])), dtype=pl.String).str.normalize("NFC")
    return pl.concat([texts, escaped.with_columns(text=unescaped)])


def _spaced(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"[\s_]+", " ").str.strip_chars()


def _folded(text: pl.Expr) -> pl.Expr:
    """Removes differences of letter case. Upper case is used because it also makes ß and ss equal."""
    return text.str.to_uppercase().str.replace_many(["İ", "ẞ", "_", "\xa0"], ["I", "SS", " ", " "])


def _some_start_with(keys: Ids, prefix: str) -> bool:
    place = bisect_left(keys, prefix, key=pa.StringScalar.as_py)
    return place < len(keys) and bool(keys[place].as_py().startswith(prefix))


def _ranked(matches: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    """Keeps each match of a query once, with most sitelinks first, and at most `limit` of them."""
    ranked = []
    for share in range(_RANKED_SHARES):
        rows = matches.filter(share == QUERY % _RANKED_SHARES).unique(["query", "id"])
        rows = rows.sort(-pl.col("sitelinks"), pl.col("id").str.len_bytes(), "id", nulls_last=True)
        ranked.append(rows if limit is None else rows.filter(pl.int_range(pl.len()).over("query") < limit))
    return pl.concat(ranked)


def _with_details(
    catalog: Catalog, matches: pl.DataFrame, chain: Sequence[str], columns: list[str]
) -> Iterator[pl.DataFrame]:
    """Adds some of the columns `label`, `description` and `sitelinks`. Only each entity's own set is read."""
    nulls = {column: pl.lit(None, _DETAILS[column]) for column in columns}
    yield matches.filter(pl.col("id").is_null()).with_columns(**nulls)
    for name in matches["set"].drop_nulls().unique().sort():
        look_ups = {column: one for column in columns if (one := _look_up(catalog, column, chain, name))}
        for rows in matches.filter(set=name).sort("id").iter_slices(_DESCRIBED_IDS):
            yield rows.with_columns(**nulls | {column: look_up(rows["id"]) for column, look_up in look_ups.items()})


def _look_up(catalog: Catalog, column: str, chain: Sequence[str], set_name: str) -> details.LookUp | None:
    """Returns None, with a warning, if the release lacks the table for the column."""
    try:
        if column == "sitelinks":
            return details.sitelink_counts(catalog, set_name)
        return (details.labels if column == "label" else details.descriptions)(catalog, chain, set_name)
    except UserError as lacking:
        catalog.warn_once(f"The column {column} is empty: {lacking}")
        return None
