"""Turns lost work and a full disk into errors that say what to do."""

import errno
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wikidata_parquet.errors import DamageError, UserError


def redo_command(release: str, scope: str = "") -> str:
    words = ["wikidata-parquet", "redo", "--directory", str(Path.cwd()), "--release", release]
    return shlex.join([*words, *(scope.split() or ["build"])])


@contextmanager
def explaining_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise UserError("the disk is full. Nothing is lost: free some space, and resume.") from error
        raise


@contextmanager
def explaining_damage(release: str) -> Iterator[None]:
    try:
        yield
    except DamageError as error:
        command = redo_command(release, error.scope)
        raise UserError(f"{error}. To make it again from the source, run `{command}` and then resume.") from error
