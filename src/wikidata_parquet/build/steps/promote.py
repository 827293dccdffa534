"""The build gets its manifests and cards, and becomes the release."""

from pathlib import Path

import msgspec

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Promoted
from wikidata_parquet.errors import DamageError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.card import card
from wikidata_parquet.format.manifest import CARD, MANIFEST, Manifest
from wikidata_parquet.storage.newest import promote_if_newer
from wikidata_parquet.storage.store import HUB


def promote(build: Build) -> Promoted:
    waves, counts = build.published_waves(), build.parts_plan().counts
    manifests = {build.repo(manifest.dataset): manifest for wave in waves for manifest in wave.manifests}
    if counts.lines != counts.published + counts.quarantined + counts.left_out:
        raise DamageError("the entities do not add up to the lines of the source")
    if manifests.keys() != {build.repo(dataset) for dataset in build.published}:
        raise DamageError("not every table has been published")
    metadata_files = {repo: _write_metadata(build, repo, manifest) for repo, manifest in manifests.items()}
    store = build.destination
    store.release({repo: some for wave in waves for repo, some in wave.receipts.items()}, metadata_files)
    held_back = promote_if_newer(store.destination, next(iter(manifests.values())), allowed=build.settings.promote)
    parts = [part for manifest in manifests.values() for part in manifest.files]
    return Promoted(
        location=store.location,
        is_newest=not held_back,
        rows=sum(part.rows for part in parts),
        bytes=sum(part.bytes for part in parts),
        held_back=held_back,
    )


def delete_work(build: Build) -> None:
    build.work.delete_temporary_files()


def _write_metadata(build: Build, repo: str, manifest: Manifest) -> dict[FileDigest, Path]:
    folder = build.work.metadata_files / repo
    owner = build.plan.destination.removeprefix(HUB) if build.plan.is_on_hub else None
    files.write_bytes(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")
    files.write_bytes(folder / CARD, card(manifest, owner).encode())
    return {files.digest(folder, name): folder / name for name in (MANIFEST, CARD)}
