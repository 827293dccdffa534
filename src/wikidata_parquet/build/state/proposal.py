"""The plan of a new build: how its source is cut into chunks."""

import math
import secrets

from wikidata_parquet.build.state.pinning import is_remote
from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.rounds import opening_round
from wikidata_parquet.format.manifest import FORMAT_VERSION, Edition, SourceInfo
from wikidata_parquet.settings import Settings, date_in
from wikidata_parquet.sources.copy import Copy
from wikidata_parquet.sources.dump import Dump

# By packing: a chunk is worth a process from the first size on, and takes up to 20 s at the second.
_CHUNK_BYTES = {"bz2": (2e6, 64e6), "gz": (4e6, 64e6), "plain": (32e6, 512e6)}
_SAMPLE_CHUNKS = 6
# Chunks for each core, at least, of a remote dump: the first must not be long in coming, nor the last in processing.
_REMOTE_TURNS = 8


def propose(settings: Settings, release: str, source: Dump | Copy, cores: int, build_id: str) -> Plan:
    if isinstance(source, Copy):
        chunk_bytes, chunks = 0, len(source.files)
    else:
        chunk_bytes = to_bytes(settings.chunk_mb) if settings.chunk_mb else _chunk_bytes(settings, source, cores)
        chunks = math.ceil(source.bytes / chunk_bytes)
    chunks = min(chunks, settings.limit_chunks or chunks)
    date = date_in(source.name) or date_in(release)
    origin = SourceInfo(source.name, source.bytes, source.fingerprint, date, sample=settings.source == "sample")
    return Plan(
        work_format=WORK_FORMAT,
        edition=Edition(FORMAT_VERSION, release, build_id, origin, settings.data_settings),
        destination=settings.destination,
        group_store=settings.group_store,
        asked=settings.source if is_remote(settings.source) else None,
        source=source,
        chunk_bytes=chunk_bytes,
        chunks=chunks,
        opening=opening_round(chunks, cores),
    )


def new_build_id() -> str:
    return secrets.token_hex(8)


def to_bytes(megabytes: float) -> int:
    return max(1, round(megabytes * 1e6))


def _chunk_bytes(settings: Settings, dump: Dump, cores: int) -> int:
    """Equal chunks, and as many for each core."""
    if settings.source == "sample":
        return math.ceil(dump.bytes / _SAMPLE_CHUNKS)
    least, most = _CHUNK_BYTES[dump.packing]
    turns = max(math.ceil(dump.bytes / most / cores), _REMOTE_TURNS if dump.served else 1)
    return math.ceil(max(dump.bytes / (turns * cores), least))
