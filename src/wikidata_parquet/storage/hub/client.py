"""The Hub's client, set up once for every use of it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from urllib.parse import quote

import httpx2
from huggingface_hub import HfApi, get_session, set_client_factory
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]
from huggingface_hub.utils._http import default_client_factory

from wikidata_parquet.network import TIMEOUT

# With its own defaults, Xet takes over 2 GB of memory for an upload. A user's environment overrides these.
_XET_LIMITS = {"HF_XET_DATA_MAX_CONCURRENT_FILE_INGESTION": "1", "HF_XET_FIXED_UPLOAD_CONCURRENCY": "2"}


@cache
def hub_api() -> HfApi:
    for name, value in _XET_LIMITS.items():
        os.environ.setdefault(name, value)
    set_client_factory(_client)
    return HfApi(library_name="wikidata-parquet")


def _client() -> httpx2.Client:
    """Many of the client's calls ask for no timeout at all, which only a hook can override."""

    def limit(request: httpx2.Request) -> None:
        request.extensions["timeout"] = TIMEOUT.as_dict()

    client = default_client_factory()
    client.event_hooks["request"].append(limit)
    return client


@contextmanager
def xet_errors(repo_id: str, branch: str) -> Iterator[None]:
    """Translate the errors of a Xet upload, so that the retry policy can tell a refusal from a passing failure.

    Xet reports every HTTP failure as a ConnectionError, without the server's message.
    """
    try:
        yield
    except ConnectionError as error:
        if "/xet-write-token/" in str(error):  # Asking for the token again brings the Hub's own message.
            url = f"{hub_api().endpoint}/api/datasets/{repo_id}/xet-write-token/{quote(branch, safe='')}"
            hf_raise_for_status(get_session().get(url, headers=build_hf_headers()))
            raise
        refusal = re.search(r"HTTP status client error \((\d+) (.*?)\)", str(error))
        if not refusal or refusal[1] == "401":  # Xet's token has expired, and the next try gets a new one.
            raise
        response = httpx2.Response(int(refusal[1]), text=f"{refusal[2]}, from the Hub's Xet storage")
        request = httpx2.Request("POST", hub_api().endpoint)
        raise httpx2.HTTPStatusError(response.text, request=request, response=response) from error
    except RuntimeError as error:
        if str(error).startswith("Internal error"):  # The server has accepted the list of files, and then failed.
            raise ConnectionError(str(error)) from error
        raise
