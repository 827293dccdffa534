"""Wikimedia's dump server and its mirrors: how to ask them, and how to find a finished dump there."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from importlib.metadata import version
from urllib.parse import unquote

import httpx2

from wikidata_parquet.errors import UserError
from wikidata_parquet.network import TIMEOUT, RefusedError, with_retries
from wikidata_parquet.sources.dump import hash_spots
from wikidata_parquet.sources.packing import packing_of
from wikidata_parquet.sources.remote_dump import RemoteDump
from wikidata_parquet.url_secrets import with_secrets

WIKIMEDIA_DOMAINS = ("wikimedia.org", "wikidata.org")

# A file is dated when its run begins, which can be some days after its folder was.
_FOLDER_LEAD = timedelta(days=7)
_DAY = re.compile(r"\d{8}")
_MOVING_LINK = re.compile(r"latest-(?P<content>all|lexemes)\.json\.(?P<suffix>bz2|gz)")
_DATED_NAME = re.compile(r"wikidata-(?P<date>\d{8})-(?P<content>all|lexemes)\.json\.(?P<suffix>bz2|gz)")
_SET_CONTACT = "Set `contact` to your e-mail address or a URL of your own, as in --config contact=YOUR_ADDRESS."
_REACHABLE = re.compile(r"(?:\w@|://)(?P<host>(?:[\w-]+\.)+[^\W\d]{2,})|\bUser:\w")
_PLACEHOLDER_HOST = re.compile(r"(.*\.)?(example(\.\w+)?|invalid|test|localhost)", re.IGNORECASE)


def is_wikimedia(host: str) -> bool:
    return any(f".{host}".endswith(f".{domain}") for domain in WIKIMEDIA_DOMAINS)


def _reaches_someone(contact: str) -> bool:
    """Returns whether it holds an e-mail address, a URL or a wiki's user name, and not one from an example."""
    return any(not _PLACEHOLDER_HOST.fullmatch(found["host"] or "") for found in _REACHABLE.finditer(contact))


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
        follow_redirects=True,
        event_hooks={"request": [require_contact], "response": [explain_refusal]},
    )


class NoDumpError(UserError):
    """The server answers, but has no such finished dump."""


def find_dump(
    source: str, dumps_url: str, contact: str | None, begun_with: Sequence[str] = (), content: str = "all"
) -> RemoteDump:
    """`source` is a URL, a date or `latest`. A build that has begun gives its files' names, and gets its file again.

    `content` is the word in the file's name that says what it holds: `all` for items and properties, or `lexemes`.
    """
    base, _, name = source.rpartition("/")
    link = _MOVING_LINK.fullmatch(name)
    with open_client(contact) as client:
        if base and not link:
            return _describe(client, source, None)
        date = source if source.isdecimal() else None
        content, suffixes = (link["content"], [link["suffix"]]) if link else (content, ["bz2", "gz"])
        for begun in filter(None, map(_DATED_NAME.fullmatch, begun_with)):
            if begun["content"] == content:
                date, suffixes = date or begun["date"], [begun["suffix"]]
        endings = [f"{content}.json.{suffix}" for suffix in suffixes]
        return _describe(client, *_search(client, base or dumps_url, date, endings))


def find_lexeme_dump(dumps_url: str, contact: str | None, begun_with: Sequence[str] = ()) -> RemoteDump | None:
    """Returns the newest finished dump of lexemes, or the one that a build began with. None if the server lacks it."""
    try:
        return find_dump("latest", dumps_url, contact, begun_with, "lexemes")
    except (NoDumpError, RefusedError):  # the search goes through old folders too, which a mirror may no longer serve
        return None


def read_range(client: httpx2.Client, url: str, span: range) -> httpx2.Response:
    """Asks for a few bytes. The answer is only read if it is a range, because otherwise it is the whole dump."""

    def ask() -> httpx2.Response:
        headers = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
        with client.stream("GET", with_secrets(url), headers=headers) as response:
            size_and_version(response.raise_for_status(), url)
            response.headers.pop("Content-Encoding", None)  # some servers call a .gz file's own packing an encoding
            response.read()
            return response

    return with_retries(f"read {url}", ask)


def size_and_version(response: httpx2.Response, url: str) -> tuple[int, str]:
    size = response.headers.get("Content-Range", "").rpartition("/")[2]
    if response.status_code != 206 or not size.isdecimal():
        raise UserError(f"{url} is not served by byte range. Download the file first, and give its path as `source`.")
    return int(size), f"{response.headers.get('ETag')} {response.headers.get('Last-Modified')}"


def _describe(client: httpx2.Client, url: str, checksum: str | None) -> RemoteDump:
    try:
        head = read_range(client, url, range(8))
    except RefusedError as error:
        raise UserError(f"{error} Check `source`. Wikimedia keeps a dump for about six weeks.") from error
    name = unquote(httpx2.URL(url).path.rpartition("/")[2])
    packing = packing_of(head.content, name)
    size, file_version = size_and_version(head, url)
    spot_hash = hash_spots(size, lambda spot: read_range(client, url, spot).content)
    return RemoteDump(
        name=name,
        bytes=size,
        fingerprint=checksum or spot_hash,
        packing=packing,
        spot_hash=spot_hash,
        url=url,
        version=file_version,
    )


def _search(client: httpx2.Client, base: str, date: str | None, endings: Sequence[str]) -> tuple[str, str]:
    """Returns the URL and checksum of the newest finished dump, or of the one whose folder or file has this date."""
    base = base.rstrip("/")
    folders = sorted(filter(_DAY.fullmatch, read_links(client, f"{base}/")), reverse=True)
    earliest = f"{datetime.strptime(date, '%Y%m%d') - _FOLDER_LEAD:%Y%m%d}" if date else ""
    for folder in folders:
        if not date or earliest <= folder <= date:
            for name, checksum in _finished(client, f"{base}/{folder}/", endings):
                if not date or date == folder or date in name:
                    return f"{base}/{folder}/{name}", checksum
    raise NoDumpError(
        f"{base} has no finished JSON dump{f' of {date}' if date else ''}. "
        f"Its folders are: {', '.join(folders[:20]) or 'none'}. Check `source` and `dumps_url`."
    )


def _finished(client: httpx2.Client, folder: str, endings: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A file is listed while it is being written, and gets its line in the checksum files when it is whole."""
    names = sorted(read_links(client, folder), reverse=True)
    dumps = [name for end in endings for name in names if _DATED_NAME.fullmatch(name) and name.endswith(f"-{end}")]
    checksums = checksums_in(names if dumps else [], lambda name: read_text(client, folder + name))
    return ((name, checksums[name]) for name in dumps if name in checksums)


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
