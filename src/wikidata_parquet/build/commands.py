"""Starts Snakemake on this workflow, and reconstructs the command that started it."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn


def snakefile() -> str:
    """A wheel has the workflow inside the package, and a checkout has it at the top."""
    package = Path(__file__).parents[1]
    return str(next(filter(Path.exists, (package / "workflow" / "Snakefile", package.parents[1] / "Snakefile"))))


def run(arguments: Sequence[str]) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", snakefile(), *arguments])


def command_line(arguments: Sequence[str], launched_in: Path) -> str:
    """Returns a shell command that runs Snakemake with these arguments again, from any folder."""
    if list(arguments[:2]) == ["--snakefile", snakefile()]:
        words = ["wikidata-parquet", "run", *arguments[2:]]
    else:
        words = ["snakemake", *arguments]
    return f"cd {shlex.quote(str(launched_in))} && {shlex.join(words)}"
