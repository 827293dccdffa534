"""The functions that manage the releases of a destination: `releases`, `promote` and `prune`.

A destination is the folder above the releases, `hf://OWNER`, or `hf://OWNER/NAME` if the builds had a `name`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from wikidata_parquet.errors import UserError, nearest
from wikidata_parquet.storage.destination import Destination
from wikidata_parquet.storage.hub.location import HUB
from wikidata_parquet.storage.lineage import Listed, head_of, list_releases
from wikidata_parquet.storage.location import Location, open_destination
from wikidata_parquet.storage.newest import promote_if_newer, reason_to_hold_back


class ReleaseInfo(NamedTuple):
    release: str
    date: str | None  # of its dump, or of its last day of changes, as YYYYMMDD
    entities: int
    bytes: int  # of its Parquet files
    latest: bool


class Pruned(NamedTuple):
    """What `prune` has removed or, without `yes`, would remove."""

    removed: list[ReleaseInfo]
    kept: dict[str, str]  # for each release that stays, the reason
    notes: list[str]  # on the Hub, what storage can and cannot be freed


def releases(destination: Location) -> list[ReleaseInfo]:
    """List the releases of a destination, the oldest first."""
    opened = open_destination(destination)
    return [_info(opened, one) for one in _list(opened)]


class Head(NamedTuple):
    """The release that updates go on from."""

    release: str
    is_newest: bool
    passed_over: str  # why the release of a later dump is not the head; empty if there is none


def head(destination: Location) -> Head:
    opened = open_destination(destination)
    listed = _list(opened)
    if not (found := head_of(opened, listed)):
        raise _no_release(opened)
    passed_over = (
        f"{one.name} is of a later dump than {found.name}, but {reason}."
        for one in reversed(listed)
        if one.starts_later_line_than(found)
        and (reason := reason_to_hold_back(one.manifest, found.manifest, by_date=False))
    )
    return Head(found.name, found.is_newest, next(passed_over, ""))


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

    Releases that came after the newest, or are of a later dump, stay as well.
    After an interruption, call this again.
    """
    if keep < 1:
        raise UserError(f"`keep` must be 1 or more, not {keep}: the newest release always stays.")
    opened = open_destination(destination)
    if yes:
        opened.check_access()
    listed = _list(opened)
    newest = [one for one in listed if one.is_newest]
    for one in newest:
        if damage := opened.damage(one.name, sizes_only=True):
            raise UserError(
                f"nothing was removed, because the newest release of {opened.location} is not whole: {damage}. "
                f"Restore {one.name}, or promote another release."
            )
    reasons = _reasons_to_spare(opened, listed)
    candidates = [one for one in listed if not reasons[one.name]]
    candidates.sort(key=lambda one: (_worth(opened, one, newest), one.age))
    places = keep - 1 if newest else keep
    removed = [_info(opened, one) for one in candidates[: max(len(candidates) - places, 0)]]
    for info in removed:
        del reasons[info.release]
        if yes:
            opened.remove(info.release)
    kept = {release: reason or f"it is among the {keep} to keep" for release, reason in reasons.items()}
    return Pruned(removed, kept, opened.free_storage(bool(removed), yes))


def _list(destination: Destination) -> list[Listed]:
    if not (listed := list_releases(destination)):
        raise _no_release(destination)
    return listed


def _info(destination: Destination, listed: Listed) -> ReleaseInfo:
    return ReleaseInfo(
        release=listed.name,
        date=listed.manifest.source.date,
        entities=listed.manifest.counts.published,
        bytes=sum(part.bytes for one in destination.manifests(listed.name).values() for part in one.files),
        latest=listed.is_newest,
    )


def _reasons_to_spare(destination: Destination, listed: Sequence[Listed]) -> dict[str, str]:
    """Say for each release why it stays whatever `keep` is. The reason is empty if it may be removed."""
    newest = [one for one in listed if one.is_newest]
    next_base = head_of(destination, listed) if newest else None
    linked_from = {target: one.name for one in listed for target in destination.links_into(one.name)}

    def reason(one: Listed) -> str:
        manifest = one.manifest
        if one.is_newest:
            return "it is the newest"
        if one.name != manifest.release or destination.is_link(one.name):
            return f"it is your own copy of {manifest.release}, or a link to it"
        if destination.is_building(one.name):
            return "its build is not finished"
        if any(manifest.settings.name != other.manifest.settings.name for other in newest):
            return f"it has another `name`, {manifest.settings.name}"
        if not all(one.is_older_than(other) for other in newest):
            return "it came after the newest, and may yet be promoted"
        if one is next_base or any(one.starts_later_line_than(other) for other in newest):
            return "it is of a later dump than the newest, and has yet to catch up"
        if one.name in linked_from:
            return f"{linked_from[one.name]} has links to its files"
        return ""

    return {one.name: reason(one) for one in listed}


def _worth(destination: Destination, listed: Listed, newest: Sequence[Listed]) -> tuple[bool, bool, bool]:
    """The lowest go first: damaged releases, then trials and the sample, then those with less than the newest."""
    is_whole = not destination.damage(listed.name, sizes_only=True)
    is_full = not any(reason_to_hold_back(listed.manifest, one.manifest, by_date=False) for one in newest)
    return is_whole, listed.is_real, is_full


def _no_release(destination: Destination) -> UserError:
    return UserError(
        f"{destination.location} holds no release. Give the `destination` of a build: "
        f"the folder above the releases, {HUB}OWNER, or {HUB}OWNER/NAME if the build had a `name`."
    )
