"""Reads a request of the SPARQL 1.1 Protocol: its query, and the format that it asks for."""

from urllib.parse import parse_qs

import mimeparse  # type: ignore[import-untyped]
from starlette.exceptions import HTTPException
from starlette.requests import Request

from wikidata_parquet.reader.sparql.answers import ResultFormat
from wikidata_parquet.reader.sparql.language.parsing import MOST_QUERY_BYTES

MOST_REQUEST_BYTES = 3 * MOST_QUERY_BYTES + 10_000  # A byte of the query may be escaped as three.
# Among equals the last is taken, so the default is XML, as in the Query Service.
MEDIA_TYPES: dict[str, ResultFormat] = {
    "text/tab-separated-values": "tsv",
    "text/csv": "csv",
    "application/json": "json",
    "application/sparql-results+json": "json",
    "application/xml": "xml",
    "application/sparql-results+xml": "xml",
}
_STANDARD_TYPES = {form: media_type for media_type, form in MEDIA_TYPES.items()}
_READ_ONLY = "updates are not supported. A release is read-only."
_REFUSED = {
    "update": _READ_ONLY,
    **dict.fromkeys(["default-graph-uri", "named-graph-uri"], "graphs are not supported. A release is one graph."),
}


async def read_request(request: Request) -> tuple[str, str]:
    """Returns the query and one of MEDIA_TYPES."""
    try:
        parameters = await _parameters(request)
    except ValueError as error:
        raise HTTPException(400, "the request is not text in UTF-8, or has too many parameters.") from error
    for name in parameters.keys() & _REFUSED.keys():
        raise HTTPException(400, _REFUSED[name])
    if len(queries := parameters.get("query", [])) != 1:
        raise HTTPException(400, "give one query: as the parameter `query`, or as a POST of application/sparql-query.")
    return queries[0], _media_type(parameters.get("format", [""])[0], request.headers.get("accept") or "*/*")


async def _parameters(request: Request) -> dict[str, list[str]]:
    def parsed(text: bytes) -> dict[str, list[str]]:
        return parse_qs(text.decode(), errors="strict", max_num_fields=100)

    parameters = parsed(request.scope["query_string"])
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MOST_REQUEST_BYTES:
            raise HTTPException(413, f"the query is longer than {MOST_QUERY_BYTES:,} bytes. Ask it in several pieces.")
    match request.headers.get("content-type", "").partition(";")[0].strip().lower() if body else None:
        case None:
            return parameters
        case "application/x-www-form-urlencoded":
            return parameters | parsed(bytes(body))
        case "application/sparql-query":
            return parameters | {"query": [body.decode()]}
        case "application/sparql-update":
            raise HTTPException(400, _READ_ONLY)
    raise HTTPException(415, "send the query as application/sparql-query or application/x-www-form-urlencoded.")


def _media_type(format_: str, accept: str) -> str:
    """The Query Service's parameter `format` comes before the header."""
    for form, media_type in _STANDARD_TYPES.items():
        if format_.lower() in (form, media_type):
            return media_type
    try:
        best: str = mimeparse.best_match(list(MEDIA_TYPES), accept)
    except ValueError as error:
        raise HTTPException(400, "the header Accept cannot be read.") from error
    if not best:
        raise HTTPException(406, f"the formats are {', '.join(_STANDARD_TYPES.values())}.")
    return best
