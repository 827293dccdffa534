import fcntl
import io
import os
import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from socketserver import StreamRequestHandler
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from support.dump_server import serve_dumps
from support.dumps import random_entities, write_dump
from support.hub import CLIENT_ENVIRONMENT, serve_hub

HUB = pytest.StashKey()


def pytest_configure(config):
    """The Hub's client reads its endpoint when it is imported, so the stand-in starts before any test is collected."""
    StreamRequestHandler.disable_nagle_algorithm = True  # or each answer of a loopback server waits 40 ms
    stack = ExitStack()
    config.add_cleanup(stack.close)
    root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    config.stash[HUB] = stack.enter_context(serve_hub(root / "hub"))
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGINGFACE_"))]:
        del os.environ[name]
    os.environ.update(CLIENT_ENVIRONMENT, HF_ENDPOINT=config.stash[HUB].url, HF_HOME=str(root / "home"))


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """No test cuts the power. A real Snakemake's jobs still sync their files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture
def hub(pytestconfig):
    """An empty Hub on loopback, which the client of this process and of its children talks to."""
    loopback = pytestconfig.stash[HUB]
    loopback.reset()
    yield loopback
    assert not loopback.stats()["unknown"]


@pytest.fixture
def server():
    with serve_dumps() as dumps:
        yield dumps


@pytest.fixture
def waits(monkeypatch):
    """The seconds that retries ask to sleep, and do not."""
    asked = []
    monkeypatch.setattr("wikidata_parquet.network.sleep", asked.append)
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=lambda seconds: None))
    return asked


@pytest.fixture(scope="session")
def real_release(tmp_path_factory, worker_id):
    """Returns the release of a real dump, which the real Snakemake builds once for all workers. Tests only read it."""
    from support.builds import SHARED, snakemake  # the Hub's endpoint must be set first

    own = tmp_path_factory.getbasetemp()
    root = own if worker_id == "master" else own.parent

    def release_of(name):
        with (root / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (root / name / "published/latest").exists():
                snakemake(root / name, source=SHARED / name)
        return root / name / "published/latest"

    return release_of


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Settings under which a dump of 60 made-up entities takes several chunks, groups and waves."""
    entities = random_entities(random.Random(1), 60)
    dump = write_dump(tmp_path_factory.mktemp("small") / "small.json.gz", entities, unit_bytes=10_000)
    return {"source": dump, "chunk_mb": dump.stat().st_size / 3.9e6, "group_min_gb": 6e-5}


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch):
    from wikidata_parquet import cli  # not before the Hub's endpoint is set

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        return Done(cli.main(list(map(str, arguments))), *capsys.readouterr())

    return run
