"""Finds entities by a name, a lemma or form, the title or URL of a wiki page, or an external identifier.

Each query is turned into the spellings that it can stand for, and all spellings of one kind are searched for together.
Labels and descriptions are added last, in id order, and wait on disk if they are many.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.folding import fold
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import id_set, without
from wikidata_parquet.reader.access.statements import statement_datasets
from wikidata_parquet.reader.engine import in_places
from wikidata_parquet.reader.lists.written_ids import ID, ID_PREFIX, id_in, parse_property
from wikidata_parquet.reader.questions import candidates
from wikidata_parquet.reader.questions.conditions import Conditions, require_known
from wikidata_parquet.reader.questions.identifiers import DOI, DOI_PREFIX, TEXT_TYPES, Identifiers
from wikidata_parquet.reader.questions.queries import (
    EXACT,
    MATCHES,
    OTHER_CASE,
    OTHER_SPELLING,
    PREFIX,
    QUERY,
    TEXT,
    as_spellings,
    joined,
    spaced,
    unmarked,
    unmatched,
    with_unescaped,
)
from wikidata_parquet.reader.questions.titles import pages_at, pages_titled
from wikidata_parquet.reader.values.names import CHOSEN_LANGUAGE, NameIndex
from wikidata_parquet.reader.values.sites import WIKI_URL, site_id
from wikidata_parquet.reader.values.value_types import property_types

BATCH_QUERIES = 250_000  # The spellings of one batch take some 300 MB.

_BARE_DOI = r"^10\.[0-9]{4,9}/\S+$"
_COLUMNS = ("query", "id", "label", "description", "sitelinks", "match")
_RANKED_SHARES = 8  # Sorting a share of the queries at a time needs less memory.


def find(
    catalog: Catalog,
    queries: Sequence[str | None],
    conditions: Conditions,
    *,
    site: str | None,
    property_: str | None,
    prefix: bool,
    chain: Sequence[str],
    limit: int | None,
) -> Iterator[pl.DataFrame]:
    """Yields at least one frame, with each query's matches, the best first. Without a match, the id is null."""
    if site is not None and property_ is not None:
        raise UserError("a query is either a title on a site or an identifier of a property. Give only one of the two.")
    if prefix and (site is not None or property_ is not None):
        raise UserError("only a name can be found by its start. Leave out the prefix, or the site or property.")
    if limit is not None and limit < 1:
        raise UserError("the limit must be 1 or more.")
    typed = pl.Series("typed", queries, pl.String)
    distinct = typed.unique().to_frame().with_row_index("query")
    asked = typed.to_frame().join(distinct, on="typed", nulls_equal=True, maintain_order="left").select("query")
    texts, finder = as_spellings(distinct["typed"]), _Finder(catalog, chain, conditions.set)
    if property_ is None:
        matches = pl.concat(finder.pages_and_names(some, site, prefix) for some in _batches(texts))
    else:
        matches = _without_name(finder.identifiers(texts, parse_property(property_)))

    matches = _ranked(catalog, candidates.meeting(catalog, conditions, matches), chain, limit)
    matches = asked.join(matches, on="query", how="left", maintain_order="left_right")
    described = candidates.with_details(catalog, matches.with_row_index("place"), chain, ["label", "description"])
    for rows in in_places(described, len(matches), candidates.DESCRIBED_IDS):
        rows = rows.with_columns(pl.col("match").cast(pl.String), query=distinct["typed"].gather(rows["query"]))
        yield rows.select(_COLUMNS)


