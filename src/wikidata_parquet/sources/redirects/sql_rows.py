"""Reads redirects from MediaWiki's SQL tables. One regular expression finds the few rows that matter in each block."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl
import pyarrow as pa
from isal import igzip
from isal.igzip_lib import IsalError

from wikidata_parquet.errors import UserError
from wikidata_parquet.wikibase.removals import WEAKEST, Removals

_BLOCK_BYTES = 8_000_000
_ROWS_AT_ONCE = 500_000

_ANY_VALUE = r"(?:'(?:[^'\\]|\\.)*'|[^,'()]*)"
# Quotes within a string are escaped, so text that only looks like a row never matches this.
_ENTITY_TITLE = r"'(?P<title>[QPL][1-9][0-9]*)'"
_PAGE_ID, _NAMESPACE = r"(?P<page>[0-9]+)", r"(?:0|120|146)"
_PAGES = {"page_id": _PAGE_ID, "page_namespace": _NAMESPACE, "page_title": _ENTITY_TITLE, "page_is_redirect": "1"}
_TARGETS = {"rd_from": _PAGE_ID, "rd_namespace": _NAMESPACE, "rd_title": _ENTITY_TITLE}


def read_redirects(redirect_table: Path, page_table: Path, prefix: str = "") -> Iterator[Removals]:
    """Yields the redirects whose ids start with `prefix`. They are of another day, so any entity beats them."""
    targets = _matching_rows(redirect_table, "redirect", _TARGETS).rename({"title": "target"})
    pairs = _matching_rows(page_table, "page", _PAGES).join(targets, on="page", maintain_order="left")
    for some in pairs.filter(pl.col("title").str.starts_with(prefix)).iter_slices(_ROWS_AT_ONCE):
        ids, ends = (some[name].to_arrow().cast(pa.string()) for name in ("title", "target"))
        yield Removals(ids=ids, revisions=pa.repeat(WEAKEST, len(ids)), targets=ends)


def _matching_rows(path: Path, table: str, wanted: Mapping[str, str]) -> pl.DataFrame:
    """Returns `page` and `title` of the rows in which each wanted column matches its pattern."""
    found, pattern = [], ""
    for text in _blocks(path, table):
        pattern = pattern or _row_pattern(text, table, wanted)
        rows = pl.Series([text]).str.extract_all(pattern).explode().drop_nulls()
        fields = rows.str.extract_groups(pattern).struct.unnest()
        found.append(fields.cast({"page": pl.Int64}))
    return pl.concat(found)


def _row_pattern(head: str, table: str, wanted: Mapping[str, str]) -> str:
    """Returns a pattern for a row, as far as its last wanted column."""
    definition = re.search(rf"(?s)CREATE TABLE `{table}` \((.*?)\n\)", head)
    columns = re.findall(r"(?m)^\s*`(\w+)`", definition[1]) if definition else []
    if lacking := [name for name in wanted if name not in columns]:
        raise _unreadable(table, f"it defines no column {lacking[0]}")
    values = [wanted.get(name, _ANY_VALUE) for name in columns[: max(map(columns.index, wanted)) + 1]]
    return rf"\({','.join(values)}[,)]"


def _blocks(path: Path, table: str) -> Iterator[str]:
    """Cuts the text after a closing bracket. The row of an entity has none but its last, so it is never cut."""
    rest = b""
    try:
        with igzip.open(path) as file:  # type: ignore[no-untyped-call]
            while more := file.read(_BLOCK_BYTES):
                end = more.rfind(b")") + 1 or len(more)
                yield (rest + more[:end]).decode(errors="replace")
                rest = more[end:]
    except (OSError, EOFError, IsalError) as error:  # type: ignore[misc]
        raise _unreadable(table, str(error)) from error
    yield rest.decode(errors="replace")


def _unreadable(table: str, cause: str) -> UserError:
    return UserError(f"the SQL table `{table}` cannot be read ({cause}). Fetch it again, and resume.")
