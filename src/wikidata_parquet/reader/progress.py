"""The reader's log, and its progress bars. The commands show both on standard error."""

import io
import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("wikidata_parquet.reader")

DELAY_SECONDS = 3.0


class _LogLines(io.StringIO):
    """Takes a bar's output where that is no terminal, and makes a plain line of each state."""

    def write(self, text: str) -> int:
        if text.strip():
            log.info("%s", text.strip())
        return len(text)


def progress(doing: str, total: int | None, unit: str, items: Iterable[Any] | None = None) -> "tqdm[Any]":
    """Returns a bar that appears only if the work takes long, and only if the log shows messages of level INFO."""
    is_quiet = not log.isEnabledFor(logging.INFO)
    style: dict[str, Any] = {"delay": DELAY_SECONDS, "mininterval": DELAY_SECONDS}
    if not sys.stderr.isatty():
        line = "{desc}: {n_fmt} of {total_fmt}{unit}" if total else "{desc}: {n_fmt}{unit}"
        style |= {"file": _LogLines(), "position": 0, "bar_format": line, "mininterval": 10 * DELAY_SECONDS}
        style["maxinterval"] = style["mininterval"]
    return tqdm(items, doing, total, leave=False, unit=f" {unit}", unit_scale=True, disable=is_quiet, **style)
