"""Parses a location, and chooses between a folder and the Hub. No other module makes that choice."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import Edition
from wikidata_parquet.settings import SAFE_NAME, Settings
from wikidata_parquet.storage.destination import Destination
from wikidata_parquet.storage.folder import FolderStore
from wikidata_parquet.storage.folder_destination import FolderDestination
from wikidata_parquet.storage.folder_repo import LATEST, pin_folder
from wikidata_parquet.storage.repo import Repo
from wikidata_parquet.storage.store import HUB, Store

_ON_HUB = re.compile(rf"{HUB}(?:datasets/)?(?P<owner>\w[\w.-]*)(?:/(?P<name>[^/@]+))?/?(?:@(?P<tag>[^/@]+))?")

Location = str | os.PathLike[str]


class HubLocation(NamedTuple):
    owner: str
    name: str  # the prefix of the repos' names
    tag: str | None = None  # None stands for the newest release

    def __str__(self) -> str:
        return f"{HUB}{self.owner}/{self.name}" + (f"@{self.tag}" if self.tag else "")


def parse_location(location: Location) -> Path | HubLocation:
    """Parse the path of a folder, or `hf://OWNER[/NAME][@TAG]`."""
    text = os.fspath(location)
    if not re.match(r"\w+:/", text):
        return Path(text).expanduser()
    found = _ON_HUB.fullmatch(text)
    if not found or (found["name"] and not SAFE_NAME.fullmatch(found["name"])):
        raise UserError(f"{text} is none of these: a folder, {HUB}OWNER, {HUB}OWNER@TAG, {HUB}OWNER/NAME@TAG.")
    tag = None if found["tag"] == LATEST else found["tag"]
    return HubLocation(found["owner"], found["name"] or Settings().name, tag)


def pin_release(location: Location) -> list[Repo]:
    """Open the repos of a release. A destination stands for its newest release. The result is never empty."""
    parsed = parse_location(location)
    if isinstance(parsed, Path):
        return pin_folder(parsed)
    from wikidata_parquet.storage.hub_pinned import pin_hub

    return pin_hub(parsed)


def open_destination(location: Location) -> Destination:
    """Open a destination for a command, which gives up soon if the Hub does not answer."""
    parsed = _parse_destination(location)
    if isinstance(parsed, Path):
        return FolderDestination(parsed)
    from wikidata_parquet.network import FEW_TRIES
    from wikidata_parquet.storage.hub_destination import HubDestination

    return HubDestination(parsed.owner, parsed.name, FEW_TRIES)


def destination_of(settings: Settings) -> Destination:
    """Open the destination of a build, for a look at what it holds."""
    is_on_hub = settings.destination.startswith(HUB)
    return open_destination(f"{settings.destination}/{settings.name}" if is_on_hub else settings.destination)


def open_store(destination: Location, edition: Edition, private: bool, local_copies: Path) -> Store:
    """Open the store of a new release, whose repos are named by `edition`.

    On the Hub, `private` is for the repos that are created, and files that pass through go to `local_copies`.
    """
    parsed = _parse_destination(destination)
    if isinstance(parsed, Path):
        return FolderStore(parsed, edition)
    from wikidata_parquet.storage.hub import HubStore

    return HubStore(parsed.owner, edition, private, FolderStore(local_copies, edition))


def _parse_destination(location: Location) -> Path | HubLocation:
    parsed = parse_location(location)
    if isinstance(parsed, HubLocation) and parsed.tag:
        raise UserError(f"{location} is a release, and a destination is needed. Leave out @{parsed.tag}.")
    return parsed