class _Finder:
    """Its methods take spellings, and return matches."""

    def __init__(self, catalog: Catalog, chain: Sequence[str], chosen_set: str | None) -> None:
        self._catalog, self._chain, self._set = catalog, chain, chosen_set

    def pages_and_names(self, texts: pl.DataFrame, site: str | None, prefix: bool) -> pl.DataFrame:
        """Adds `language_rank`, and the `label` where that is the name that matched, which saves its look-up."""
        catalog, texts = self._catalog, texts.with_columns(unmarked(TEXT)).filter(TEXT != "")
        is_entity_url = TEXT.str.contains(rf"(?i)^{ID_PREFIX}{ID}\b")
        is_page_url = TEXT.str.contains(WIKI_URL) & ~is_entity_url
        found = [self._ids(texts.filter(is_entity_url)), *pages_at(catalog, texts.filter(is_page_url), self._set)]
        others = texts.filter(~is_entity_url, ~is_page_url)
        if site is not None:
            catalog.datasets("links", self._set)
            catalog.known_keys("site", [site := site_id(site)])
            return _without_name(joined([*found, pages_titled(catalog, others, site, self._set)]))

        is_doi = TEXT.str.contains(DOI_PREFIX) | TEXT.str.contains(_BARE_DOI)
        if len(dois := others.filter(is_doi)):
            found.append(self._holders(dois, DOI))
        if not len(names := others.filter(~is_doi)):
            return _without_name(joined(found))
        named = self._names(names, prefix)
        nameless = unmatched(names, named.filter(pl.col("match") != PREFIX))
        found.append(self._ids(nameless.filter(TEXT.str.contains(rf"(?i)^{ID}$"))))
        return pl.concat([_without_name(joined(found)), named])

    def identifiers(self, texts: pl.DataFrame, property_: str) -> pl.DataFrame:
        found = joined(self._holders(some, property_) for some in _batches(texts))
        if found.is_empty():  # A match shows that the property is right, and saves the requests for these checks.
            require_known(self._catalog, [property_])
            if property_types(self._catalog, [property_]).get(property_, "string") not in TEXT_TYPES:
                raise UserError(f"{property_} holds no identifiers or text. Use `subset --property {property_}=VALUE`.")
        return found

    def _holders(self, texts: pl.DataFrame, property_: str) -> pl.DataFrame:
        return Identifiers(self._catalog, statement_datasets(self._catalog, self._set), property_).holders(texts)

    def _ids(self, texts: pl.DataFrame) -> pl.DataFrame:
        """Matches an entity's own id or URL."""
        rows = texts.select("query", id=pl.Series(list(map(id_in, texts["text"])), dtype=pl.String)).drop_nulls()
        rows = rows.with_columns(id=pl.Series(self._catalog.resolve(rows["id"]), dtype=pl.String), match=pl.lit(EXACT))
        ids, found = id_set(rows["id"]), []
        for name in self._catalog.sets(self._set) if len(rows) else ():
            present = pl.Series(without(ids, self._catalog.absent(ids, name)))
            found.append(rows.filter(pl.col("id").is_in(present.implode())).with_columns(set=pl.lit(name)))
        return joined(found)

    def _names(self, texts: pl.DataFrame, prefix: bool) -> pl.DataFrame:
        index = NameIndex(self._catalog, self._chain, self._set, with_lexemes=True, with_mentioned=True)
        spellings = with_unescaped(texts)
        spellings = spellings.with_columns(key=fold(spellings["text"]))
        if prefix:
            found = index.starting_with(spellings["key"]).rename({"prefix": "key"})
        else:
            found = index.equal_to(spellings["key"]).with_columns(key="folded")
        name = unmarked(pl.col("name"))
        kind = (
            pl.when((name == TEXT) | (name == spaced(TEXT)))
            .then(pl.lit(EXACT))
            .when(name.str.to_lowercase() == spaced(TEXT).str.to_lowercase())
            .then(pl.lit(OTHER_CASE))
            .when(folded=pl.col("key"))
            .then(pl.lit(OTHER_SPELLING))
            .otherwise(pl.lit(PREFIX))
        )
        found = spellings.join(found, on="key").with_columns(match=kind)
        known = found.select(pl.col("language_rank").cast(pl.Int8), label=pl.when("is_first_label").then("name"))
        return joined([found]).hstack(known)


def _without_name(matches: pl.DataFrame) -> pl.DataFrame:
    """Adds the columns that only a match by name has values for."""
    return matches.with_columns(language_rank=pl.lit(CHOSEN_LANGUAGE, pl.Int8), label=pl.lit(None, pl.String))


def _batches(texts: pl.DataFrame) -> list[pl.DataFrame]:
    """Returns at least one batch, so that the options are checked even if there are no queries."""
    return list(texts.sort("text").iter_slices(BATCH_QUERIES)) or [texts]


def _ranked(catalog: Catalog, matches: pl.DataFrame, chain: Sequence[str], limit: int | None) -> pl.DataFrame:
    """Keeps the best match of each query and entity, in their order, and at most `limit` of each query."""
    rivals = matches.filter(pl.col("id").n_unique().over("query") > 1)["id"]
    matches = matches.with_columns(is_disambiguation=candidates.is_disambiguation_page(catalog, rivals))
    matches = pl.concat(candidates.with_details(catalog, matches, chain, ["sitelinks"]))
    # Most names that are typed in lower case are also some language's word, which must not come before the item.
    closeness = pl.col("match").replace(EXACT, OTHER_CASE)
    order = [closeness, pl.col("id").str.starts_with("L"), pl.col("match"), pl.col("is_disambiguation")]
    order += [pl.col("language_rank"), -pl.col("sitelinks"), pl.col("id").str.len_bytes(), pl.col("id")]
    ranked = []
    for share in range(_RANKED_SHARES):
        rows = matches.filter(share == QUERY % _RANKED_SHARES).sort(order, nulls_last=True)
        rows = rows.unique(["query", "id"], keep="first", maintain_order=True).select(*MATCHES, "label", "sitelinks")
        ranked.append(rows if limit is None else rows.filter(pl.int_range(pl.len()).over("query") < limit))
    return pl.concat(ranked)
