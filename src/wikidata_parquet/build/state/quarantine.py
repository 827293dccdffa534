"""Sets bad lines aside, and limits how many lines may be bad and how many values unparsed."""

import math

from wikidata_parquet import files
from wikidata_parquet.build.state.advice import redo_command
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.errors import UserError

_ALWAYS_ALLOWED = 10
# The allowed share is taken of at most these numbers, which are a little above Wikidata's. A run can then stop as soon
# as it has seen more than any source is allowed. A share of what has been read so far would depend on the chunks.
MOST_LINES = 150_000_000
MOST_VALUES = 10_000_000_000


def check_bad_share(build: Build, counts: LineCounts, *, is_whole: bool) -> None:
    """Raises UserError if more lines are bad, or more values unparsed, than the settings allow.

    Part of a source fails only if the whole would fail, whatever the rest holds.
    """
    percent, redo = build.settings.max_bad_percent, redo_command(build.release)

    def is_too_many(count: int, total: int, most: int) -> bool:
        base = min(total, most) if is_whole else most
        return percent < 100 and count > _ALWAYS_ALLOWED and 100 * count > percent * base

    def enough(count: int, total: int, most: int) -> int:
        return min(100, math.ceil(100 * count / min(total, most)))

    so_far = "" if is_whole else " so far"
    if is_too_many(counts.quarantined, counts.lines, MOST_LINES):
        raise UserError(
            f"{counts.quarantined:,} of {counts.lines:,} lines{so_far} are bad, which is more than "
            f"max_bad_percent={percent:g} allows. The reasons are in {build.work.quarantine.absolute()}. "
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


class Quarantine:
    """A chunk's bad lines go into one file as they were, and their reasons line for line into another."""

    def __init__(self, build: Build, chunk: int) -> None:
        self._allowed = build.settings.bad_entities == "quarantine"
        self._paths = build.work.bad_lines(chunk)
        self.count = 0
        for path in self._paths:
            path.unlink(missing_ok=True)

    def add(self, line: bytes, reason: str) -> None:
        if not self._allowed:
            raise UserError(f"{reason}. To set bad lines aside and go on, resume with bad_entities=quarantine.")
        for path, content in zip(self._paths, (line, reason.replace("\n", r"\n").encode()), strict=True):
            path.parent.mkdir(exist_ok=True)
            with path.open("ab") as file:
                file.write(content + b"\n")
        self.count += 1

    def close(self) -> None:
        if self.count:
            files.sync(*self._paths)
