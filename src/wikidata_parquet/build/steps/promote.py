"""Publishes the stored parts as the release, and makes it the newest if it qualifies."""

from msgspec.structs import replace

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Promoted
from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.kinds import KINDS
from wikidata_parquet.format.tables import tables_of
from wikidata_parquet.storage.newest import promote_if_newer
from wikidata_parquet.storage.publishing import publish_release


def promote(build: Build) -> Promoted:
    waves, counts = build.records.published_waves(), build.records.parts_plan().counts
    unparsed = sum(wave.unparsed for wave in waves)  # only now is it known which duplicates have won
    manifests = [
        replace(manifest, counts=replace(manifest.counts, unparsed=unparsed))
        for wave in waves
        for manifest in wave.manifests
    ]
    receipts = {repo: some for wave in waves for repo, some in wave.receipts.items()}
    if counts.lines != counts.published + counts.quarantined + counts.left_out:
        raise DamageError("the entities do not add up to the lines of the source")
    for kind in KINDS:
        listing = [one.counts.rows for one in manifests if one.dataset.declaration is tables_of(kind)[0]]
        if listing and sum(listing) != (chosen := counts.published_of(kind)):
            raise DamageError(f"the entities do not add up: {chosen:,} were chosen, and {sum(listing):,} written")
    store = build.destination
    publish_release(store, manifests, receipts, build.work.metadata_files)
    held_back = promote_if_newer(store.destination, manifests[0], build.settings.promote)
    parts = [part for manifest in manifests for part in manifest.files]
    return Promoted(
        location=store.location,
        is_newest=not held_back,
        rows=sum(part.rows for part in parts),
        bytes=sum(part.bytes for part in parts),
        held_back=held_back,
    )


def delete_work(build: Build) -> None:
    build.work.delete_temporary_files()
