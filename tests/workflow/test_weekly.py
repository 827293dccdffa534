"""The script of docs/weekly.md, as cron would run it."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from support.builds import ROOT
from support.dump_server import serve_dumps
from support.dumps import LANGUAGES, dump_text, item, term
from wikidata_parquet import open_release, releases


def test_four_weeks_need_no_person_and_leave_the_two_newest(tmp_path, hub, server, monkeypatch):
    (script,) = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/weekly.md").read_text(), re.DOTALL)
    (tmp_path / "weekly.sh").write_text(script)
    (tmp_path / "weekly.yaml").write_text("tables: labels\nsets: main\n")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    hub.configure(timeout_operations=5)

    def new_dump(date, entities=20):
        labels = {code: term(code, date) for code in LANGUAGES}
        text = dump_text([item(f"Q{number + 1}", labels=labels) for number in range(entities)])
        (tmp_path / f"{date}.json").write_bytes(text)
        for one in (server, mirror):
            one.add(date, f"wikidata-{date}-all.json.gz", text)

    def run_script(is_killed=False):
        command = ["bash", tmp_path / "weekly.sh", "hf://tester", server.url, mirror.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True) as run:
            output = ""
            for line in run.stdout:
                output += line.decode()
                if is_killed and list(tmp_path.glob("work/20260914/markers/plan_chunks*")):
                    os.killpg(run.pid, signal.SIGKILL)
                    break
        return run.returncode, output

    def succeeds(newest):
        status, output = run_script()
        assert status == 0, output
        assert open_release("hf://tester").name == newest
        return output

    with serve_dumps() as mirror:
        new_dump("20260907")
        succeeds("20260907")
        assert hub.stats()["statuses"]["504"]

        new_dump("20260914")
        assert run_script(is_killed=True)[0] == -signal.SIGKILL
        assert not mirror.requests
        server.files.clear()
        succeeds("20260914")
        assert mirror.bytes_served

        for date in ("20260921", "20260928"):
            new_dump(date)
            succeeds(date)
        assert "nothing new" in succeeds("20260928")
        assert [info.release for info in releases("hf://tester")] == ["20260921", "20260928"]

        new_dump("20261005", entities=10)
        status, output = run_script()
        assert (status, "less than 95%" in output) == (1, True)
    for location, date in (("hf://tester", "20260928"), ("hf://tester@20260921", "20260921")):
        assert not list(open_release(location).differences(tmp_path / f"{date}.json"))
