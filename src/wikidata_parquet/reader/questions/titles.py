"""Finds entities by the title or URL of a wiki page. That takes one pass over the titles of the site."""

import re
from collections.abc import Iterator

import polars as pl

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import among, id_set, string_array
from wikidata_parquet.reader.access.parts import PartFile, RowGroup
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.reader.questions.queries import (
    EXACT,
    OTHER_CASE,
    SPELLINGS,
    TEXT,
    capitalised,
    joined,
    spaced,
    with_unescaped,
)
from wikidata_parquet.reader.values.sites import language_of, local_namespaces, page_at


def pages_at(catalog: Catalog, urls: pl.DataFrame, chosen_set: str | None) -> Iterator[pl.DataFrame]:
    """A URL names one page, so a title in another letter case is no match."""
    rows = []
    for query, url in urls.iter_rows():
        site, titles = page_at(url) or ("", [])
        rows += [(query, title, site) for title in titles]
        if not any(titles) and re.search(r"[?&](curid|oldid|diff)=", url):
            catalog.warn_once(
                "A URL that has only `curid` or `oldid` matches nothing, because Wikidata knows pages by their titles "
                "and not by their numbers. Open it, and give the address that has the title."
            )
    titles_by_site = pl.DataFrame(rows, {**SPELLINGS, "site": pl.String}, orient="row")
    for (site,), some in titles_by_site.partition_by("site", as_dict=True, include_key=False).items():
        catalog.datasets("links", chosen_set)
        if site in catalog.keys["site"]:
            yield pages_titled(catalog, some, str(site), chosen_set).filter(match=EXACT)
        else:
            catalog.warn_once(f"{catalog.unknown_key('site', str(site))} The URLs of that site match nothing.")


def pages_titled(catalog: Catalog, titles: pl.DataFrame, site: str, chosen_set: str | None) -> pl.DataFrame:
    """Prefers the exact title, then the one that the wiki would make of it, and then any letter case."""
    typed = with_unescaped(titles).with_columns(spaced(TEXT.str.replace("#.+", "")))
    # Of two readings of a URL, the longer one has kept a question mark that is part of the title.
    typed = typed.with_columns(length=TEXT.str.len_chars())
    spellings = pl.concat([typed.with_columns(distance=0), _as_the_wiki_reads(typed, site).with_columns(distance=1)])
    spellings = spellings.with_columns(key=_caseless(TEXT))
    found = spellings.join(_titles_among(catalog, spellings["key"], site, chosen_set), on="key")
    found = found.with_columns(distance=pl.when(title=TEXT).then("distance").otherwise(2))
    found = found.filter(pl.col("length") == pl.max("length").over("query"))
    found = found.filter(pl.col("distance") == pl.min("distance").over("query"))
    return joined([found.with_columns(match=pl.when(distance=2).then(pl.lit(OTHER_CASE)).otherwise(pl.lit(EXACT)))])


def _as_the_wiki_reads(titles: pl.DataFrame, site: str) -> pl.DataFrame:
    """A wiki drops its own language prefix, has its own words for namespaces, and capitalises the first letter."""

    def as_title(text: pl.Expr) -> pl.Expr:
        return text if site.endswith("wiktionary") else capitalised(text)

    own_prefix = rf"(?i)^:?(?:w:)?(?:{pl.escape_regex(language_of(site))}:)?\s*"
    titles = titles.with_columns(TEXT.str.replace(own_prefix, ""))
    spellings = [titles.with_columns(as_title(TEXT))]
    for english, local in local_namespaces(site):
        rest = TEXT.str.extract(rf"(?i)^(?:{english}|{pl.escape_regex(local)}) ?: ?(.+)")
        spellings.append(titles.with_columns(text=f"{local}:" + as_title(rest)).drop_nulls())
    return pl.concat(spellings)


def _titles_among(catalog: Catalog, caseless: pl.Series, site: str, chosen_set: str | None) -> pl.DataFrame:
    keys, parts = id_set(caseless), catalog.parts(catalog.datasets("links", chosen_set), [site])

    def search(file: PartFile, group: RowGroup, _: object) -> pl.DataFrame | None:
        rows = pl.DataFrame(file.read(group, ["title"])).with_columns(key=_caseless(pl.col("title")))
        is_match = pl.Series(among(string_array(rows["key"]), keys))
        if not is_match.any():
            return None
        ids = pl.Series(file.read(group, ["id"]).column(0))
        return rows.with_columns(id=ids, set=pl.lit(file.ref.set)).filter(is_match)

    results = catalog.map_row_groups(parts if len(keys) else [], None, search)
    found = [rows for rows in progress("Searching titles", None, "row groups", results) if rows is not None]
    return pl.concat([pl.DataFrame(schema=dict.fromkeys(["title", "key", "id", "set"], pl.String)), *found])


def _caseless(text: pl.Expr) -> pl.Expr:
    """Upper case is used because it also makes ß and ss equal."""
    return text.str.to_uppercase().str.replace_many(["İ", "ẞ", "_", "\xa0"], ["I", "SS", " ", " "])
