"""The script of docs/daily.md, as cron would run it. CRON_DAYS=20 runs it for twenty days and three dumps."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.builds import ROOT
from support.dumps import item, write_dump
from support.live_wiki import LiveWiki
from support.make_changes import write_sums
from support.wikimedia import serve
from wikidata_parquet import open_release, releases

DAYS = int(os.environ.get("CRON_DAYS", 2))


class Cron:
    def __init__(self, folder, destination, servers, settings=""):
        self.folder, self.destination, self.servers = folder, destination, servers
        (script,) = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/daily.md").read_text(), re.DOTALL)
        (folder / "daily.sh").write_text(script)
        (folder / "daily.yaml").write_text(f"api_url: {servers[-1].config['api_url']}\n{settings}")

    def run(self, killed_at=None):
        """Returns its exit status and output. `killed_at` is a glob of a file whose appearance kills it."""
        command = [
            "bash",
            self.folder / "daily.sh",
            self.destination,
            *(one.config["dumps_url"] for one in self.servers),
        ]
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=env, text=True, start_new_session=True, **pipes) as run:
            output = ""
            for line in run.stdout:
                output += line
                if killed_at and list(self.folder.glob(killed_at)):
                    os.killpg(run.pid, signal.SIGKILL)
                    break
        return run.returncode, output


@pytest.mark.parametrize("destination", ["published", "hf://tester"])
def test_days_and_dumps_need_no_person_and_lose_no_edit(tmp_path, hub, monkeypatch, destination):
    monkeypatch.chdir(tmp_path)
    wiki = LiveWiki(tmp_path / "wiki", seed=len(destination))
    (tmp_path / "gone").mkdir()
    with serve(tmp_path / "gone") as failing, serve(wiki.root) as mirror:
        cron = Cron(tmp_path, destination, [failing, mirror])
        for number in range(DAYS):
            wiki.pass_day()
            if number % min(7, DAYS - 1) == 0:
                wiki.publish_dump()
            if number == 1:
                assert cron.run(killed_at=f"work/{wiki.today}/markers/plan_chunks*")[0] == -signal.SIGKILL
            status, output = cron.run()
            assert status == 0, output
            is_on_hub = destination != "published"
            newest = hub.download(tmp_path / wiki.today, "main") if is_on_hub else tmp_path / "published/latest"
            wiki.truth(max(wiki.dumps), wiki.today).assert_is(newest, tmp_path)
            assert len(releases(destination)) == 2
    assert len(wiki.suppressed) == len(wiki.dumps) > 1
    assert not set(open_release(destination).scan("entities").collect()["id"]) & wiki.suppressed.keys()


def test_a_dump_that_is_held_back_fails_the_job_while_updates_go_on(tmp_path):
    wiki = LiveWiki(tmp_path / "wiki", seed=0)
    wiki.publish_dump()
    with serve(wiki.root) as server:
        cron = Cron(tmp_path, tmp_path / "published", [server], "tables: entities\nsets: main\n")
        assert cron.run()[0] == 0
        wiki.pass_day()
        folder = wiki.root / "wikidatawiki/entities" / wiki.today
        write_dump(folder / f"wikidata-{wiki.today}-all.json.gz", [item("Q1", lastrevid=1)])
        write_sums(folder, f"wikidata-{wiki.today}")
        status, output = cron.run()
    assert (status, "less than 95%" in output) == (1, True)
    assert open_release(tmp_path / "published").manifest("entities").last_day == wiki.today
