"""Which release users get by default: `latest` in a folder, and `main` on the Hub."""

import shlex
from collections.abc import Sequence

from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.kinds import ITEM, LEXEME
from wikidata_parquet.format.manifest import Manifest
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.storage.destination import Destination

# Wikidata deletes and merges entities, so a later dump may have a few fewer.
_LEAST_PERCENT = 95


def promote_if_newer(destination: Destination, new: Manifest, allowed: bool = True) -> str:
    """Make a published release the newest if it can replace the one that is there.

    Returns an empty string if it is now the newest. Otherwise returns why not, with the command that overrules this.
    """
    if new.settings.limit_chunks:
        return _held_back(destination, new, "it is a trial")
    if not allowed:
        return _held_back(destination, new, "the setting `promote` is false")
    reason = ""

    def choose(current: Sequence[Manifest]) -> str | None:
        nonlocal reason
        # The Hub's repos switch one by one, so two builds that finish at once can each have taken some of them.
        has_begun = any(other.build == new.build for other in current)
        for other in current:
            reason = "" if other.build == new.build else reason_to_hold_back(new, other)
            if reason and not (has_begun and _wins_tie(new, other)):
                return other.release if has_begun else None
        reason = ""
        return new.release

    destination.update_newest(choose)
    return reason and _held_back(destination, new, reason)


def _held_back(destination: Destination, new: Manifest, reason: str) -> str:
    command = shlex.join(["wikidata-parquet", "promote", destination.location, new.release])
    return f"{new.release} did not become the newest release, because {reason}. To make it the newest, run `{command}`."


def reason_to_hold_back(new: Manifest, current: Manifest, by_date: bool = True) -> str:
    """Say why `new` must not replace `current`. Returns an empty string if it may."""
    if current.source.sample:
        return ""
    if new.source.sample:
        return "it is the built-in sample"
    if new.settings.excerpt and not current.settings.excerpt:
        return "its source is only the start of a dump"
    if new.settings.subset and new.settings.subset != current.settings.subset:
        return f"it is a subset, and {current.release} was not chosen by the same conditions"
    if new.settings.name != current.settings.name:
        return f"its `name` is {new.settings.name}, and that of {current.release} is {current.settings.name}"
    if by_date and (behind := _behind(new, current)):
        return behind
    if lacking := _lacking(new, current.settings.selection):
        return f"it lacks {lacking}, which {current.release} has"
    # Not every source gives lexemes, so they count only between releases that have nothing else.
    kind = ITEM if new.counts.published_of(ITEM) or current.counts.published_of(ITEM) else LEXEME
    entities, before = new.counts.published_of(kind), current.counts.published_of(kind)
    if entities * 100 < before * _LEAST_PERCENT:
        return f"it has less than {_LEAST_PERCENT}% of the entities of {current.release} ({entities:,} of {before:,})"
    # Without a date, only growth tells a later dump from a large excerpt or an older copy.
    if current.source.date and not new.source.date and entities < before:
        return f"its source has no date, and it has fewer entities than {current.release} ({entities:,} of {before:,})"
    return ""


def _behind(new: Manifest, current: Manifest) -> str:
    """Say why `new` may lack edits that `current` has. Returns an empty string if it does not."""
    if new.dump_date and current.dump_date and new.dump_date < current.dump_date:
        return f"its dump is of {new.dump_date}, and that of {current.release} is of {current.dump_date}"
    if new.complete_until and current.last_day and new.complete_until < current.last_day:
        return (
            f"it has not caught up with {current.release}, which has the changes up to {current.last_day}. "
            "A run with source=changes goes on from the newest dump"
        )
    if new.source.date and current.source.date and new.source.date < current.source.date:
        return f"it is of {new.source.date}, and {current.release} is of {current.source.date}"
    return ""


def _lacking(new: Manifest, current: Selection) -> str:
    """Describe what `current` selects and `new` does not. Returns an empty string if there is nothing."""
    # Not every source gives the optional tables, and a release cannot have those of a later format.
    required = [one.name for one in TABLES.values() if one.since <= new.format_version and not one.optional]
    selection = new.settings.selection
    choices: dict[str, tuple[Sequence[str] | None, Sequence[str] | None]] = {
        "set": (selection.sets, current.sets),
        "table": (selection.tables, [name for name in current.tables if name in required]),
    }
    for dataset in current.datasets:
        if column := dataset.declaration.key:
            choices[column] = selection.keys(column), current.keys(column)
    for kind, (chosen, before) in choices.items():
        if chosen is None:
            continue
        if before is None:
            return f"the {kind}s other than {', '.join(chosen)}"
        if missing := [name for name in before if name not in chosen]:
            noun = kind if len(missing) == 1 else f"{kind}s"
            return f"the {noun} {', '.join(missing)}"
    return ""


def _wins_tie(new: Manifest, other: Manifest) -> bool:
    """If neither release may replace the other, both builds must still pick the same one."""
    is_later = (new.source.date or "", new.release) > (other.source.date or "", other.release)
    return is_later and bool(reason_to_hold_back(other, new))
