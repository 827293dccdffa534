"""How a finished build branch becomes a tag and, unless a better release is there, `main`."""

from collections.abc import Sequence
from functools import cached_property

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationCopy, CommitOperationDelete

from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.files import Sealed
from wikidata_parquet.manifest import CARD, MANIFEST, Edition, read_edition
from wikidata_parquet.newest import displaces, is_complete
from wikidata_parquet.stores.hub_repo import HubRepo, is_copy, listed_hash
from wikidata_parquet.stores.store import Local, Receipt

_SWITCHES = 4


class Promotion:
    """Of one repo. It can be taken up again at any point."""

    def __init__(
        self, repo: HubRepo, branch: str, edition: Edition, expected: Sequence[Receipt], papers: Local
    ) -> None:
        self._repo, self._branch, self._edition = repo, branch, edition
        self._expected, self._papers = expected, papers
        self._title = f"Release {edition.release} (build {edition.build})"
        self._tagged = repo.head(edition.release)

    def check(self) -> None:
        """Done for all repos before any is changed."""
        if self._tagged and self._differences(self._tagged) != ([], []):
            raise UserError(f"{self._repo.id} has been tagged {self._edition.release} by something else meanwhile.")
        lacking = [] if self._tagged else self._differences(self._branch)[0]
        if wrong := [file for file in lacking if file not in self._papers]:
            raise DamageError(f"{wrong[0].path} is missing or damaged on {self._branch} of {self._repo.id}")

    def may_displace(self) -> bool:
        held = self._repo.listing(self._former_main)
        if MANIFEST in held:
            newest = read_edition(self._repo.read(self._former_main, MANIFEST), f"{self._repo.id}/{MANIFEST}")
            if newest is not None:
                return displaces(self._edition, newest)
        is_empty = not held.keys() - {CARD}
        return displaces(self._edition, None) and (is_empty or is_complete(self._edition))

    def finish(self, displace: bool) -> None:
        if not self._tagged:
            if displace:
                self._tag_former_main()
            self._repo.create_tag(self._edition.release, self._switch("main" if displace else self._branch))
            self._tagged = self._repo.head(self._edition.release)
            self.check()
        self._repo.delete_branch(self._branch)

    @cached_property
    def _former_main(self) -> str:
        return next(commit.commit_id for commit in self._repo.history() if commit.title != self._title)

    def _tag_former_main(self) -> None:
        is_tagged = any(self._repo.head(tag) == self._former_main for tag in reversed(self._repo.tags()))
        if not is_tagged and self._repo.listing(self._former_main):
            self._repo.create_tag(f"before-{self._edition.release}", self._former_main)

    def _switch(self, branch: str) -> str:
        """Bring a branch to hold exactly the release, and return the commit at which it was seen to."""
        source = self._repo.head(self._branch)

        def outstanding() -> list[CommitOperation]:
            wrong, stale = self._differences(branch)
            return [
                *(CommitOperationCopy(file.path, file.path, source) for file in wrong if file not in self._papers),
                *(CommitOperationDelete(path, is_folder=False) for path in stale),
                *(CommitOperationAdd(file.path, self._papers[file]) for file in wrong if file in self._papers),
            ]

        for _ in range(_SWITCHES):
            self._repo.commit(branch, self._title, outstanding)
            if (commit := self._repo.head(branch)) and self._differences(commit) == ([], []):
                return commit
        raise UserError(f"{branch} of {self._repo.id} still differs from the build after {_SWITCHES} tries. Resume.")

    def _differences(self, revision: str) -> tuple[list[Sealed], list[str]]:
        """The files of the release that a revision lacks, and the paths that it has beside them."""
        listed = self._repo.listing(revision)
        wrong: list[Sealed] = []
        for part in self._expected:
            found = listed.pop(part.path, None)
            if not found or (found.size, listed_hash(found)) != (part.bytes, part.listed):
                wrong.append(part)
        for paper, local in self._papers.items():
            if not (found := listed.pop(paper.path, None)) or not is_copy(found, paper, local):
                wrong.append(paper)
        return wrong, list(listed)
