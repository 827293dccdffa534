"""Where every work file of a release lives."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wikidata_parquet import files
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.sources.source import download_path

WORK = Path("work")
RUN_LOCK = WORK / ".run.lock"

# The rules that a chunk and a group pass through, in their order.
CHUNK_RULES = ("pull", "process", "partition")
GROUP_RULES = ("merge", "upload", "verify", "cleanup")

# Everything that a build makes in its work folder, as globs. Nothing else in that folder is ever deleted.
_NUMBERS = ["[0-9]" * digits for digits in range(4, 9)]
_NUMBERED = [name for number in _NUMBERS for name in (number, f".{number}.tmp")]
_PARTS = [f"parts/{name}" for name in _NUMBERED]
_TEMPORARY = (
    *(f"{top}/{name}" for top in ("pulled", "processed", "partitioned", "staging", "ids") for name in _NUMBERED),
    *_PARTS,
    "kept/.build-*",
    "tasks/*.json",
    "tasks/*.ids",
    *(f"tasks/{name}-*.parquet" for name in SETS),
    *(pattern for name in SETS for pattern in (f"mentions/{name}.ids", f"base/{name}-*")),
    ".tasks.tmp",
    "metadata/*/manifest.json",
    "metadata/*/README.md",
    "failures/*.json",
)
_LASTING = (
    "command.txt",
    "markers/**/*.json",
    "records/**/*.json",
    "logs/**/*.log",
    "quarantine/chunk-[0-9]*",
    "quarantine/doubled*",
    *(f"report/{page}.html" for page in ("tables", "groups", "jobs", "quarantine")),
)


class Job(NamedTuple):
    """A rule, and the number of its chunk, round, group, task or wave. In a rule's paths the number is a wildcard."""

    rule: str
    number: int | str | None = None

    def __str__(self) -> str:
        return self.rule if self.number is None else f"{self.rule}/{self.number:0>4}"


