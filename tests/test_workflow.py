"""The real `snakemake`, from a dump to the rows of its release."""

import random

import pytest

from support.builds import build
from support.check_release import assert_faithful
from support.dumps import random_entities, write_dump


@pytest.mark.parametrize("seed", range(3))
def test_x(tmp_path, seed):
    dump = write_dump(tmp_path / "d.json.gz", random_entities(random.Random(seed), 300))
    assert_faithful(dump, build(tmp_path, source=dump, chunk_mb=0.02, group_min_gb=1e-4, part_mb=0.02))
