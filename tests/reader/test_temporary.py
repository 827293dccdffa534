"""A temporary folder without room, made by a limit on the size of files."""

import subprocess
import sys

import pytest

from reader.uploads import upload

SCRIPT = """
import resource, sys
from wikidata_parquet import cli
from wikidata_parquet.cli import output
from wikidata_parquet.reader.questions import candidates
output._SPOOL_BYTES = candidates.DESCRIBED_IDS = 1
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
sys.exit(cli.main())
"""


def without_room(*arguments):
    return subprocess.run([sys.executable, "-B", "-c", SCRIPT, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("case", ["get", "find", "verify with a dump", "verify on the Hub"])
def test_a_full_temporary_folder_is_explained(request, folder, dump, case):
    if case == "verify on the Hub":
        arguments = ["verify", f"hf://{request.getfixturevalue('hub').owner}"]
        upload(folder, "v1", only="wikidata-claims")
    elif case == "verify with a dump":
        arguments = ["verify", folder, "--source", dump]
    else:
        arguments = [case, folder, "Q64", "Q42"]
    done = without_room(*arguments)
    assert done.returncode == 1
    assert "Set TMPDIR" in done.stderr
    assert "Traceback" not in done.stderr


def test_ids_in_order_need_no_temporary_folder(folder):
    done = without_room("get", folder, "Q42", "Q64")
    assert (done.returncode, done.stdout.count("\n")) == (0, 2)
