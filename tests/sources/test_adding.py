"""The manual's "Adding a source" is followed to the letter, in a copy of the package."""

import os
import re
import shutil
import subprocess
import sys

from support.builds import ROOT

TRIAL = """
import json, random, sys, zipfile
from pathlib import Path

import pytest

from support.builds import build, build_until
from support.check_release import assert_faithful
from support.dumps import random_entities, write_dump
from wikidata_parquet import UserError
from wikidata_parquet.build.state.work import Job

folder, entities = Path(sys.argv[1]), random_entities(random.Random(0), 30)


def archive(name, entities):
    with zipfile.ZipFile(folder / name, "w") as out:
        for start in range(3):
            out.writestr(f"{start}.ndjson", "".join(json.dumps(one) + "\\n" for one in entities[start::3]))
    return folder / name


first = archive("first.zip", entities)
build_until(folder, Job("process", 0), source=first, release="zipped")
build_until(folder, Job("process", 1), source=first, release="zipped")
with pytest.raises(UserError, match="is not what it was"):
    build(folder, source=archive("other.zip", entities[1:]), release="zipped")
jobs = []
release = build(folder, jobs.append, source=first.rename(folder / "moved.zip"), release="zipped")
assert [job.number for job in jobs if job.rule == "process"] == [2]
assert_faithful(write_dump(folder / "expected.json", entities), release)
"""


def test_a_source_that_is_added_by_the_manual_builds_resumes_and_moves(tmp_path):
    section = (ROOT / "docs/design.md").read_text().partition("## Adding a source")[2]
    path, code = re.search(r"(?s)saved as\s`(.*?)`.*?```python\n(.*?)```", section).groups()
    package = shutil.copytree(ROOT / "src/wikidata_parquet", tmp_path / "src/wikidata_parquet")
    (package / path).write_text(code)
    finding = package / "sources/finding.py"
    added = "\nfrom wikidata_parquet.sources.zip_archive import ZipArchive\nInput = ZipArchive | "
    finding.write_text(finding.read_text().replace("\nInput = ", added))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(package.parent), str(ROOT / "tests")])}
    done = subprocess.run([sys.executable, "-c", TRIAL, tmp_path], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
