"""Asks Wikimedia's servers and their mirrors for listings, checksums and byte ranges, as its policy demands."""

import re
import ssl
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from urllib.parse import unquote

import httpx2

from wikidata_parquet.errors import UserError
from wikidata_parquet.network import TIMEOUT, RefusedError, with_retries
from wikidata_parquet.url_secrets import with_secrets

WIKIMEDIA_DOMAINS = ("wikimedia.org", "wikidata.org")

_SET_CONTACT = "Set `contact` to your e-mail address or a URL of your own, as in --config contact=YOUR_ADDRESS."
_REACHABLE = re.compile(r"(?:\w@|://)(?P<host>(?:[\w-]+\.)+[^\W\d]{2,})|\bUser:\w")
_PLACEHOLDER_HOST = re.compile(r"(.*\.)?(example(\.\w+)?|invalid|test|localhost)", re.IGNORECASE)


def is_wikimedia(host: str) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in WIKIMEDIA_DOMAINS)


def _reaches_someone(contact: str) -> bool:
    """Returns whether it holds an e-mail address, a URL or a wiki's user name, and not one from an example."""
    return any(not _PLACEHOLDER_HOST.fullmatch(found["host"] or "") for found in _REACHABLE.finditer(contact))


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates takes longer than most requests, and an update opens a client for each of hundreds."""
    return httpx2.create_ssl_context()


def open_client(contact: str | None) -> httpx2.Client:
    """Returns a client that follows Wikimedia's policy: its User-Agent says what is asking, and whom to tell."""

    def require_contact(request: httpx2.Request) -> None:
        host = request.url.host
        if is_wikimedia(host) and not _reaches_someone(contact or ""):
            given = f" {contact!r} reaches nobody." if contact else ""
            raise UserError(
                f"{host} asks every program for a way to reach its user, or may block it.{given} {_SET_CONTACT}"
            )

    def explain_refusal(response: httpx2.Response) -> None:
        if response.status_code == 403:
            advice = f"Check that `contact` ({contact}) reaches you." if contact else _SET_CONTACT
            raise RefusedError(
                f"{response.url.host} refuses the request (403 Forbidden). {advice} If it still refuses, check any "
                "password or signature in the URL, or use a mirror (`dumps_url`) or a local copy (`source`).",
                403,
            )

    about = contact or "a workflow that converts Wikidata dumps to Parquet"
    agent = f"wikidata-parquet/{version('wikidata-parquet')} ({about}) httpx2/{httpx2.__version__}"
    return httpx2.Client(
        headers={b"User-Agent": agent.encode()},
        timeout=TIMEOUT,
        verify=_tls_context(),
        follow_redirects=True,
        event_hooks={"request": [require_contact], "response": [explain_refusal]},
    )


def read_range(client: httpx2.Client, url: str, span: range) -> httpx2.Response:
    """Asks for a few bytes. The answer is only read if it is a range, because otherwise it is the whole dump."""

    def ask() -> httpx2.Response:
        headers = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
        with client.stream("GET", with_secrets(url), headers=headers) as response:
            size_and_version(response.raise_for_status(), url)
            response.headers.pop("Content-Encoding", None)  # some servers call a .gz file's own compression an encoding
            response.read()
            return response

    return with_retries(f"read {url}", ask)


def size_and_version(response: httpx2.Response, url: str) -> tuple[int, str]:
    size = response.headers.get("Content-Range", "").rpartition("/")[2]
    if response.status_code != 206 or not size.isdecimal():
        raise UserError(f"{url} is not served by byte range. Download the file first, and give its path as `source`.")
    return int(size), f"{response.headers.get('ETag')} {response.headers.get('Last-Modified')}"


def checksums_in(names: Iterable[str], read: Callable[[str], str]) -> dict[str, str]:
    """Reads the checksum files among a folder's names. Returns each file's checksum, as SHA-1 where there is one."""
    checksums: dict[str, str] = {}
    for name in sorted(names, reverse=True):
        if listed := re.fullmatch(r"wikidata(?:wiki)?-\d{8}-(sha1|md5)sums\.txt", name):
            for digest, file in re.findall(r"(?m)^([0-9a-f]{32,40}) [ *](\S+)", read(name)):
                checksums.setdefault(file, f"{listed[1]}:{digest}")
    return checksums


def read_links(client: httpx2.Client, url: str) -> set[str]:
    targets = re.findall(r"""(?i)href=["']?([^"'\s>]+)""", read_text(client, url))
    return {unquote(target).rstrip("/").rpartition("/")[2] for target in targets}


def read_text(client: httpx2.Client, url: str) -> str:
    return with_retries(f"read {url}", lambda: client.get(with_secrets(url)).raise_for_status().text)
