import pytest


@pytest.fixture(autouse=True)
def _new_account(hub):
    # Pytest can load this file before the endpoint is set, and the Hub's client reads that when it is imported.
    from wikidata_parquet.storage.hub import account

    account.writable_account.cache_clear()


@pytest.fixture(params=["folder", "hub"])
def destination(request, tmp_path, hub, waits):
    """The folder's name needs quoting in a shell."""
    return "hf://tester" if request.param == "hub" else str(tmp_path / "it's [my] $data")
