"""Finds entities by the text of a statement, such as an identifier, as people write it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from os.path import commonprefix

import polars as pl
import pyarrow as pa

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import LAST_TEXT, Ids, among, id_set, string_array
from wikidata_parquet.reader.access.statements import (
    Search,
    available_statement_datasets,
    cheapest_dataset,
    qualifier_datasets,
    statements,
)
from wikidata_parquet.reader.questions.queries import (
    EXACT,
    OTHER_CASE,
    TEXT,
    capitalised,
    joined,
    spaced,
    unmatched,
    with_unescaped,
)

DOI, FORMATTER_URL, URL_PATTERN, URL_REPLACEMENT = "P356", "P1630", "P8966", "P8967"
TEXT_TYPES = ("string", "monolingualtext")
DOI_PREFIX = r"(?i)^(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|doi:\s*)"

_IS_URL = r"^[^ /]+\.[a-z]{2,}/|://"
_URL_START = r"(?i)^(?:https?://)?(?:www\.|m\.)?"
# The name of a file on Commons: after its namespace, or in the URL of its page, of itself or of a thumbnail.
_MEDIA_FILE = (
    r"(?i)(?:^(?:File|Image):|\.org\b.*?(?:[/=](?:File|Image):|Special:(?:FilePath|Redirect/file)/|/wiki/\w+:)"
    r"|upload\.wikimedia\.org/wikipedia/commons/(?:thumb/)?\w/\w\w/|^)([^/:]+?\.[a-z][a-z0-9]{1,3})(?:[/?#&]|$)"
)
_MOST_TRIED_KEYS, _MOST_TRIED_CHARACTERS = 100, 200


@dataclass(frozen=True)
class _Scheme:
    """A kind of identifier in which letter case means nothing."""

    prefix: str = "^$"  # what people write before it
    separators: str = ""  # that mean nothing either

    def key(self, text: pl.Expr) -> pl.Expr:
        return (text.str.replace_many(list(self.separators), [""]) if self.separators else text).str.to_uppercase()

    def typed_key(self, text: pl.Expr) -> pl.Expr:
        text = text.str.replace(self.prefix, "")
        return self.key(text.str.replace_all(r"[\s\p{Pd}]", "") if self.separators else text)


def _grouped(name: str) -> _Scheme:
    return _Scheme(rf"(?i)^(?:urn:)?(?:{name})[:\s]*", "- ")


_ISBN, _ISSN = _grouped(r"ISBN(?:-1[03][:\s])?"), _grouped("[ep]?-?ISSN(?:-L)?")
_SCHEMES = {
    DOI: _Scheme(DOI_PREFIX),
    "P212": _ISBN,
    "P957": _ISBN,
    "P236": _ISSN,
    "P7363": _ISSN,
    "P213": _grouped("ISNI"),
    "P496": _grouped(r"(?:https?://)?(?:www\.)?orcid\.org/|ORCID(?: iD)?"),
    "P231": _grouped("CAS(?: RN)?"),
    "P244": _grouped("LCCN"),
    "P946": _grouped("ISIN"),
    "P1208": _grouped("ISMN"),
    "P1243": _grouped("ISRC"),
    "P1278": _grouped("LEI "),
    "P3962": _grouped("GTIN|EAN"),
}


class Identifiers:
    def __init__(
        self, catalog: Catalog, datasets: Sequence[Dataset], property_: str, narrowed: Search | None = None
    ) -> None:
        """`narrowed` may choose among the statements by their ids and ranks."""
        self._catalog, self._datasets, self._property = catalog, datasets, property_
        self._search = replace(narrowed or Search(), properties=[property_], value_types=TEXT_TYPES)
        self._scheme = _SCHEMES.get(property_)

    def holders(self, texts: pl.DataFrame, *, any_case: bool = True) -> pl.DataFrame:
        """Looks for the text first, which reads least. What is left is tried as a URL, and then in any letter case."""
        spellings = with_unescaped(texts)
        found = [self._same(spellings)]
        if len(left := unmatched(spellings, *found)):
            # pandas writes whole numbers as 123.0 in a column that has gaps.
            numbers = left.with_columns(TEXT.str.extract(r"^([0-9]+)\.0$")).drop_nulls()
            cut_out = pl.concat([numbers, _media_files(left), self._in_urls(left.filter(TEXT.str.contains(_IS_URL)))])
            found.append(self._same(cut_out))
            spellings = pl.concat([spellings, cut_out])
        if any_case and not self._scheme:
            with_letters = unmatched(spellings, *found).filter(TEXT.str.to_uppercase() != TEXT.str.to_lowercase())
            found.append(self._by_key(with_letters, _Scheme(), OTHER_CASE))
        return joined(found)

    def _same(self, spellings: pl.DataFrame) -> pl.DataFrame:
        if self._scheme:
            return self._by_key(spellings, self._scheme, EXACT)
        search = replace(self._search, values=id_set(spellings["text"]))
        return self._join(spellings, search, lambda rows: rows.select("id", text="value"), EXACT)

    def _by_key(self, spellings: pl.DataFrame, scheme: _Scheme, kind: str) -> pl.DataFrame:
        spellings = spellings.with_columns(scheme.typed_key(TEXT)).filter(TEXT != "")
        keys = id_set(spellings["text"])

        def keep(rows: pl.DataFrame) -> pl.DataFrame:
            rows = rows.select("id", text=scheme.key(pl.col("value")))
            return rows.filter(pl.Series(among(string_array(rows["text"]), keys)))

        search = replace(self._search, may_be_between=lambda low, high: _may_be_between(keys, scheme, low, high))
        return self._join(spellings, search, keep, kind)

    def _join(
        self, spellings: pl.DataFrame, search: Search, then: Callable[[pl.DataFrame], pl.DataFrame], kind: str
    ) -> pl.DataFrame:
        return joined(
            spellings.join(rows, on="text").with_columns(set=pl.lit(dataset.set), match=pl.lit(kind))
            for dataset in self._datasets
            if len(spellings)
            for rows in statements(self._catalog, [dataset], search, ["id", "value"], then)
        )

    def _in_urls(self, urls: pl.DataFrame) -> pl.DataFrame:
        """Cuts identifiers out of URLs, by the patterns that the property lists."""
        found = [urls.clear()]
        whole = pl.when(TEXT.str.contains("://")).then(TEXT).otherwise("https://" + TEXT.str.strip_prefix("//"))
        urls = urls.with_columns(text=whole)
        for pattern, replacement in _url_patterns(self._catalog, self._property) if len(urls) else ():
            # Polars takes linear time whatever the pattern, and for that refuses the few that look ahead or behind.
            with suppress(pl.exceptions.ComputeError):
                matching = urls.filter(TEXT.str.contains(pattern))
                found.append(matching.with_columns(TEXT.str.replace(f"^.*?(?:{pattern}).*$", replacement)))
        return pl.concat(found)


def _media_files(spellings: pl.DataFrame) -> pl.DataFrame:
    name = capitalised(spaced(TEXT.str.extract(_MEDIA_FILE)))
    return spellings.filter(name != TEXT).with_columns(text=name)


def _url_patterns(catalog: Catalog, property_: str) -> list[tuple[str, str]]:
    """Returns each regular expression for the property's URLs, and the identifier in terms of its groups."""
    datasets = [one for one in available_statement_datasets(catalog) if one.set == "main"]
    search = Search(
        properties=[FORMATTER_URL, URL_PATTERN], value_types=["string"], ids=id_set([property_]), ranks="any"
    )
    found = statements(catalog, datasets, search, ["property", "value", "position"])
    patterns, replacements = [], None
    for kind, value, position in (row for rows in found for row in rows.iter_rows()):
        if kind == URL_PATTERN:
            replacements = _replacements(catalog, datasets, search) if replacements is None else replacements
            groups = replacements.get(position, r"\1").replace("$", "$$")
            patterns.append((value, re.sub(r"\\([0-9])", r"${\1}", groups)))
        elif "$1" in value:
            before, _, after = map(pl.escape_regex, re.sub(_URL_START, "", value).rstrip("/").partition("$1"))
            patterns.append((rf"{_URL_START}{before}(.+?){after}/?(?:[?#].*)?$", "${1}"))
    return patterns


