"""The reader's log, and its progress bars. The commands show both on standard error."""

import logging
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("wikidata_parquet.reader")

DELAY_SECONDS = 3.0


def progress(doing: str, total: int | None, unit: str, items: Iterable[Any] | None = None) -> "tqdm[Any]":
    """Returns a bar that appears only if the work takes long, and only if the log shows messages of level INFO."""
    is_quiet = not log.isEnabledFor(logging.INFO)
    timing: dict[str, Any] = {"delay": DELAY_SECONDS, "mininterval": DELAY_SECONDS}
    return tqdm(items, doing, total, leave=False, unit=f" {unit}", unit_scale=True, disable=is_quiet, **timing)
