"""Answers the queries to an open release, with engines that are kept, so that only the first query pays for one."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.languages import language_chain
from wikidata_parquet.reader.database.database import ROOMY
from wikidata_parquet.reader.sparql.answers import Answer
from wikidata_parquet.reader.sparql.engine import Engine

T = TypeVar("T")


def auto_languages(catalog: Catalog, asked: Sequence[str] | None) -> list[str]:
    """Returns what [AUTO_LANGUAGE] stands for. The query itself lists what to fall back on."""
    return language_chain(catalog, asked, fallback=False) if asked else language_chain(catalog, None, fallback=True)[:1]


class Engines:
    """Several threads may use it. Each query has an engine to itself until its answer has been read."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._idle = catalog, list[Engine]()

    def answer(
        self, query: str, languages: Sequence[str] | None, read: Callable[[Answer], Iterator[T]]
    ) -> Generator[T, None, None]:
        with self._engine() as engine:
            compiled = engine.compile(query, auto_languages(self._catalog, languages))
            with Answer(engine, compiled) as answer:
                yield from read(answer)

    def explain(self, query: str, languages: Sequence[str] | None) -> str:
        with self._engine() as engine:
            return engine.compile(query, auto_languages(self._catalog, languages)).sql

    @contextmanager
    def _engine(self) -> Iterator[Engine]:
        try:
            engine = self._idle.pop()
        except IndexError:
            engine = Engine(self._catalog, **ROOMY)
        try:
            yield engine
        finally:
            self._idle.append(engine)
