"""The releases of a destination as lines. A line is the release of one dump, and the updates that descend from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wikidata_parquet.format.manifest import Manifest
from wikidata_parquet.storage.destination import Destination
from wikidata_parquet.storage.newest import reason_to_hold_back


@dataclass(frozen=True, kw_only=True)
class Listed:
    name: str  # of its folder or tag
    manifest: Manifest  # of one of its repos
    published_at: float
    is_newest: bool
    dump_date: str  # names its line; empty if that is unknown

    @property
    def age(self) -> tuple[str, str, str, float, str]:
        """Sorts the oldest release first."""
        manifest = self.manifest
        return manifest.source.date or "", manifest.last_day or "", self.dump_date, self.published_at, self.name

    def is_older_than(self, other: "Listed") -> bool:
        """Their dates decide if both have one, and otherwise the times of publishing."""
        if self.manifest.source.date and other.manifest.source.date:
            return self.age < other.age
        return self.age[-2:] < other.age[-2:]

    @property
    def is_real(self) -> bool:
        """Whether it is neither a trial nor the sample."""
        return not self.manifest.settings.limit_chunks and not self.manifest.source.sample

    def starts_later_line_than(self, other: "Listed") -> bool:
        settings, others = self.manifest.settings, other.manifest.settings
        is_comparable = self.is_real and (settings.name, settings.subset) == (others.name, others.subset)
        return is_comparable and self.dump_date > other.dump_date > ""


def list_releases(destination: Destination) -> list[Listed]:
    """Returns the releases, the oldest first."""
    newest = {(manifest.release, manifest.build) for manifest in destination.newest()}
    found = {name: pair for name in destination.releases() if (pair := destination.one_repo(name))}
    by_build = {manifest.build: manifest for _, manifest in found.values()}
    listed = (
        Listed(
            name=name,
            manifest=manifest,
            published_at=repo.published_at(),
            is_newest=(manifest.release, manifest.build) in newest,
            dump_date=_dump_date(manifest, by_build),
        )
        for name, (repo, manifest) in found.items()
    )
    return sorted(listed, key=lambda one: one.age)


def _dump_date(manifest: Manifest, by_build: Mapping[str, Manifest]) -> str:
    """An update that does not record its dump is followed back through its bases, as far as those are there."""
    for _ in by_build:
        if manifest.dump_date or not manifest.update or manifest.update.base_build not in by_build:
            break
        manifest = by_build[manifest.update.base_build]
    return manifest.dump_date or ""


def head_of(destination: Destination, listed: Sequence[Listed]) -> Listed | None:
    """Returns the release that updates go on from: that of the newest dump, or the furthest update of that.

    A release counts only if nothing but its date could keep it from becoming the newest.
    """
    newest = [one for one in listed if one.is_newest]
    if newest and newest[0].is_real and not newest[0].manifest.source.date:
        return newest[0]  # nothing tells whether any other is of a later dump
    for one in sorted(listed, key=lambda one: (one.is_real, one.dump_date, one.age), reverse=True):
        is_own = one.name == one.manifest.release and not destination.is_link(one.name)
        is_lesser = any(reason_to_hold_back(one.manifest, other.manifest, by_date=False) for other in newest)
        if is_own and (one.is_newest or not (is_lesser or destination.is_building(one.name))):
            return one
    return next(iter(newest), None)
