"""What became of the lines of the source."""

from collections import Counter

from msgspec import Struct, field


class Intake(Struct, frozen=True):
    """What became of the lines of some chunks."""

    lines: int = 0
    entities: dict[str, int] = field(default_factory=dict)  # by set
    quarantined: int = 0
    bare_labels: int = 0
    ignore_fields: frozenset[str] = frozenset()  # the setting may change from one run to the next

    def __add__(self, other: "Intake") -> "Intake":
        entities = dict(Counter(self.entities) + Counter(other.entities))
        return Intake(
            self.lines + other.lines,
            entities,
            self.quarantined + other.quarantined,
            self.bare_labels + other.bare_labels,
            self.ignore_fields | other.ignore_fields,
        )
