"""Frees the Hub storage of removed releases.

A file counts as storage while any history holds it, and that of `main` holds every release that was once the newest.
So `main` is squashed into one commit. The Hub does not say whether a squash spares files that only a tag refers to, so
each other release first gets a branch, `keep-{release}`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from huggingface_hub import GitCommitInfo

from wikidata_parquet.storage.hub.branch import build_branch_name
from wikidata_parquet.storage.hub.pinned import PinnedRepo
from wikidata_parquet.storage.repo import manifest_if_ours

_PROMOTION = re.compile(r"Release (\S+)( \(build \w+\))?")


def remove_tag(repo: PinnedRepo, release: str) -> None:
    if repo.hub.head(_keep_branch(release)) == repo.commit:
        repo.hub.delete_branch(_keep_branch(release))
    repo.hub.delete_tag(release)


def squash_mains(mains: Sequence[PinnedRepo], releases: Collection[str], has_removed: bool, yes: bool) -> list[str]:
    """Squash `main` where that is safe, if `yes` is set. `releases` are our tags. Returns notes for the user."""
    by_obstacle = defaultdict(list)
    for main in mains:
        history = main.hub.history(main.commit)
        promoted = {found[1] for commit in history if (found := _PROMOTION.fullmatch(commit.title))}
        # The second test finds what an earlier run had to leave undone.
        if promoted and (has_removed or not promoted <= set(releases)):
            tags = {tag: main.hub.head(tag) or tag for tag in main.hub.tags()}
            obstacle = _obstacle(main, history, tags, releases)
            if yes and not obstacle:
                obstacle = _squash(main, history[0].title, tags)
            by_obstacle[obstacle].append(main.hub.id)
    squashed = by_obstacle.pop("", [])
    notes = [f"Storage cannot be freed in {', '.join(repos)}, because {why}." for why, repos in by_obstacle.items()]
    if squashed:
        notes.append(
            f"The history of `main` {'has been' if yes else 'would be'} squashed in {len(squashed)} of the repos, so "
            "that removed releases stop counting as storage. The Hub can take 36 hours to show that."
        )
    if has_removed:
        notes.append("The Hub does not promise to free the files of a release that was never the newest.")
    return notes


def _obstacle(
    main: PinnedRepo, history: Sequence[GitCommitInfo], tags: Mapping[str, str], releases: Collection[str]
) -> str:
    """Say why `main` must not be squashed. Returns an empty string if it may."""
    if not all(_PROMOTION.fullmatch(commit.title) for commit in history[:-1]):
        return "`main` has commits that wikidata-parquet did not make, which a squash would erase"
    if any(branch.startswith(build_branch_name("")) for branch in main.hub.branches()):
        return "a build is unfinished there; run `prune` again after it"
    on_main = {commit.commit_id for commit in history}
    if any(tag not in releases or commit in on_main for tag, commit in tags.items()):
        return "a tag is no release, or points into the history of `main`, and a squash could break it"
    return ""


def _squash(main: PinnedRepo, title: str, tags: Mapping[str, str]) -> str:
    """Give a branch to each release that is not whole on `main`, and squash. Returns what got in the way, if any."""
    hub, manifest = main.hub, manifest_if_ours(main)
    for tag, commit in tags.items():
        if not manifest or tag != manifest.release or main.damaged(manifest.files):
            hub.create_branch(_keep_branch(tag), commit)
            if hub.head(_keep_branch(tag)) != commit:
                return f"the branch {_keep_branch(tag)} is in use for something else"
    if hub.head("main") != main.commit:
        return "`main` has just changed; run `prune` again"
    hub.squash("main", title)
    return ""


def _keep_branch(release: str) -> str:
    return f"keep-{release}"
