"""The last step of a new release. All the steps are:

store = open_store(destination, edition, private, local_copies)
store.claim()
store.send(repo, local), then store.verify(repo, local); or store.reuse(repo, source, parts)
publish_release(store, manifests, receipts, folder)
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from wikidata_parquet import files
from wikidata_parquet.errors import DamageError
from wikidata_parquet.format.card import card
from wikidata_parquet.format.manifest import CARD, MANIFEST, Manifest
from wikidata_parquet.storage.newest import promote_if_newer
from wikidata_parquet.storage.store import Local, Receipt, Store


def publish_release(
    store: Store,
    manifests: Sequence[Manifest],
    receipts: Mapping[str, Sequence[Receipt]],
    folder: Path,
    promote: bool = True,
) -> str:
    """Add manifests and cards to the stored parts, release them, and make them the newest if they qualify.

    `receipts` are by repo. The manifests and cards are first written to `folder`. Safe to retry.
    Returns why the release did not become the newest, or an empty string if it did.
    """
    first = manifests[0]
    if {manifest.dataset for manifest in manifests} != set(first.settings.selection.datasets):
        raise DamageError("not every table has been published")
    metadata_files = {}
    for manifest in manifests:
        repo = manifest.dataset.repo(first.settings.name)
        if {part.plain() for part in manifest.files} != {receipt.plain() for receipt in receipts[repo]}:
            raise DamageError(f"the stored parts of {repo} are not those of its manifest")
        metadata_files[repo] = _write_metadata(folder / repo, manifest, store.destination.owner)
    store.release(receipts, metadata_files)
    return promote_if_newer(store.destination, first, allowed=promote)


def _write_metadata(folder: Path, manifest: Manifest, owner: str | None) -> Local:
    files.write_bytes(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")
    files.write_bytes(folder / CARD, card(manifest, owner).encode())
    return {files.digest(folder, name): folder / name for name in (MANIFEST, CARD)}
