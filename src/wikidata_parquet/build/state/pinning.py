"""What the setting `source` stands for, and whether that is still what a build began with."""

import io
import re
import zlib
from pathlib import Path

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Processed
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import Settings
from wikidata_parquet.sources import sample
from wikidata_parquet.sources.copy import Copy, pin_folder, pin_repo
from wikidata_parquet.sources.dump import Dump, pin, pin_file
from wikidata_parquet.sources.units import READ_BYTES


def is_remote(source: str) -> bool:
    return bool(re.fullmatch(r"latest|\d{8}|(https?|hf)://.*", source))


def find_local(source: str, launched_in: Path) -> Path:
    """With --directory, Snakemake's convention and the shell's completion mean different folders."""
    path = Path(source).expanduser()
    here, there = path.absolute(), launched_in / path
    if here.exists() and there.exists() and not here.samefile(there):
        raise UserError(f"the source {source} could be {here} or {there}. Give its full path.")
    return there if there.exists() else here


def pin_source(settings: Settings, local: Path | None) -> Dump | Copy:
    if settings.source == "sample":
        return pin(io.BytesIO(sample.sample_dump()), sample.NAME)
    if local:
        return pin_local(local)
    if settings.source.startswith("hf://"):
        return pin_repo(settings.source)
    from wikidata_parquet.sources.dump_server import open_client, pin_remote  # not imported for a local source

    with open_client(settings.contact) as client:
        return pin_remote(client, settings.source, settings.dumps_url)


def pin_local(path: Path) -> Dump | Copy:
    return pin_folder(path) if path.is_dir() else pin_file(path)


def is_same(pinned: Dump | Copy, now: Dump | Copy) -> bool:
    if isinstance(pinned, Dump) and isinstance(now, Dump) and pinned.served and now.served:
        # A URL that is typed has no published checksum to go by.
        return pinned.served == now.served or pinned.fingerprint == now.fingerprint
    return (pinned.bytes, pinned.fingerprint) == (now.bytes, now.fingerprint)


def range_crc(build: Build, chunk: int) -> int | None:
    """Only for a plain local file. An edit of any other changes its checksums, and with them its fingerprint."""
    source = build.plan.source
    if isinstance(source, Copy) or source.served or source.packing != "plain":
        return None
    crc, stop = 0, build.plan.offset(chunk + 1)
    with Path(build.source).open("rb") as file:
        file.seek(build.plan.offset(chunk))
        while data := file.read(min(READ_BYTES, stop - file.tell())):
            crc = zlib.crc32(data, crc)
    return crc


def has_been_edited(build: Build) -> bool:
    """Whether a local source differs between its probes from what was read. A copy of it has a new time too."""
    source = build.plan.source
    if isinstance(source, Copy) or source.packing != "plain" or source.written == Path(build.source).stat().st_mtime_ns:
        return False
    return any(
        build.read(Job("process", chunk), Processed, f"chunk {chunk}").source_crc != range_crc(build, chunk)
        for chunk in build.work.numbers("process")
    )
