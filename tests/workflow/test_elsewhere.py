"""The workflow outside its checkout: from a wheel, as a module, and on a cluster."""

import os
import subprocess
import sys
import zipfile

import pytest

from support.builds import ROOT, build, contents, snakemake
from support.check_release import assert_faithful


@pytest.fixture
def config(small):
    return small | {"tables": "labels,claims_labels", "chunk_mb": 2 * small["chunk_mb"], "group_min_gb": 1e-9}


def test_a_wheel_builds_a_release_in_the_current_folder(tmp_path, config):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    main = "import sys; from wikidata_parquet.cli import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", main, "run", "-c2", "--config", *(f"{key}={value}" for key, value in config.items())],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert f"{tmp_path}/site/wikidata_parquet/workflow/profiles/default" in done.stderr
    assert contents(tmp_path / "published/small") == contents(build(tmp_path / "checkout", **config))


def test_another_workflow_can_use_it_as_a_module(tmp_path, config):
    recipe = (ROOT / "docs/installation.md").read_text().partition("```python\n")[2].partition("```")[0]
    (tmp_path / "Snakefile").write_text(recipe)
    settings = {"wikidata": {key: str(value) for key, value in config.items()}}
    (tmp_path / "config.yaml").write_text(repr(settings))
    snakemake(tmp_path, "--snakefile", tmp_path / "Snakefile")
    assert "wikidata-labels" in (tmp_path / "repos.txt").read_text()
    assert contents(tmp_path / "published/small") == contents(build(tmp_path / "checkout", **config))


def test_a_cluster_builds_the_same_release_from_a_source_in_the_launch_folder(tmp_path, small, monkeypatch):
    monkeypatch.chdir(small["source"].parent)
    (tmp_path / "submit.sh").write_text('cd /; bash "$1" > /dev/null 2>&1 &\necho $!\n')
    submit = f"bash {tmp_path}/submit.sh"
    cluster = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", submit, "--jobs", "2"]
    log = snakemake(
        tmp_path,
        *cluster,
        "--seconds-between-status-checks",
        "1",
        **small | {"group_min_gb": 1e-9, "group_target_count": 3, "source": small["source"].name},
    )
    assert log.count("Submitted job") >= 4 + 2 + 1  # chunks, groups and a task
    assert_faithful(small["source"], tmp_path / "published/small")
