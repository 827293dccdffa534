"""The Hub's client, set up once for every use of it."""

from functools import cache

import httpx2
from huggingface_hub import HfApi, set_client_factory
from huggingface_hub.utils._http import default_client_factory

from wikidata_parquet.network import TIMEOUT


@cache
def hub_api() -> HfApi:
    set_client_factory(_client)
    return HfApi(library_name="wikidata-parquet")


def _client() -> httpx2.Client:
    """Many of the client's calls ask for no timeout at all, which only a hook can override."""

    def limit(request: httpx2.Request) -> None:
        request.extensions["timeout"] = TIMEOUT.as_dict()

    client = default_client_factory()
    client.event_hooks["request"].append(limit)
    return client
