"""Parses a location, and chooses between a folder and the Hub. No other module makes that choice."""

import os
import re
from pathlib import Path

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import Manifest, ManifestHeader
from wikidata_parquet.settings import SAFE_NAME, Settings
from wikidata_parquet.storage.destination import Destination
from wikidata_parquet.storage.folder.destination import FolderDestination
from wikidata_parquet.storage.folder.repo import LATEST, pin_folder
from wikidata_parquet.storage.folder.store import FolderStore
from wikidata_parquet.storage.hub.location import HUB, HubLocation
from wikidata_parquet.storage.repo import Repo
from wikidata_parquet.storage.store import Store

_ON_HUB = re.compile(rf"{HUB}(?:datasets/)?(?P<owner>\w[\w.-]*)(?:/(?P<name>[^/@]+))?/?(?:@(?P<tag>[^/@]+))?")

Location = str | os.PathLike[str]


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
    from wikidata_parquet.storage.hub.pinned import pin_hub

    return pin_hub(parsed)


def is_path(location: Location) -> bool:
    return isinstance(parse_location(location), Path)


def is_gone(location: Location) -> bool:
    """Return whether it is plain, without asking any server, that nothing is at a location."""
    parsed = parse_location(location)
    return isinstance(parsed, Path) and not parsed.exists()


def lasting_location(location: Location, repo: Repo, manifest: Manifest) -> str:
    """Return where an open release is, in a form that goes on meaning it when another becomes the newest."""
    parsed = parse_location(location)
    if isinstance(parsed, HubLocation):
        return str(HubLocation(parsed.owner, manifest.settings.name, manifest.release))
    return str(Path(repo.name).parent)


def repo_prefix(destination: Location, asked: str | None) -> str | None:
    """Return what the names of a new release's repos start with, if the destination or the user says so."""
    parsed = parse_location(destination)
    if isinstance(parsed, Path):
        return asked
    if asked and parsed.name not in (asked, Settings().name):
        raise UserError(f"the `name` is {asked}, but {destination} says {parsed.name}. Give only one of them.")
    return asked or parsed.name


def open_destination(location: Location) -> Destination:
    """Open a destination for a command, which gives up soon if the Hub does not answer."""
    parsed = _parse_destination(location)
    if isinstance(parsed, Path):
        return FolderDestination(parsed)
    from wikidata_parquet.network import FEW_TRIES
    from wikidata_parquet.storage.hub.destination import HubDestination

    return HubDestination(parsed.owner, parsed.name, FEW_TRIES)


def destination_of(settings: Settings) -> Destination:
    """Open the destination of a build, for a look at what it holds."""
    is_on_hub = settings.destination.startswith(HUB)
    return open_destination(f"{settings.destination}/{settings.name}" if is_on_hub else settings.destination)


def open_store(destination: Location, header: ManifestHeader, private: bool, local_copies: Path) -> Store:
    """Open the store of a new release, whose repos are named by `header`.

    On the Hub, `private` is for the repos that are created, and files that pass through go to `local_copies`.
    """
    parsed = _parse_destination(destination)
    if isinstance(parsed, Path):
        return FolderStore(parsed, header)
    from wikidata_parquet.storage.hub.store import HubStore

    return HubStore(parsed.owner, header, private, FolderStore(local_copies, header))


def local_store(folder: Path, header: ManifestHeader) -> Store:
    """Open a store for files that stay on this machine."""
    return FolderStore(folder, header)


def _parse_destination(location: Location) -> Path | HubLocation:
    parsed = parse_location(location)
    if isinstance(parsed, HubLocation) and parsed.tag:
        raise UserError(f"{location} is a release, and a destination is needed. Leave out @{parsed.tag}.")
    return parsed
