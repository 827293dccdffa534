"""A line now and then for work that takes long. The commands show the log on standard error."""

import logging
from time import monotonic

log = logging.getLogger("wikidata_parquet.reader")

EVERY_SECONDS = 3.0


class Progress:
    def __init__(self, doing: str, total: int) -> None:
        self._doing, self._total = doing, total
        self._done = 0
        self._shown = monotonic()

    def advance(self, amount: int) -> None:
        self._done += amount
        if monotonic() - self._shown >= EVERY_SECONDS:
            self._shown = monotonic()
            log.info("%s: %.0f%%", self._doing, min(100, 100 * self._done / max(self._total, 1)))
