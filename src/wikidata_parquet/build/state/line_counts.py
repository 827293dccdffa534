"""Counts what became of the source's lines and values, and limits how many of them may be bad."""

from collections import Counter
from pathlib import Path

from msgspec import Struct, field

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import Counts

_ALWAYS_ALLOWED = 10
# The allowed share is taken of at most these numbers, which are a little above Wikidata's. A run can then stop as soon
# as it has seen more than any source is allowed. A share of what has been read so far would depend on the chunks.
MOST_LINES = 150_000_000
MOST_VALUES = 10_000_000_000


class LineCounts(Struct, frozen=True):
    """What became of the lines of some chunks."""

    lines: int = 0
    entities: dict[str, int] = field(default_factory=dict)  # by set
    quarantined: int = 0
    bare_labels: int = 0
    ignore_fields: frozenset[str] = frozenset()  # the setting may change from one run to the next
    missing: int = 0  # lines that say that an id has no entity
    values: int = 0  # of main snaks, qualifiers and references
    unparsed: int = 0  # of those values
    unparsed_example: str = ""

    def __add__(self, other: "LineCounts") -> "LineCounts":
        return LineCounts(
            lines=self.lines + other.lines,
            entities=dict(Counter(self.entities) + Counter(other.entities)),
            quarantined=self.quarantined + other.quarantined,
            bare_labels=self.bare_labels + other.bare_labels,
            ignore_fields=self.ignore_fields | other.ignore_fields,
            missing=self.missing + other.missing,
            values=self.values + other.values,
            unparsed=self.unparsed + other.unparsed,
            unparsed_example=self.unparsed_example or other.unparsed_example,
        )


def check_limits(counts: LineCounts, percent: float, quarantine: Path, redo: str, *, is_whole: bool) -> None:
    """Raises UserError if too many lines are bad, or too many values unparsed. `redo` is the command to start again.

    Part of a source fails only if the whole would fail, whatever the rest holds.
    """

    def is_too_many(count: int, total: int, most: int) -> bool:
        base = min(total, most) if is_whole else most
        return percent < 100 and count > _ALWAYS_ALLOWED and 100 * count > percent * base

    def enough(count: int, total: int, most: int) -> int:
        return min(100, -(-100 * count // min(total, most)))

    so_far = "" if is_whole else " so far"
    if is_too_many(counts.quarantined, counts.lines, MOST_LINES):
        raise UserError(
            f"{counts.quarantined:,} of {counts.lines:,} lines{so_far} are bad, which is more than "
            f"max_bad_percent={percent:g} allows. The reasons are in {quarantine.absolute()}. "
            f"Do as they say and run `{redo}` to start again. To publish without these lines, resume with "
            f"max_bad_percent={enough(counts.quarantined, counts.lines, MOST_LINES)}."
        )
    if is_too_many(counts.unparsed, counts.values, MOST_VALUES):
        raise UserError(
            f"{counts.unparsed:,} of {counts.values:,} values{so_far} cannot be parsed, which is more than "
            f"max_bad_percent={percent:g} allows. One is {counts.unparsed_example}. "
            f"Correct the source and run `{redo}` to start again. To publish them as JSON text, resume with "
            f"max_bad_percent={enough(counts.unparsed, counts.values, MOST_VALUES)}."
        )


def notes(counts: Counts) -> list[str]:
    """Returns a sentence for each kind of line or value that a release does not hold as usual."""
    counted = [
        (counts.quarantined, "bad line", "set aside in quarantine"),
        (counts.missing, "line", "left out because the source marks the entity as missing"),
        (counts.superseded, "line", "left out because the entity has a later or an equal copy"),
        (counts.unparsed, "value", "not understood, and kept as JSON text with the value_type `unparsed`"),
        (counts.bare_labels, "label", "left out because the Parquet mirror gives no language"),
    ]
    return [
        f"1 {thing} was {fate}." if count == 1 else f"{count:,} {thing}s were {fate}."
        for count, thing, fate in counted
        if count
    ]
