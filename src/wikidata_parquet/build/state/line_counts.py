"""Counts what became of the source's lines and values."""

from collections import Counter

from msgspec import Struct, field

from wikidata_parquet.format.manifest import Counts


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


def notes(counts: Counts) -> list[str]:
    """Returns a sentence for each kind of line or value that a release does not hold as usual."""
    counted = [
        (counts.quarantined, "bad line", "set aside in quarantine"),
        (counts.missing, "line", "left out because the source marks the entity as missing"),
        (counts.superseded, "line", "left out because the entity has a later or an equal duplicate"),
        (counts.unparsed, "value", "not understood, and kept as JSON text with the value_type `unparsed`"),
        (counts.bare_labels, "label", "left out because the Parquet mirror gives no language"),
    ]
    return [
        f"1 {thing} was {fate}." if count == 1 else f"{count:,} {thing}s were {fate}."
        for count, thing, fate in counted
        if count
    ]
