"""Uploads by Xet, as the real Hub takes them, with the real client and a mock of the server."""

import pytest
from huggingface_hub import constants

from support.builds import JobError
from support.releases import publish
from support.xet import serve_xet
from wikidata_parquet import open_release

HUB = {"destination": "hf://tester"}


@pytest.fixture
def xet(hub, waits, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    with serve_xet(hub, tmp_path) as server:
        yield server


def assert_published(hub, tmp_path):
    assert not list(open_release("hf://tester").differences(tmp_path / "one.json.gz"))
    assert "lfs_batch" not in hub.stats()["routes"]


def test_a_release_is_published_by_xet(tmp_path, hub, xet):
    publish(tmp_path, "one", **HUB)
    assert xet.requests["xorbs"]
    assert_published(hub, tmp_path)


@pytest.mark.parametrize("kind", ["xorbs", "shards"])
def test_a_refusal_is_not_retried_and_the_build_resumes(tmp_path, hub, xet, waits, kind):
    xet.answers[kind] = [(403, {})]
    with pytest.raises(JobError, match=r"\(403 Forbidden, from the Hub's Xet storage\). Use a token"):
        publish(tmp_path, "one", **HUB)
    assert (xet.requests[kind], waits) == (1, [])
    publish(tmp_path, "one", **HUB)
    assert_published(hub, tmp_path)


def test_a_refused_token_is_told_in_the_words_of_the_hub(tmp_path, hub, xet, waits):
    hub.inject({"action": "status", "route": "xet_token", "status": 403, "count": 99})
    with pytest.raises(JobError, match=r"\(403 Injected failure\)"):
        publish(tmp_path, "one", **HUB)
    assert not waits


@pytest.mark.parametrize(
    ("kind", "answers"),
    [
        ("shards", [(200, {"type": "error", "message": "validation failed"})]),
        ("xorbs", [(401, {})]),
        ("xorbs", [(503, {})] * 6),  # Xet's client tries six times by itself.
    ],
)
def test_a_passing_failure_is_retried(tmp_path, hub, xet, waits, kind, answers):
    xet.answers[kind] = list(answers)
    publish(tmp_path, "one", **HUB)
    assert len(waits) == 1
    assert_published(hub, tmp_path)
