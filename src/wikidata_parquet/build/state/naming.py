"""Names a release so that a dump and an update of one day do not collide, and notices what has been built already."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from wikidata_parquet.build.state.base import without_optional
from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.build.state.stored_plan import stored_plan
from wikidata_parquet.build.state.work import WORK, Job, Work, begun_releases
from wikidata_parquet.errors import NothingNewError, UserError
from wikidata_parquet.format.kinds import LEXEME
from wikidata_parquet.format.manifest import ManifestHeader, SourceInfo
from wikidata_parquet.format.tables import REDIRECTS
from wikidata_parquet.settings import Settings, release_name
from wikidata_parquet.storage.lineage import Listed, list_releases
from wikidata_parquet.storage.location import destination_of


def could_be_named(settings: Settings, source_name: str, release: str) -> bool:
    suffix = r"(-\d+)?" if _is_named_by_date(settings, source_name) else ""
    return bool(re.fullmatch(re.escape(release_name(settings, source_name)) + suffix, release))


def _is_named_by_date(settings: Settings, source_name: str) -> bool:
    is_put_in = settings.base and not settings.takes_changes
    return not settings.release and not is_put_in and bool(re.fullmatch(r"\d{8}", release_name(settings, source_name)))


def name_for_dump(settings: Settings, source_name: str) -> str:
    """Passes over the names that daily updates have. Any other holder of the name is resumed, or refused later."""
    if not _is_named_by_date(settings, source_name):
        return release_name(settings, source_name)
    for work in begun_releases():
        if could_be_named(settings, source_name, work.root.name) and not stored_plan(work).header.is_daily_update:
            return work.root.name

    def is_usable(name: str) -> bool:
        return not Work(WORK / name).is_begun and not ((there := _published(settings, name)) and there.is_daily_update)

    return _first_usable(release_name(settings, source_name), is_usable)


def name_for_update(settings: Settings, planned: ManifestHeader, superseded: list[str]) -> str:
    """Passes over the names of all but this very update. `superseded` are builds that the run will discard."""
    if not _is_named_by_date(settings, planned.source.name):
        return planned.release

    def is_usable(name: str) -> bool:
        work, there = Work(WORK / name), _published(settings, name)
        if work.is_begun and name not in superseded:
            return stored_plan(work).header.update == planned.update and bool(there or not work.is_done(Job("promote")))
        return not there or there.update == planned.update

    return _first_usable(planned.release, is_usable)


def _first_usable(date: str, is_usable: Callable[[str], bool]) -> str:
    return next(filter(is_usable, (date if number == 1 else f"{date}-{number}" for number in count(1))))


def _published(settings: Settings, name: str) -> ManifestHeader | None:
    with suppress(UserError):  # the first job will say what is wrong with the destination
        if found := destination_of(settings).one_repo(name):
            return found[1]
    return None


def check_against_destination(settings: Settings, plan: Plan) -> None:
    """Raises NothingNewError if `latest` or `changes` has found what the destination has already, or an older dump.

    Raises UserError if a server lacks what the newest release has, and this build would replace it without that.
    """
    planned, listed = plan.header, list[Listed]()
    if settings.source_moves and (there := _published(settings, planned.release)):
        is_same = there.update == planned.update if planned.update else _is_up_to_date(there.source, planned.source)
        if is_same and _same_choices(there, planned, settings):
            raise nothing_new(planned, there.release)
    if planned.update or not (settings.wants_newest or plan.lacks_lexemes or plan.lacks_redirects):
        return
    with suppress(UserError):
        listed = list_releases(destination_of(settings))
    alike = [one for one in listed if _same_choices(one.manifest, planned, settings)]
    for one in reversed(alike) if settings.wants_newest else ():
        if _has_dump(one, planned.source):  # its own release may have been pruned, or a mirror may be weeks behind
            raise nothing_new(planned, one.name)
    for one in (one for one in alike if one.is_newest and not one.manifest.source.sample):
        selection = one.manifest.settings.selection
        if plan.lacks_lexemes and selection.has(LEXEME):
            raise _server_lacks(settings, one, "lexemes", "name the other tables in `tables`")
        if plan.lacks_redirects and REDIRECTS.name in selection.tables:
            raise _server_lacks(settings, one, "redirects", "set redirects=none")


def _server_lacks(settings: Settings, newest: Listed, what: str, way_out: str) -> UserError:
    return UserError(
        f"the newest release, {newest.name}, has {what}, and the server of {settings.dumps_url} has no recent, "
        f"finished files of them. Give another mirror as `dumps_url`. To go without them, {way_out}."
    )


def _has_dump(listed: Listed, found: SourceInfo) -> bool:
    if listed.manifest.update:
        return bool(found.date) and listed.dump_date >= str(found.date)
    return _is_up_to_date(listed.manifest.source, found)


def _same_choices(built: ManifestHeader, planned: ManifestHeader, settings: Settings) -> bool:
    """Optional tables do not count, because they come and go with what the server has. Nor do those declared since."""
    names = ("name", "limit_chunks", "excerpt", "subset")
    before, now = (without_optional(one.settings.selection) for one in (built, planned))
    if settings.tables is None and before.had_all_tables(built.format_version):
        before = before.with_tables(now.tables)
    return before == now and all(getattr(built.settings, name) == getattr(planned.settings, name) for name in names)


def _is_up_to_date(built: SourceInfo, found: SourceInfo) -> bool:
    if built.name != found.name:  # a dump of the same date is the same text in another compression
        return bool(built.date and found.date and built.date >= found.date and built.name.startswith("wikidata-"))
    # A fingerprint that starts with `sha1:` or `md5:` can only be compared with its own kind.
    is_comparable = built.fingerprint.rpartition(":")[0] == found.fingerprint.rpartition(":")[0]
    return built.bytes == found.bytes and (built.fingerprint == found.fingerprint or not is_comparable)


def nothing_new(planned: ManifestHeader, built: str) -> NothingNewError:
    newest = f"last day of changes is {planned.last_day}" if planned.update else f"newest dump is {planned.source.name}"
    return NothingNewError(f"There is nothing new: the {newest}, and the release {built} has already been built.")
