"""The functions that manage the releases of a destination: `releases`, `promote` and `prune`.

A destination is the folder above the releases, `hf://OWNER`, or `hf://OWNER/NAME` if the builds had a `name`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.format.manifest import Manifest
from wikidata_parquet.storage.destination import Destination
from wikidata_parquet.storage.location import Location, open_destination
from wikidata_parquet.storage.newest import promote_if_newer, reason_to_hold_back
from wikidata_parquet.storage.store import HUB


class ReleaseInfo(NamedTuple):
    release: str
    date: str | None  # of its dump, as YYYYMMDD
    entities: int
    bytes: int  # of its Parquet files
    latest: bool


class Pruned(NamedTuple):
    """What `prune` has removed or, without `yes`, would remove."""

    removed: list[ReleaseInfo]
    kept: dict[str, str]  # for each release that stays, the reason
    notes: list[str]  # on the Hub, what storage can and cannot be freed


@dataclass(frozen=True)
class _Listed:
    info: ReleaseInfo
    manifest: Manifest  # of one of its repos
    published_at: float

    @property
    def age(self) -> tuple[str, float, str]:
        """Sorts the oldest release first."""
        return self.info.date or "", self.published_at, self.info.release

    def is_older_than(self, other: "_Listed") -> bool:
        """The dates of the dumps decide if both have one, and otherwise the times of publishing."""
        if self.info.date and other.info.date:
            return self.age < other.age
        return self.age[1:] < other.age[1:]


def releases(destination: Location) -> list[ReleaseInfo]:
    """List the releases of a destination, the oldest first."""
    return [listed.info for listed in _list(open_destination(destination))]


def promote(destination: Location, release: str, if_newer: bool = False) -> None:
    """Make a release the newest, after checking it against its manifests. After an interruption, call this again.

    With `if_newer`, a release that a build would hold back is refused.
    """
    opened = open_destination(destination)
    opened.check_access()
    if not (names := opened.releases()):
        raise _no_release(opened)
    if release not in names:
        known = f"{nearest(release, names)} It has {', '.join(names)}."
        raise UserError(f"{opened.location} has no release {release!r}.{known}")
    opened.check_whole(release)
    if not if_newer:
        opened.update_newest(lambda current: release)
        return
    manifest = next(iter(opened.manifests(release).values()))
    if manifest.release != release:
        raise UserError(f"{release} is your own copy of {manifest.release}, or a link to it. Leave out --if-newer.")
    if held_back := promote_if_newer(opened, manifest):
        raise UserError(held_back)


def prune(destination: Location, keep: int, yes: bool = False) -> Pruned:
    """Remove old releases, so that `keep` stay, counting the newest. Without `yes`, only say which would go.

    Releases that came after the newest stay as well. After an interruption, call this again.
    """
    if keep < 1:
        raise UserError(f"`keep` must be 1 or more, not {keep}: the newest release always stays.")
    opened = open_destination(destination)
    if yes:
        opened.check_access()
    listed = _list(opened)
    newest = [one for one in listed if one.info.latest]
    for one in newest:
        if fault := opened.fault(one.info.release, sizes_only=True):
            raise UserError(
                f"nothing was removed, because the newest release of {opened.location} is not whole: {fault}. "
                f"Restore {one.info.release}, or promote another release."
            )
    reasons = {one.info.release: _reason_to_spare(opened, one, newest) for one in listed}
    candidates = [one for one in listed if not reasons[one.info.release]]
    candidates.sort(key=lambda one: (_worth(opened, one, newest), one.age))
    places = keep - 1 if newest else keep
    removed = [one.info for one in candidates[: max(len(candidates) - places, 0)]]
    for info in removed:
        del reasons[info.release]
        if yes:
            opened.remove(info.release)
    kept = {release: reason or f"it is among the {keep} to keep" for release, reason in reasons.items()}
    return Pruned(removed, kept, opened.free_storage(bool(removed), yes))


def _list(destination: Destination) -> list[_Listed]:
    newest = {(manifest.release, manifest.build) for manifest in destination.newest()}
    listed = []
    for name in destination.releases():
        if manifests := destination.manifests(name):
            repo, first = next(iter(manifests.items()))
            info = ReleaseInfo(
                release=name,
                date=first.source.date,
                entities=first.counts.published,
                bytes=sum(part.bytes for manifest in manifests.values() for part in manifest.files),
                latest=(first.release, first.build) in newest,
            )
            listed.append(_Listed(info, first, destination.repos(name)[repo].published_at()))
    if not listed:
        raise _no_release(destination)
    return sorted(listed, key=lambda one: one.age)


def _reason_to_spare(destination: Destination, listed: _Listed, newest: Sequence[_Listed]) -> str:
    """Say why a release stays whatever `keep` is. Returns an empty string if it may be removed."""
    release, manifest = listed.info.release, listed.manifest
    if listed.info.latest:
        return "it is the newest"
    if release != manifest.release or destination.is_link(release):
        return f"it is your own copy of {manifest.release}, or a link to it"
    if destination.is_building(release):
        return "its build is not finished"
    if any(manifest.settings.name != one.manifest.settings.name for one in newest):
        return f"it has another `name`, {manifest.settings.name}"
    if not all(listed.is_older_than(one) for one in newest):
        return "it came after the newest, and may yet be promoted"
    return ""


def _worth(destination: Destination, listed: _Listed, newest: Sequence[_Listed]) -> tuple[bool, bool, bool]:
    """The lowest go first: damaged releases, then trials and the sample, then those with less than the newest."""
    manifest = listed.manifest
    is_whole = not destination.fault(listed.info.release, sizes_only=True)
    is_real = not manifest.settings.limit_chunks and not manifest.source.sample
    is_full = not any(reason_to_hold_back(manifest, one.manifest, by_date=False) for one in newest)
    return is_whole, is_real, is_full


def _no_release(destination: Destination) -> UserError:
    return UserError(
        f"{destination.location} holds no release. Give the `destination` of a build: "
        f"the folder above the releases, {HUB}OWNER, or {HUB}OWNER/NAME if the build had a `name`."
    )
