"""Explains a temporary folder that has run out of space."""

import errno
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from wikidata_parquet.errors import UserError

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def temporary_space(purpose: str, other_advice: str = "") -> Iterator[None]:
    """Wraps code that writes only to the temporary folder, and turns a lack of space into a message."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_SPACE:
            raise
        raise no_room(purpose, error, other_advice) from error


def no_room(purpose: str, error: Exception, other_advice: str = "") -> UserError:
    return UserError(
        f"the temporary folder {tempfile.gettempdir()} has no room for {purpose} ({error}). "
        f"Set TMPDIR to a folder on a larger disk{other_advice}."
    )
