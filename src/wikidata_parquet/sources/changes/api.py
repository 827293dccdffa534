"""Asks Wikidata's API for what the daily files lack: deletions, restorations and unreadable text."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx2

from wikidata_parquet.errors import UserError
from wikidata_parquet.network import FEW_TRIES, MANY_TRIES, PassingError, with_retries
from wikidata_parquet.sources.remote.client import is_wikimedia, open_client
from wikidata_parquet.sources.source import Access
from wikidata_parquet.url_secrets import with_secrets

Json = dict[str, Any]

_IDS_AT_ONCE = 50
# An error in an answer may pass, or not. These tries take about a minute.
_TRIES_AFTER_ERROR = 7
# Wikimedia allows one request at a time, and 200 in a minute.
_PAUSE_SECONDS = 0.3
_ADVICE = "An update cannot be exact without the API. Check `api_url`, and run again when it answers."


class Api:
    def __init__(self, access: Access) -> None:
        self._access, self._url = access, access.settings.api_url

    def check(self) -> None:
        """Raises UserError soon if the API does not answer."""
        self._ask("query", FEW_TRIES, action="query", list="logevents", letype="delete", lelimit="1")

    def deletion_log(self, namespace: int, start: str) -> Iterator[Json]:
        """Yields the entries from a time on, oldest first."""
        query = {"action": "query", "list": "logevents", "letype": "delete", "lenamespace": str(namespace)}
        query |= {"ledir": "newer", "lestart": start, "lelimit": "max"}
        answer: Json = {"continue": {}}
        while "continue" in answer:
            answer = self._ask("query", MANY_TRIES, **query, **answer["continue"])
            yield from answer["query"]["logevents"]

    def entities(self, ids: Sequence[str]) -> Iterator[tuple[str, Json]]:
        """Yields each id with what the API has for it today: an entity, a redirect's target, or a mark `missing`."""
        waiting = deque(ids)
        while waiting:
            some = [waiting.popleft() for _ in range(min(len(waiting), _IDS_AT_ONCE))]
            found = self._ask("entities", MANY_TRIES, action="wbgetentities", ids="|".join(some))["entities"]
            # What does not fit an answer of 12 MB is left out, with only a warning.
            left_out = [id_ for id_ in some if id_ not in found]
            if left_out == some:
                raise UserError(f"{self._url} leaves {some[0]} out of its answer. {_ADVICE}")
            waiting.extendleft(reversed(left_out))
            yield from ((id_, found[id_]) for id_ in some if id_ in found)

    def _ask(self, expected: str, tries: int, **query: str) -> Json:
        """Returns an answer that has the field `expected`. The API sends its errors with the status 200."""
        url, what = (
            httpx2.URL(with_secrets(self._url)).copy_merge_params(query | {"format": "json"}),
            f"ask {self._url}",
        )

        def ask() -> Json:
            answer = with_retries(what, lambda: client.get(url).raise_for_status().json(), tries)
            if is_wikimedia(urlsplit(self._url).hostname or ""):
                time.sleep(_PAUSE_SECONDS)
            if not isinstance(answer, dict) or not answer.get(expected):
                raise PassingError(f"it answers {answer!r:.300}")
            return answer

        with open_client(self._access.settings.contact) as client, self._access.lock("api.lock"):
            try:
                return with_retries(what, ask, min(tries, _TRIES_AFTER_ERROR))
            except UserError as error:
                raise UserError(f"{error} {_ADVICE}") from error
