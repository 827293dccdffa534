"""Small releases, published in a folder or on the loopback Hub."""

import re
import shlex
from contextlib import chdir

from huggingface_hub import HfApi

from support.builds import ROOT, build, build_until
from support.dumps import item, term, write_dump
from wikidata_parquet import cli, files
from wikidata_parquet.build.state.records import Promoted
from wikidata_parquet.build.state.work import WORK, Job, Work


def publish(folder, release, entities=20, until=None, **config):
    """Build the labels of a dump that is named after the release. Returns why it is not the newest, if it is not."""
    folder.mkdir(exist_ok=True)
    dump = folder / f"{release}.json.gz"
    if not dump.exists():
        write_dump(dump, [item(f"Q{number + 1}", labels={"en": term("en", release)}) for number in range(entities)])
    config = {"source": dump, "tables": "labels", "sets": "main"} | config
    if until:
        return build_until(folder, until, **config)
    name = build(folder, **config).name
    return files.read_record(Work(folder / WORK / name).record(Job("promote")), Promoted).held_back


def run_promote_command(message):
    """Run the command that a message gives, from another folder."""
    with chdir(ROOT):
        assert cli.main(shlex.split(re.search(r"`wikidata-parquet (promote .*)`", message)[1])) == 0


def paths(repo, revision="main"):
    return set(HfApi().list_repo_files(f"tester/{repo}", repo_type="dataset", revision=revision)) - {".gitattributes"}


def refs(repo):
    found = HfApi().list_repo_refs(f"tester/{repo}", repo_type="dataset")
    return {ref.name for ref in found.branches}, {ref.name for ref in found.tags}


def add_users_file(repo, path, branch="main"):
    api, repo = HfApi(), f"tester/{repo}"
    api.create_repo(repo, repo_type="dataset", private=True, exist_ok=True)
    api.create_branch(repo, branch=branch, repo_type="dataset", exist_ok=True)
    api.upload_file(path_or_fileobj=b"mine", path_in_repo=path, repo_id=repo, repo_type="dataset", revision=branch)
