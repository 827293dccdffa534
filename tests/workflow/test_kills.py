"""The kill matrix: one build for each victim, struck once at every point of every rule, and resumed each time."""

import os
import signal
from contextlib import suppress

import pytest

from support.builds import FAULTS, ROOT, build, contents, snakemake, start_snakemake

RULES = {script.stem for script in (ROOT / "scripts").glob("*.py")}


def run_to_the_end(folder, victim, rules=RULES, **config):
    """Returns the points at which it was struck."""
    (log := folder / "kills").mkdir()
    env = FAULTS | {"KILL": victim, "KILL_LOG": str(log), "KILL_RULES": " ".join(rules)}
    # Where only jobs are killed, Snakemake itself starts most of them again, which saves forty of its starts.
    runs, retries = [], ["--retries", "2"] if victim == "job" else []
    try:
        while True:
            struck = len(list(log.iterdir()))
            with start_snakemake(folder, *retries, env=env, **config) as run:
                runs.append(run)
            if len(list(log.iterdir())) == struck:
                assert run.returncode == 0, (folder / "snakemake.log").read_text()
                return {tuple(path.name.split(".")) for path in log.iterdir()}
    finally:
        for run in runs:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


@pytest.fixture
def config(small):
    return small | {"tables": "claims,labels,claims_labels", "chunk_mb": 2 * small["chunk_mb"], "group_min_gb": 4e-5}


@pytest.mark.parametrize("victim", ["job", "snakemake", "both"])
def test_a_kill_at_any_point_changes_no_row(tmp_path, server, config, victim):
    url = server.add("dumps", config["source"].name, config["source"].read_bytes())
    struck = run_to_the_end(tmp_path, victim, **config | {"source": url})
    assert struck >= {(rule, point) for rule in RULES for point in ("before-marker", "after-marker")}
    if victim != "snakemake":
        assert struck >= {
            (rule, "mid-write") for rule in ("process", "partition", "merge", "upload", "sort", "publish")
        }
        assert struck >= {(rule, "mid-delete") for rule in ("merge", "cleanup", "publish", "promote")}
    assert contents(tmp_path / "published/small") == contents(build(tmp_path / "undisturbed", **config))
    assert "Report created" in snakemake(tmp_path, "--report", tmp_path / "report.html", **config | {"source": url})


def test_ctrl_c_changes_no_row(tmp_path, config):
    assert len(run_to_the_end(tmp_path, "interrupt", ["merge", "sort"], **config)) >= 5
    assert contents(tmp_path / "published/small") == contents(build(tmp_path / "undisturbed", **config))


def test_a_kill_during_upload_or_promotion_changes_no_row_on_the_hub(tmp_path, hub, config):
    config |= {"sets": "main", "tables": "labels,aliases"}
    victims, commits = [], hub.server.hub.take_fault

    def kill_as_commits_land(actions, route, path):
        """The request is served all the same, but nobody hears the answer."""
        if (route, path) not in victims and route in ("commit", "create_tag") and "aliases" in path and run:
            victims.append((route, path))
            os.killpg(run.pid, signal.SIGKILL)
        return commits(actions, route, path)

    run = None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hub.server.hub, "take_fault", kill_as_commits_land)
        while run is None or run.returncode == -signal.SIGKILL:
            with start_snakemake(tmp_path, destination="hf://tester", **config) as run:
                pass
    assert len(victims) == 4  # the draft branch, the build branch, the tag and `main`
    assert "in hf://tester/wikidata@small" in (tmp_path / "snakemake.log").read_text()
    assert contents(hub.download(tmp_path, "small")) == contents(build(tmp_path / "undisturbed", **config))
    assert not any(b"hf_dummy" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
