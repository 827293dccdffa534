"""What DuckDB lacks is done in Python, which is slower: relative IRIs, two hashes, and lookarounds and the like."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

import duckdb
import regex

from wikidata_parquet.reader.sparql.language.algebra import QueryError

_FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "x": regex.VERBOSE, "q": 0}


def _compiled(pattern: str, flags: str) -> "regex.Pattern[str]":
    version = regex.VERSION1 if "&&" in pattern else 0  # for Java's [a-z&&[^b]]
    return regex.compile(
        regex.escape(pattern) if "q" in flags else pattern, sum({_FLAGS[one] for one in flags}) | version
    )


def _matches(text: str | None, pattern: str | None, flags: str | None) -> bool | None:
    with suppress(regex.error, KeyError):
        return (
            None if text is None or pattern is None or flags is None else bool(_compiled(pattern, flags).search(text))
        )
    return None


def _replace(text: str | None, pattern: str | None, replacement: str | None, flags: str | None) -> str | None:
    if text is None or pattern is None or replacement is None or flags is None:
        return None
    with suppress(regex.error, KeyError, IndexError):
        groups = regex.sub(r"\\(\d)|\\\\", lambda found: rf"\g<{found[1]}>" if found[1] else found[0], replacement)
        return _compiled(pattern, flags).sub(groups, text)
    return None


def _hash(algorithm: str, text: str | None) -> str | None:
    return None if text is None else hashlib.new(algorithm, text.encode()).hexdigest()


def _join_iris(base: str, reference: str | None) -> str | None:
    with suppress(ValueError):
        return None if reference is None else urljoin(base, reference)
    return None


_FUNCTIONS: dict[str, tuple[Callable[..., Any], int, str]] = {
    "matches": (_matches, 3, "BOOLEAN"),
    "replace": (_replace, 4, "VARCHAR"),
    "join_iris": (_join_iris, 2, "VARCHAR"),
    "hash": (_hash, 2, "VARCHAR"),
}


class PythonFunctions:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection, self._registered = connection, set[str]()

    def call(self, name: str, *arguments: str) -> str:
        if name not in self._registered:
            function, count, result = _FUNCTIONS[name]
            self._connection.create_function(
                f"python_{name}", function, ["VARCHAR"] * count, result, null_handling="special"
            )  # type: ignore[call-overload]
            self._registered.add(name)
        return f"python_{name}({', '.join(arguments)})"

    def for_duckdb(self, pattern: str, flags: str) -> str | None:
        """Returns the regular expression as DuckDB takes it, or None if only Python does. Refuses a wrong one."""
        if set(flags) <= set("ims") and "&&" not in pattern:
            with suppress(duckdb.InvalidInputException):
                whole = f"(?{flags}){pattern}" if flags else pattern
                self._connection.execute("SELECT regexp_matches('', $1)", [whole]).fetchall()
                return whole
        try:
            _compiled(pattern, flags)
        except (regex.error, KeyError, RecursionError) as error:
            reason = f"it has the unknown flag {error}" if isinstance(error, KeyError) else error
            raise QueryError(f"the regular expression {pattern!r:.100} is wrong or not supported: {reason}.") from error
        return None
