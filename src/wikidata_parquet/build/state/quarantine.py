"""Where a chunk's bad lines go: as they were into one file, and their reasons line for line into another."""

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build, redo_command
from wikidata_parquet.build.state.line_counts import LineCounts, check_limits
from wikidata_parquet.errors import UserError


def check_bad_share(build: Build, counts: LineCounts, *, is_whole: bool) -> None:
    """Raises UserError if more lines are bad, or more values unparsed, than the settings allow."""
    percent = build.settings.max_bad_percent
    check_limits(counts, percent, build.work.quarantine, redo_command(build.release), is_whole=is_whole)


class Quarantine:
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
