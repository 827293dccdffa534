"""The answer to a query: as typed frames, or as text in the formats of the SPARQL protocol."""

from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.sax.saxutils import quoteattr

import msgspec
import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.database.views import literal
from wikidata_parquet.reader.progress import log
from wikidata_parquet.reader.sparql.compiler.values import Value, by_kind, is_unknown, moment_of, text_of
from wikidata_parquet.reader.sparql.engine import Compiled, Engine
from wikidata_parquet.reader.sparql.language.terms import Kind
from wikidata_parquet.reader.sparql.spelling import spelled

ResultFormat = Literal["json", "xml", "csv", "tsv"]

_BATCH_ROWS = 50_000
_XML_START = '<?xml version="1.0" encoding="UTF-8"?>\n<sparql xmlns="http://www.w3.org/2005/sparql-results#">\n'


class _Type(NamedTuple):
    kinds: Kind
    sql: str  # null for a term that is not of the type


_EXACT = Kind.INTEGER | Kind.DECIMAL
_MOMENT = "CASE WHEN abs(sparql.year({moment})) < 262000 THEN make_timestamp_ms(sparql.seconds({moment}) * 1000) END"
# A column has the first of these types that all its terms are of. If there is none, it is text.
_TYPES = (
    _Type(_EXACT, "CASE WHEN NOT contains({exact}, '.') THEN try_cast({exact} AS BIGINT) END"),
    _Type(Kind.NUMBER, "try_cast({number} AS DOUBLE)"),
    _Type(Kind.BOOLEAN, "({boolean} = 'true')"),
    _Type(Kind.MOMENT, f"CASE WHEN ends_with({{moment}}, 'T00:00:00Z') THEN ({_MOMENT})::DATE END"),
    _Type(Kind.MOMENT, _MOMENT),
    _Type(Kind.WKT, "invoke(lambda _place: to_point(_place), sparql.read_point({wkt}))"),
)


class Answer:
    """Holds the rows of one query in a temporary table, until its `with` ends."""

    def __init__(self, engine: Engine, compiled: Compiled) -> None:
        self._database, self._is_ask = engine.database, compiled.is_ask
        self._values = {
            name: Value(kinds, f"c{number}") for number, (name, kinds) in enumerate(compiled.variables.items())
        }
        self._database.run(f"CREATE OR REPLACE TABLE sparql.answer AS {compiled.sql}")

    def __enter__(self) -> "Answer":
        return self

    def __exit__(self, *_: object) -> None:
        self._database.run("DROP TABLE sparql.answer")

    def text(self, form: ResultFormat) -> Iterator[bytes]:
        writers = {"json": self._json, "xml": self._xml, "csv": self._csv, "tsv": self._tsv}
        if form not in writers:
            raise UserError(f"there is no format {form!r} of results. The formats are {', '.join(writers)}.")
        return writers[form]()

    def frames(self) -> Iterator[pl.DataFrame]:
        """Yields at least one frame. Entities are ids, and texts have lost their language."""
        if self._is_ask:
            yield pl.DataFrame({"boolean": [self._has_rows()]})
        elif self._values:
            columns = ", ".join(self._typed(name, value) for name, value in self._values.items())
            sql = f"SELECT {columns} FROM sparql.answer"
            names = list(self._values)
            empty = self._database.frame(f"{sql} LIMIT 0")
            yield empty.rename(dict(zip(empty.columns, names, strict=True)))
            yield from (pl.DataFrame(rows.rename_columns(names)) for rows in self._database.batches(sql, _BATCH_ROWS))
        else:
            yield pl.DataFrame()

    def _typed(self, name: str, value: Value) -> str:
        kinds = {"exact": _EXACT, "number": Kind.NUMBER, "boolean": Kind.BOOLEAN, "wkt": Kind.WKT}
        texts = {word: text_of(value, kind) for word, kind in kinds.items()} | {"moment": moment_of(value)}
        for sql in (type_.sql.format(**texts) for type_ in _TYPES if type_.kinds & value.kinds):
            counts = f"[count({sql}), count({value.term}), count(*) FILTER ({is_unknown(value)})]"
            typed, bound, unknown = self._database.run(f"SELECT {counts} FROM sparql.answer")
            if typed + unknown == bound and (typed or not value.kinds & Kind.ENTITY):
                if unknown:
                    log.warning("Cells of ?%s that are empty because the value is unknown: %s.", name, f"{unknown:,}")
                return f"{sql} AS {value.term}"
        return f"coalesce({by_kind(value, {Kind.ENTITY: '{0}'})}, {text_of(value, Kind.ANY)}) AS {value.term}"

    def _has_rows(self) -> bool:
        return bool(self._database.run("SELECT count(*) FROM sparql.answer"))

    def _lines(self, sql: str, separator: str = "") -> Iterator[bytes]:
        for number, rows in enumerate(self._database.batches(f"SELECT {sql} FROM sparql.answer", _BATCH_ROWS)):
            yield (separator * bool(number) + pl.Series(rows[0]).str.join(separator).item()).encode()

    def _json(self) -> Iterator[bytes]:
        if self._is_ask:
            yield msgspec.json.encode({"head": {}, "boolean": self._has_rows()}) + b"\n"
            return
        cells = [
            f"{literal(msgspec.json.encode(name).decode() + ':')} || {spelled('json', value)}"
            for name, value in self._values.items()
        ]
        yield b'{"head":' + msgspec.json.encode({"vars": list(self._values)}) + b',"results":{"bindings":[\n'
        yield from self._lines(f"'{{' || concat_ws(',', {', '.join(cells) or 'NULL'}) || '}}'", ",\n")
        yield b"\n]}}\n"

    def _xml(self) -> Iterator[bytes]:
        variables = "".join(f"<variable name={quoteattr(name)}/>" for name in self._values)
        yield f"{_XML_START}<head>{variables}</head>\n".encode()
        if self._is_ask:
            yield f"<boolean>{str(self._has_rows()).lower()}</boolean>\n</sparql>\n".encode()
            return
        cells = [
            f"{literal(f'<binding name={quoteattr(name)}>')} || {spelled('xml', value)} || '</binding>', "
            for name, value in self._values.items()
        ]
        yield b"<results>\n"
        yield from self._lines(f"concat('<result>', {''.join(cells)}e'</result>\\n')")
        yield b"</results>\n</sparql>\n"

    def _csv(self) -> Iterator[bytes]:
        cells = [spelled("csv", value) for value in self._values.values()]
        return self._delimited(",", "\r\n", list(self._values), cells)

    def _tsv(self) -> Iterator[bytes]:
        cells = [spelled("ntriples", value) for value in self._values.values()]
        return self._delimited("\t", "\n", [f"?{name}" for name in self._values], cells)

    def _delimited(self, delimiter: str, end: str, header: list[str], cells: list[str]) -> Iterator[bytes]:
        if self._is_ask:
            yield f"{str(self._has_rows()).lower()}{end}".encode()
            return
        yield (delimiter.join(header) + end).encode()
        line = f" || {literal(delimiter)} || ".join(f"coalesce({cell}, '')" for cell in cells) or "''"
        yield from self._lines(f"{line} || {literal(end)}")