def _replacements(catalog: Catalog, datasets: Sequence[Dataset], search: Search) -> dict[int, str]:
    """Returns the qualifier that puts an identifier together from a pattern's groups, by the statement's position."""
    from wikidata_parquet.reader.database.database import Database  # DuckDB is slow to import.

    assert search.ids is not None
    if not (sources := qualifier_datasets(catalog, [cheapest_dataset(catalog, one, search) for one in datasets])):
        return {}
    with closing(Database(catalog)) as database:
        select = f"""
            SELECT position, value FROM ({database.views.qualifiers(sources, search.ids)})
            WHERE statement_property = '{URL_PATTERN}' AND property = '{URL_REPLACEMENT}' AND id = $id AND value <> ''
        """
        return dict(database.frame(select, {"id": search.ids[0].as_py()}).iter_rows())


def _may_be_between(keys: Ids, scheme: _Scheme, low: str, high: str) -> bool:
    """Tells whether any way of writing one of the keys can lie between two values."""
    shared = commonprefix([low, high]).upper()  # noqa: RUF071, as these are no paths
    shared = "".join(one for one in shared if one not in scheme.separators)
    start, stop = (bisect_left(keys, text, key=pa.StringScalar.as_py) for text in (shared, shared + LAST_TEXT))
    return stop - start > _MOST_TRIED_KEYS or any(
        not key.isascii()
        or len(key) > _MOST_TRIED_CHARACTERS
        or _fits(key, scheme.separators, low[:_MOST_TRIED_CHARACTERS], high[:_MOST_TRIED_CHARACTERS] + LAST_TEXT)
        for key in keys[start:stop].to_pylist()
    )


def _fits(key: str, separators: str, low: str | None, high: str | None) -> bool:
    """Tries the spellings of a key one character at a time. A bound is None once the spelling has moved clear of it."""
    if not key or (low is None and high is None):
        return not low
    steps = {(key[0], key[1:]), (key[0].lower(), key[1:]), *((separator, key) for separator in separators)}
    return any(
        _fits(rest, separators, _rest_of(low, first), _rest_of(high, first))
        for first, rest in steps
        if (low is None or low[:1] <= first) and (high is None or first <= high[:1])
    )


def _rest_of(bound: str | None, first: str) -> str | None:
    return bound[1:] if bound and bound[0] == first else None
