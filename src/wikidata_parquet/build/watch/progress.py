"""Progress during a run: a bar on a terminal, and a plain line now and then in a log."""

import logging
import shutil
import sys
import threading
import time
from contextlib import suppress

from tqdm import tqdm

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.watch.status import Watcher
from wikidata_parquet.errors import DamageError

_BAR = "{percentage:3.0f}% |{bar:16}| {desc}"
_CLEAR_LINE = "\r\x1b[K"
_TERMINAL_SECONDS, _LOG_SECONDS = 1, 30


def hide_job_list(logger: logging.Logger) -> None:
    """Keeps a dry-run's ten lines about each job off a terminal. Its table of job counts and the summary remain."""
    if sys.stdout.isatty():
        for handler in _screen_handlers(logger):
            handler.addFilter(lambda record: str(getattr(record, "event", "")) != "job_info")


def _screen_handlers(logger: logging.Logger) -> list[logging.Handler]:
    """Returns the handlers by which Snakemake prints, or none under --verbose, which must show everything."""
    if logger.isEnabledFor(logging.DEBUG):
        return []
    return [handler for handler in logger.handlers if handler.name == "DefaultStreamHandler"]


class Progress:
    def __init__(self, build: Build, logger: logging.Logger) -> None:
        self._watcher, self._logger = Watcher(build), logger
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._keep_showing, daemon=True)
        self._screens: list[logging.Handler] = []

    def start(self) -> None:
        """On a terminal the bar takes the place of Snakemake's lines about each job. Its log file still gets them."""
        if sys.stderr.isatty():
            self._screens = _screen_handlers(self._logger)
        for handler in self._screens:
            handler.addFilter(self._is_worth_showing)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        for handler in self._screens:
            handler.removeFilter(self._is_worth_showing)
            sys.stderr.write(_CLEAR_LINE)

    def _is_worth_showing(self, record: logging.LogRecord) -> bool:
        """Lets warnings and errors through, on a clean line. What Snakemake says on Ctrl-C has a lower level."""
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
        width = shutil.get_terminal_size().columns - 1
        bar = tqdm.format_meter(status.fraction, 1, 0, ncols=width, prefix=status.line(), ascii=True, bar_format=_BAR)
        sys.stderr.write(_CLEAR_LINE + bar)
        sys.stderr.flush()
