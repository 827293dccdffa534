"""Starts Snakemake on this workflow."""

import os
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
