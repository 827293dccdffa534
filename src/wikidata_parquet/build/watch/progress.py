"""Progress during a run: a bar on a terminal, and a plain line now and then in a log."""

import logging
import shutil
import sys
import threading
import time
from contextlib import suppress

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.watch.status import Watcher
from wikidata_parquet.errors import DamageError

_BAR_WIDTH = 16
_CLEAR_LINE = "\r\x1b[K"
_TERMINAL_SECONDS, _LOG_SECONDS = 1, 30


class Progress:
    def __init__(self, build: Build, logger: logging.Logger) -> None:
        self._watcher, self._logger = Watcher(build), logger
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._keep_showing, daemon=True)
        self._screens: list[logging.Handler] = []

    def start(self) -> None:
        """On a terminal the bar takes the place of Snakemake's lines about each job. Its log file still gets them."""
        if sys.stderr.isatty() and not self._logger.isEnabledFor(logging.DEBUG):
            self._screens = [handler for handler in self._logger.handlers if handler.name == "DefaultStreamHandler"]
        for handler in self._screens:
            handler.addFilter(self._make_way)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        for handler in self._screens:
            handler.removeFilter(self._make_way)
            sys.stderr.write(_CLEAR_LINE)

    def _make_way(self, record: logging.LogRecord) -> bool:
        """Lets warnings and errors through, on a clean line. Snakemake logs what it does on Ctrl-C as mere news."""
        if passes := record.levelno >= logging.WARNING or "currently running jobs" in record.getMessage():
            sys.stderr.write(_CLEAR_LINE)
        return passes

    def _keep_showing(self) -> None:
        least = pause = float(_TERMINAL_SECONDS if self._screens else _LOG_SECONDS)
        while not self._stopped.wait(pause):
            started = time.thread_time()
            with suppress(DamageError):  # the job that needs the damaged file will say so
                self._show()
            pause = max(least, 50 * (time.thread_time() - started))  # so that it never takes over 2% of a core

    def _show(self) -> None:
        status = self._watcher.status()
        if not self._screens:
            self._logger.info(f"Progress: {status.fraction:.0%} | {status.line()}")
            return
        filled = round(status.fraction * _BAR_WIDTH)
        line = f"{status.fraction:4.0%} [{'#' * filled:-<{_BAR_WIDTH}}] {status.line()}"
        sys.stderr.write(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1])
        sys.stderr.flush()
