"""The `promote` command: make any published release the one that users get by default."""

import os
import re
from pathlib import Path

from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.settings import SAFE_NAME, Settings
from wikidata_parquet.storage.destination import Destination
from wikidata_parquet.storage.folder_destination import FolderDestination
from wikidata_parquet.storage.store import HUB

_ON_HUB = re.compile(rf"{HUB}(?:datasets/)?(?P<owner>\w[\w.-]*)(?:/(?P<name>{SAFE_NAME.pattern}))?/?")


def promote(destination: str | os.PathLike[str], release: str) -> None:
    """Make a release the newest of a destination, which is a folder, `hf://OWNER` or `hf://OWNER/NAME`.

    The release is first checked against its manifests. After an interruption, call this again.
    """
    opened = _open_destination(os.fspath(destination))
    releases = opened.releases()
    if not releases:
        raise UserError(
            f"{opened.location} holds no release. Give the `destination` of a build: "
            f"the folder above the releases, {HUB}OWNER, or {HUB}OWNER/NAME if the build had a `name`."
        )
    if release not in releases:
        raise UserError(
            f"{opened.location} has no release {release!r}.{nearest(release, releases)} It has {', '.join(releases)}."
        )
    opened.check_whole(release)
    opened.update_newest(lambda current: release)


def _open_destination(location: str) -> Destination:
    if not re.match(r"\w+:/", location):
        folder = FolderDestination(Path(location).expanduser())
        folder.check_access()
        return folder
    if not (found := _ON_HUB.fullmatch(location)):
        raise UserError(f"{location} is no destination. Give a folder, {HUB}OWNER or {HUB}OWNER/NAME.")
    # The Hub's client is slow to import.
    from wikidata_parquet.network import FEW_TRIES
    from wikidata_parquet.storage.hub_account import writable_account
    from wikidata_parquet.storage.hub_destination import HubDestination

    writable_account(found["owner"])
    return HubDestination(found["owner"], found["name"] or Settings().name, FEW_TRIES)
