"""The web application. It hands each query to a process, and stops that when its time is up or its client has left."""

import shutil
import socket
import tempfile
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import IO

import anyio
import anyio.to_process
import psutil
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from wikidata_parquet.errors import UserError, printable
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.sparql.asking import auto_languages
from wikidata_parquet.server import worker
from wikidata_parquet.server.protocol import MEDIA_TYPES, MOST_REQUEST_BYTES, read_request
from wikidata_parquet.storage.location import lasting_location

PATH = "/sparql"

_HEADERS = {"X-Content-Type-Options": "nosniff", "Vary": "Accept"}
_PIECE_BYTES = 1 << 20


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    queries: int  # at one time. Further ones wait.


def serve(
    location: str,
    host: str,
    port: int,
    languages: Sequence[str] | None,
    limits: Limits,
    announce: Callable[[str], object],
) -> None:
    """Runs until it is interrupted. `announce` gets the endpoint's URL as soon as that answers."""
    catalog = Catalog(location)
    lasting = lasting_location(location, next(iter(catalog.repos.values())), catalog.manifest)
    tried = tuple(auto_languages(catalog, languages))
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot listen on {host}, port {port}: {error}. Choose another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    address, port = listener.getsockname()[:2]
    in_url = f"[{address}]" if ":" in address else address
    folder = Path(tempfile.gettempdir(), f"wikidata-serve-{uuid.uuid4().hex}")
    setup = worker.Setup(location, lasting, catalog.manifest.build, tried, limits.memory_mb, folder)
    endpoint = _Endpoint(setup, limits)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        folder.mkdir(mode=0o700)
        try:
            with suppress(HTTPException):  # This only starts a process. If that fails, the first query says why.
                await endpoint.run("ASK {}", "application/json", folder / "first")
            announce(f"http://{in_url}:{port}{PATH}")
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    # Otherwise a web page could read the release, by pointing a name of its own at this machine.
    hosts = ["localhost", host, in_url] if ip_address(address).is_loopback else ["*"]
    application = Starlette(
        routes=[Route(PATH, endpoint.respond, methods=["GET", "POST"])],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)],
        exception_handlers={HTTPException: _reason},
        lifespan=lifespan,
    )
    config = uvicorn.Config(
        application,
        http="h11",
        log_level="warning",
        h11_max_incomplete_event_size=MOST_REQUEST_BYTES,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])


def _reason(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return PlainTextResponse(f"{printable(error.detail)}\n", error.status_code, {**_HEADERS, **(error.headers or {})})


class _Endpoint:
    def __init__(self, setup: worker.Setup, limits: Limits) -> None:
        self._setup, self._limits = setup, limits
        self._processes = anyio.CapacityLimiter(limits.queries)

    async def respond(self, request: Request) -> Response:
        try:
            query, media_type = await read_request(request)
        except ClientDisconnect:
            return Response(status_code=400)
        path = self._setup.folder / f"answer-{uuid.uuid4().hex}"
        too_long = f"the query was stopped after {self._limits.seconds:g} seconds, which is the server's --timeout."
        response = _reason(request, HTTPException(500, too_long))  # unless the query ends by itself
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_until_client_leaves, request, tasks.cancel_scope)
            tasks.start_soon(_until_time_is_up, path, self._limits.seconds, tasks.cancel_scope)
            try:
                await self.run(query, media_type, path)
                headers = {**_HEADERS, "Content-Length": str(path.stat().st_size)}
                response = StreamingResponse(_pieces(path.open("rb")), 200, headers, f"{media_type}; charset=utf-8")
            except HTTPException as error:
                response = _reason(request, error)
            finally:
                tasks.cancel_scope.cancel()
                path.unlink(missing_ok=True)
                self._remove_spill_of_ended_processes()
        return response

    async def run(self, query: str, media_type: str, path: Path) -> None:
        limits, arguments = self._limits, (self._setup, query, MEDIA_TYPES[media_type], path)
        try:
            await anyio.to_process.run_sync(worker.write_answer, *arguments, cancellable=True, limiter=self._processes)
        except (anyio.BrokenWorkerProcess, worker.TooLargeError) as error:
            reason = f"the query was stopped for lack of memory. The server's --memory-mb is {limits.memory_mb}."
            raise HTTPException(500, reason) from error
        except UserError as error:
            raise HTTPException(500 if isinstance(error, worker.FailedError) else 400, str(error)) from error

    def _remove_spill_of_ended_processes(self) -> None:
        for folder in self._setup.folder.glob("[0-9]*"):
            if not psutil.pid_exists(int(folder.name)):
                shutil.rmtree(folder, ignore_errors=True)


async def _until_client_leaves(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


async def _until_time_is_up(answer: Path, seconds: float, scope: anyio.CancelScope) -> None:
    """The time starts when a process is ready for the query, and opens the file for its answer."""
    while not answer.exists():
        await anyio.sleep(0.05)
    await anyio.sleep(seconds)
    scope.cancel()


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(_PIECE_BYTES), b"")
