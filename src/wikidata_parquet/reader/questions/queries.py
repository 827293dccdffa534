"""The frames that the ways of finding share. A query is a number, as there can be millions of matches.

Spellings have the columns `query` and `text`. Matches have `query`, `id`, `set` and `match`, which is their kind.
"""

from collections.abc import Iterable
from urllib.parse import unquote

import polars as pl

from wikidata_parquet.format.datasets import SETS

EXACT, OTHER_CASE, OTHER_SPELLING, PREFIX = KINDS = ("exact", "other case", "other spelling", "prefix")
KIND = pl.Enum(KINDS)
SPELLINGS = pl.Schema({"query": pl.UInt32(), "text": pl.String()})
MATCHES = pl.Schema({"query": pl.UInt32(), "id": pl.String(), "set": pl.Enum(SETS), "match": KIND})

QUERY, TEXT = pl.col("query"), pl.col("text")

_DIRECTION_MARKS = r"[\u200e\u200f\u202a-\u202e]"  # They come along when text is copied from a page.


def as_spellings(typed: pl.Series) -> pl.DataFrame:
    """Numbers the texts from 0, takes off what surrounds them, and drops the blank ones."""
    cleaned = TEXT.str.normalize("NFC").str.strip_chars().str.replace(r"^<(https?://.*)>$", "${1}")
    return typed.to_frame("text").with_row_index("query").with_columns(cleaned).filter(TEXT != "")


def with_unescaped(spellings: pl.DataFrame) -> pl.DataFrame:
    """Adds a second spelling for each text that has percent escapes or direction marks."""
    escaped = spellings.filter(TEXT.str.contains(f"%[0-9A-Fa-f]{{2}}|{_DIRECTION_MARKS}"))
    unescaped = pl.Series(list(map(unquote, escaped["text"])), dtype=pl.String)
    return pl.concat([spellings, escaped.with_columns(text=unescaped).with_columns(unmarked(TEXT))])


def unmarked(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFC").str.replace_all(_DIRECTION_MARKS, "").str.strip_chars()


def spaced(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"[\s_]+", " ").str.strip_chars()


def capitalised(text: pl.Expr) -> pl.Expr:
    """As a wiki does to a title: the other letters stay as they are."""
    return text.str.head(1).str.to_uppercase() + text.str.slice(1)


def joined(matches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=MATCHES), *(rows.select(*MATCHES).cast(MATCHES) for rows in matches)])


def unmatched(spellings: pl.DataFrame, *matches: pl.DataFrame) -> pl.DataFrame:
    return spellings.join(joined(matches).select(QUERY.unique()), on="query", how="anti")
