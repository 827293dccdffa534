"""The one retry policy, for the Hub and for dump servers, and downloads that resume."""

import io
import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from time import sleep, time
from typing import TypeVar

import httpx2
import tenacity

from wikidata_parquet.errors import UserError
from wikidata_parquet.url_secrets import without_secrets

T = TypeVar("T")

log = logging.getLogger(__name__)

# The Hub ends a request after 60 s.
TIMEOUT = httpx2.Timeout(90, connect=20)
# Few tries are for commands and the start of a run, when someone is waiting. Many are for unattended work.
FEW_TRIES, MANY_TRIES = 4, 14

# With few tries, a wait is sat out only if it is no longer than the Hub's window for its rate limits.
_LONGEST_QUICK_WAIT = 300

_TRANSIENT_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_BACKOFF = tenacity.wait_random_exponential(multiplier=1, min=0.5, max=180)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}


class RefusedError(UserError):
    """A server has refused a request, and trying again would not help."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class PassingError(Exception):
    """An answer with a good status reports a failure, which another try may not have."""


def with_retries(what: str, call: Callable[[], T], tries: int = FEW_TRIES) -> T:
    """Call until it works. A call that failed may have taken effect, so `call` must be safe to repeat."""

    def announce(state: tenacity.RetryCallState) -> None:
        seconds = state.upcoming_sleep
        wait = f"{seconds:.0f} s" if seconds < 60 else f"{seconds / 60:.0f} min"
        failure = _failure(state)
        if tries <= FEW_TRIES and _asked_wait(_response(failure)) > _LONGEST_QUICK_WAIT:
            raise UserError(f"could not {what} ({_describe(failure)}). Try again in {wait}.") from failure
        log.warning("Could not %s (%s). Trying again in %s.", what, _describe(failure), wait)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        wait=lambda state: _asked_wait(_response(_failure(state))) + _BACKOFF(state),
        stop=tenacity.stop_after_attempt(tries),
        before_sleep=announce,
        sleep=sleep,
        reraise=True,
    )
    try:
        return retrying(call)
    except UserError:
        raise
    except Exception as error:
        if _is_transient(error):
            raise UserError(f"could not {what} in {tries} tries ({_describe(error)}). Try again later.") from error
        if (response := _response(error)) is not None:
            raise RefusedError(f"could not {what} ({_describe(error)}).", response.status_code) from error
        raise


def range_headers(span: range) -> dict[str, str]:
    return {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}


def download(
    client: httpx2.Client,
    url: str,
    target: Path,
    span: range,
    headers: Mapping[str, str],
    check: Callable[[httpx2.Response], None] = lambda response: None,
) -> None:
    """Download the bytes `span` of a URL to `target`, continuing a partial file. `check` sees each answer first."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("ab") as file:

        def fetch_rest() -> None:
            start = span.start + file.tell()
            wanted = range_headers(range(start, span.stop))
            with client.stream("GET", url, headers={**headers, **wanted}) as response:
                response.raise_for_status()
                check(response)
                if not response.headers.get("Content-Range", "bytes 0-").startswith(f"bytes {start}-"):
                    raise UserError(f"{without_secrets(url)} does not serve the byte ranges that it is asked for.")
                try:
                    for data in response.iter_raw():
                        file.write(data[: len(span) - file.tell()])
                except httpx2.TransportError:
                    if span.start + file.tell() == start:  # A try that brought some bytes does not count.
                        raise
                if span.start + file.tell() == start:
                    raise ConnectionError("the answer was empty")

        while file.tell() < len(span):
            with_retries(f"download {without_secrets(url)}", fetch_rest, MANY_TRIES)


class RemoteFile(io.RawIOBase):
    """The base of remote files that are read as if they were local. A subclass adds the reading."""

    def __init__(self, size: int) -> None:
        self._size, self._position = size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position


def _failure(state: tenacity.RetryCallState) -> BaseException:
    error = state.outcome and state.outcome.exception()
    assert error
    return error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and its causes, because the Hub's client wraps failures in errors of many kinds."""
    while error:
        yield error
        error = error.__cause__


def _response(error: BaseException) -> httpx2.Response | None:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response for response in responses if isinstance(response, httpx2.Response)), None)


def status_of(error: BaseException) -> int | None:
    """Return the HTTP status that caused an error, if one did."""
    response = _response(error)
    return None if response is None else response.status_code


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, UserError):
        return False
    if (response := _response(error)) is not None:
        return response.status_code in _TRANSIENT_STATUSES
    transient = (httpx2.TransportError, ConnectionError, TimeoutError, json.JSONDecodeError, PassingError)
    return any(isinstance(cause, transient) for cause in _causes(error))


def _message(response: httpx2.Response) -> str:
    return response.headers.get("X-Error-Message") or (response.text if hasattr(response, "_content") else "")


def _describe(error: BaseException) -> str:
    """Describe a failure without the client's own text, which can hold a signed URL."""
    if (response := _response(error)) is None:
        *_, cause = _causes(error)
        if isinstance(cause, PassingError):
            return str(cause)
        return f"{type(cause).__name__}: {without_secrets(str(cause))}"
    said = _message(response)
    return f"{response.status_code} {response.reason_phrase if not said or said.startswith('<') else said[:300]}"


def _asked_wait(response: httpx2.Response | None) -> float:
    """Return the seconds that a server asks to wait. For the quota of commits, only its message says so."""
    if response is None:
        return 0
    if spent := re.search(r";\s*r=0\s*;\s*t=(\d+)", response.headers.get("RateLimit", "")):
        return int(spent[1])
    after = response.headers.get("Retry-After", "")
    if after.isdecimal():
        return int(after)
    if moment := parsedate_tz(after):
        return max(0, mktime_tz(moment) - time())
    if response.status_code != 429:
        return 0
    if told := re.search(r"\bin (?:about )?(\d+) (second|minute|hour|day)", _message(response)):
        return int(told[1]) * _SECONDS[told[2]]
    return 600 if "RateLimit" in response.headers else 0
