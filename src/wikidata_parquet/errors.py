"""The errors that are shown to users without a traceback."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

START_AFRESH = "Build afresh from a newer dump, and update that."


class UserError(Exception):
    """Its message says what happened, where, and what to do next."""


class LaterVersionError(UserError):
    def __init__(self, what: object) -> None:
        super().__init__(f"{what} was written by a later version of wikidata-parquet. Upgrade, and try again.")


class UnknownIdError(UserError):
    """An id that was asked for is no entity of the release."""


class NothingNewError(UserError):
    """An update has no changes to take. A run says so, and succeeds."""


class DamageError(Exception):
    """Finished work has been lost or changed. The build catches this, and adds the command that redoes the work."""

    def __init__(self, what: str, scope: str = "") -> None:
        super().__init__(what)
        self.scope = scope  # as `wikidata-parquet redo` takes it; empty for the whole build

    @classmethod
    def of(cls, file: object, scope: str = "") -> "DamageError":
        return cls(f"{file} is missing or damaged", scope)


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the known name closest to a mistyped one, or an empty string."""
    matches = get_close_matches(name.lower(), list(known), n=1)
    return f" Did you mean {matches[0]}?" if matches else ""


def first_ten(names: Sequence[str]) -> str:
    """Lists names for a message, and only counts those after the tenth."""
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def printable(text: object) -> str:
    """Shows control characters other than line breaks and tabs as escapes, because a terminal would obey them."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", str(text))
