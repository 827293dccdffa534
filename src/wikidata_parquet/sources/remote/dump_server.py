"""Finds a finished dump on Wikimedia's dump server or on a mirror."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from urllib.parse import unquote

import httpx2

from wikidata_parquet.errors import UserError
from wikidata_parquet.network import RefusedError
from wikidata_parquet.sources.dumps.compression import compression_of
from wikidata_parquet.sources.dumps.dump import hash_spots
from wikidata_parquet.sources.remote.client import (
    checksums_in,
    open_client,
    read_links,
    read_range,
    read_text,
    size_and_version,
)
from wikidata_parquet.sources.remote.remote_dump import RemoteDump

# A file is dated when its run begins, which can be some days after its folder was.
_FOLDER_LEAD = timedelta(days=7)
_DAY = re.compile(r"\d{8}")
_MOVING_LINK = re.compile(r"latest-(?P<content>all|lexemes)\.json\.(?P<suffix>bz2|gz)")
_DATED_NAME = re.compile(r"wikidata-(?P<date>\d{8})-(?P<content>all|lexemes)\.json\.(?P<suffix>bz2|gz)")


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


def _describe(client: httpx2.Client, url: str, checksum: str | None) -> RemoteDump:
    try:
        head = read_range(client, url, range(8))
    except RefusedError as error:
        raise UserError(f"{error} Check `source`. Wikimedia keeps a dump for about six weeks.") from error
    name = unquote(httpx2.URL(url).path.rpartition("/")[2])
    compression = compression_of(head.content, name)
    size, file_version = size_and_version(head, url)
    spot_hash = hash_spots(size, lambda spot: read_range(client, url, spot).content)
    return RemoteDump(
        name=name,
        bytes=size,
        fingerprint=checksum or spot_hash,
        compression=compression,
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