@dataclass(frozen=True)
class Work:
    root: Path

    @property
    def is_begun(self) -> bool:
        return self.is_done(Job("plan_chunks"))

    def is_done(self, job: Job) -> bool:
        """Returns whether the job's step has run, even if the job was killed before it left its marker."""
        return self.record(job).exists() or Path(self.marker(*job)).exists()

    @property
    def markers(self) -> Path:
        return self.root / "markers"

    def marker(self, rule: str, number: int | str | None = None) -> str:
        """Returns a job's only declared output. It is written last, and holds the job's time and memory."""
        return f"{self.markers}/{Job(rule, number)}.json"

    def marked_jobs(self) -> set[Job]:
        """Returns the jobs that have a marker. No marker is opened, as there can be 40,000."""
        marked = set()
        for folder, _, names in os.walk(self.markers):
            rule = Path(folder).name
            stems = (name[:-5] for name in names if name.endswith(".json") and name[0] != ".")
            marked |= {Job(rule, int(stem)) if stem.isdecimal() else Job(stem) for stem in stems}
        return marked

    @property
    def last_active(self) -> float:
        return max(path.stat().st_mtime for path in (self.root, *self.root.glob("logs/*")))

    def log(self, rule: str, number: int | str | None = None) -> str:
        return f"{self.root}/logs/{Job(rule, number)}.log"

    def record(self, job: Job) -> Path:
        """Returns the file with a job's result. It is no declared output, so Snakemake never deletes it."""
        return self.root / "records" / f"{job}.json"

    def numbers(self, rule: str) -> list[int]:
        """Returns the numbers of a rule's jobs that have left a record or a marker."""
        folders = (self.root / "records" / rule, self.markers / rule)
        return sorted({int(path.stem) for folder in folders for path in folder.glob("[0-9]*.json")})

    @property
    def failures(self) -> Path:
        return self.root / "failures"

    def failure(self, job: Job) -> Path:
        return self.failures / f"{str(job).replace('/', '-')}.json"

    @property
    def build_id(self) -> Path:
        """This file is written before all others, and marks the folder as a build's."""
        return self.root / "build-id"

    @property
    def command(self) -> Path:
        """The command of the latest run, without secrets."""
        return self.root / "command.txt"

    @property
    def is_foreign(self) -> bool:
        """Whether something that no build has made is in the place of the work folder."""
        if self.build_id.exists() or self.is_begun or not self.root.exists():
            return False
        return not self.root.is_dir() or bool(set(self.root.iterdir()) - {files.temporary_name(self.build_id)})

    @property
    def lock(self) -> Path:
        return self.root / "jobs.lock"

    def pulled(self, chunk: int) -> Path:
        return download_path(self.root, chunk)

    def pulled_chunks(self) -> list[int]:
        return [int(path.name) for path in self.root.glob("pulled/[0-9]*")]

    def processed(self, chunk: int) -> Path:
        return self.root / "processed" / f"{chunk:04}"

    def partitioned(self, chunk: int) -> Path:
        return self.root / "partitioned" / f"{chunk:04}"

    def staging(self, group: int) -> Path:
        return self.root / "staging" / f"{group:04}"

    @property
    def kept(self) -> Path:
        """Group files that do not go to the destination, and local copies of those on the Hub."""
        return self.root / "kept"

    def group_ids(self, group: int) -> Path:
        return self.root / "ids" / f"{group:04}"

    @property
    def tasks(self) -> Path:
        return self.root / "tasks"

    @property
    def mentions(self) -> Path:
        return self.root / "mentions"

    def base_copy(self, dataset: Dataset) -> Path:
        """Returns the folder for the parts of a base on the Hub, while their wave needs them."""
        return self.root / "base" / str(dataset)

    def parts(self, task: int) -> Path:
        return self.root / "parts" / f"{task:04}"

    @property
    def metadata_files(self) -> Path:
        """The manifest and card of each repo, on their way to the store."""
        return self.root / "metadata"

    @property
    def quarantine(self) -> Path:
        return self.root / "quarantine"

    def bad_lines(self, chunk: int) -> tuple[Path, Path]:
        """Returns the file of a chunk's bad lines, and the file of their reasons."""
        return self.quarantine / f"chunk-{chunk:04}.ndjson", self.quarantine / f"chunk-{chunk:04}.reasons.txt"

    @property
    def duplicate_reasons(self) -> Path:
        return self.quarantine / "doubled.reasons.txt"

    def duplicate_rows(self, dataset: Dataset, key: str, low: int) -> Path:
        return self.quarantine / "doubled" / str(dataset) / f"{key}-{low}.parquet"

    def report(self, page: str) -> Path:
        return self.root / "report" / f"{page}.html"

    def delete_parts(self) -> None:
        files.remove_matching(self.root, _PARTS)

    def delete_temporary_files(self) -> None:
        """Deletes what a finished build has no use for."""
        files.remove_matching(self.root, _TEMPORARY)

    def delete_all_work(self) -> None:
        """Empties the folder for a new start. The plan goes first, so that a kill cannot leave half a build."""
        Path(self.marker("plan_chunks")).unlink(missing_ok=True)
        self.record(Job("plan_chunks")).unlink(missing_ok=True)
        files.remove_matching(self.root, (*_TEMPORARY, *_LASTING))

    def delete_folder(self) -> None:
        """Removes a folder whose work has been deleted, unless a user has put files into it."""
        files.remove_matching(self.root, ["jobs.lock", "api.lock", "connections.lock", self.build_id.name])
        files.remove_empty_folders(self.root)


def begun_releases() -> list[Work]:
    return [work for folder in sorted(WORK.glob("[!.]*")) if (work := Work(folder)).is_begun]


# Within a chunk's folder.


def audit_file(dataset: Dataset) -> str:
    return f"{dataset}.audit.json"


SLICES_FILE = "slices.json"


# Within the folder of tasks.


def task_file(task: int) -> str:
    return f"{task:04}.json"


DECISIONS_FILE = "decisions.json"


# Within a task's folder of parts, and the folder of mentions.


def mentions_file(set_name: str) -> str:
    return f"{set_name}.ids"
