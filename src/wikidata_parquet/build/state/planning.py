"""Makes the plan of a new build."""

import secrets

from wikidata_parquet.build.state.records import WORK_FORMAT, Plan
from wikidata_parquet.build.state.rounds import opening_round
from wikidata_parquet.format.manifest import FORMAT_VERSION, Edition, SourceInfo
from wikidata_parquet.settings import Settings, date_in
from wikidata_parquet.sources.choice import AnySource


def new_plan(settings: Settings, release: str, source: AnySource, cores: int, build_id: str) -> Plan:
    source = source.in_chunks(settings.chunk_bytes, cores)
    chunks = min(source.chunks, settings.limit_chunks or source.chunks)
    origin = SourceInfo(
        name=source.name,
        bytes=source.bytes,
        fingerprint=source.fingerprint,
        date=date_in(source.name) or date_in(release),
        sample=settings.source == "sample",
    )
    edition = Edition(
        format_version=FORMAT_VERSION, release=release, build=build_id, source=origin, settings=settings.data_settings
    )
    return Plan(
        work_format=WORK_FORMAT,
        edition=edition,
        destination=settings.destination,
        group_store=settings.group_store,
        source_setting=settings.source_text,
        dumps_url=settings.dumps_url,
        source=source,
        chunks=chunks,
        opening=opening_round(chunks, cores),
    )


def new_build_id() -> str:
    return secrets.token_hex(8)
