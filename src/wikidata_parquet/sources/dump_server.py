"""Wikimedia's dump service and its mirrors: finding a finished dump, pinning it, and fetching ranges of it."""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote

import httpx2

from wikidata_parquet.errors import UserError
from wikidata_parquet.network import TIMEOUT, RefusedError, download, with_retries
from wikidata_parquet.sources.dump import Dump, Served, packing_of
from wikidata_parquet.url_secrets import with_secrets

# A file is dated when its run begins, which can be some days after its folder was.
_FOLDER_LEAD = timedelta(days=7)
_MOVING_LINK = re.compile(r"latest-all\.json\.(bz2|gz)")


def open_client(contact: str | None) -> httpx2.Client:
    """Wikimedia refuses requests whose User-Agent does not say what is asking."""
    about = contact or "a workflow that converts Wikidata dumps to Parquet"
    agent = f"wikidata-parquet/{version('wikidata-parquet')} ({about}) httpx2/{httpx2.__version__}"
    return httpx2.Client(headers={b"User-Agent": agent.encode()}, timeout=TIMEOUT, follow_redirects=True)


def pin_remote(client: httpx2.Client, source: str, dumps_url: str) -> Dump:
    """`source` is a URL, a date or `latest`."""
    if "://" not in source:
        return _pin(client, *_find(client, dumps_url, None if source == "latest" else source, ("bz2", "gz")))
    base, _, name = source.rpartition("/")
    if link := _MOVING_LINK.fullmatch(name):
        return _pin(client, *_find(client, base, None, (link[1],)))
    return _pin(client, source, None)


def fetch_range(client: httpx2.Client, dump: Dump, span: range, target: Path) -> None:
    assert dump.served
    pinned = dump.served

    def refuse_changes(response: httpx2.Response) -> None:
        size, now = _describe(response, pinned.url)
        marks = zip((pinned.etag, pinned.modified), (now.etag, now.modified), strict=True)
        if size != dump.bytes or any(old and new and old != new for old, new in marks):
            raise UserError(
                f"{pinned.url} has changed on the server since this build began. "
                "Name another `release` to build from the new file."
            )

    download(client, with_secrets(pinned.url), target, span, {}, refuse_changes)


def _find(client: httpx2.Client, base: str, date: str | None, suffixes: tuple[str, ...]) -> tuple[str, str]:
    """The URL and published checksum of the newest finished dump, or of the one whose folder or file has this date."""
    base = base.rstrip("/")
    folders = sorted({name[:8] for name in _links(client, f"{base}/") if re.fullmatch(r"\d{8}", name)}, reverse=True)
    earliest = date and f"{datetime.strptime(date, '%Y%m%d') - _FOLDER_LEAD:%Y%m%d}"
    for folder in folders:
        if not (date and earliest) or earliest <= folder <= date:
            for name, checksum in _finished(client, f"{base}/{folder}/", suffixes):
                if date in (None, folder) or date in name:
                    return f"{base}/{folder}/{name}", checksum
    raise UserError(
        f"{base} has no finished JSON dump{f' of {date}' if date else ''}. "
        f"Its folders are: {', '.join(folders[:20]) or 'none'}. Check `source` and `dumps_url`."
    )


def _finished(client: httpx2.Client, folder: str, suffixes: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """A file is listed while it is being written, and gets its line in the checksum files when it is whole."""
    names = sorted(_links(client, folder), reverse=True)
    dumps = [
        name for suffix in suffixes for name in names if re.fullmatch(rf"wikidata-\d{{8}}-all\.json\.{suffix}", name)
    ]
    checksums: dict[str, str] = {}
    for name in names if dumps else []:
        if listed := re.fullmatch(r"wikidata-\d{8}-(sha1|md5)sums\.txt", name):
            for digest, file in re.findall(r"(?m)^([0-9a-f]{32,40}) [ *](\S+)", _text(client, folder + name)):
                checksums.setdefault(file, f"{listed[1]}:{digest}")
    return ((name, checksums[name]) for name in dumps if name in checksums)


def _links(client: httpx2.Client, url: str) -> set[str]:
    targets = re.findall(r"""(?i)href=["']?([^"'\s>]+)""", _text(client, url))
    return {unquote(target).rstrip("/").rpartition("/")[2] for target in targets}


def _text(client: httpx2.Client, url: str) -> str:
    return with_retries(f"read {url}", lambda: client.get(with_secrets(url)).raise_for_status().text)


def _pin(client: httpx2.Client, url: str, checksum: str | None) -> Dump:
    def probe() -> Dump:
        first_bytes = {"Range": "bytes=0-7", "Accept-Encoding": "identity"}
        with client.stream("GET", with_secrets(url), headers=first_bytes) as response:
            size, served = _describe(response.raise_for_status(), url)
            name = unquote(httpx2.URL(url).path.rpartition("/")[2])
            marks = hashlib.sha256(f"{size} {served.etag} {served.modified}".encode()).hexdigest()
            return Dump(name, packing_of(b"".join(response.iter_raw()), name), size, checksum or marks, served=served)

    try:
        return with_retries(f"read {url}", probe)
    except RefusedError as error:
        raise UserError(f"{error} Check `source`. Wikimedia keeps a dump for about six weeks.") from error


def _describe(response: httpx2.Response, url: str) -> tuple[int, Served]:
    size = response.headers.get("Content-Range", "").rpartition("/")[2]
    if response.status_code != 206 or not size.isdecimal():
        raise UserError(f"{url} is not served by byte range. Download the file first, and give its path as `source`.")
    return int(size), Served(url, response.headers.get("ETag"), response.headers.get("Last-Modified"))
