"""The branch on which one build stores its files in one repo.

Every commit of a build names the build in its title. The branch belongs to the build that made its last commit.
"""

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.manifest import CARD, MANIFEST, ManifestHeader
from wikidata_parquet.storage.hub.repo import HubRepo, signed

_PROVISIONAL_CARD = b"""---
license: cc0-1.0
viewer: false
---
# A build in progress

This branch holds unfinished work of wikidata-parquet. Finished releases are on `main` and under tags.
"""


def build_branch_name(release: str) -> str:
    return f"build-{release}"


class BuildBranch:
    def __init__(self, repo: HubRepo, header: ManifestHeader) -> None:
        self._repo, self._build = repo, header.build
        self.name = build_branch_name(header.release)
        self._draft = f"{self.name}-{header.build}"

    def exists(self) -> bool:
        """Return whether this build has the branch. Refuses a branch of that name that belongs to anyone else."""
        owner = self._repo.last_build(self.name)
        if owner is None or owner == self._build:
            return owner is not None
        if owner:
            raise UserError(
                f"the branch {self.name} of {self._repo.id} belongs to another build of this release. Name another "
                "`release`, or give that build up: run `wikidata-parquet redo build` in its folder, or delete its "
                f"{self.name} branches on the Hub."
            )
        raise UserError(
            f"the branch {self.name} of {self._repo.id} was not made by this build, so it will not be changed. "
            "Name another `release`, or delete that branch on the Hub if you do not need it."
        )

    def create(self) -> None:
        """Prepare the branch under a name of this build's own, so that it never exists without an owner."""

        def operations() -> list[CommitOperation]:
            inherited = self._repo.listing(self._draft).keys() - {CARD}
            deletions = [CommitOperationDelete(path, is_folder=False) for path in inherited]
            return [*deletions, CommitOperationAdd(CARD, _PROVISIONAL_CARD)]

        # It starts from the first commit, so that its history holds no file of another release.
        first_commit, title = self._repo.first_commit(), signed("Begin", self._build)
        self._repo.create_branch(self._draft, first_commit)
        self._repo.commit(self._draft, title, operations)
        if self._repo.look_up(first_commit, [MANIFEST]):  # After `prune`, even the first commit holds a release.
            self._repo.squash(self._draft, title)
        self._repo.create_branch(self.name, self._repo.head(self._draft) or self._draft)
        self._repo.delete_branch(self._draft)
        # Creating a branch that exists succeeds, and does not move it: another build may have come first.
        self.exists()

    def delete(self) -> None:
        """Delete the branch if it belongs to this build."""
        branches = self._repo.branches()
        if self._draft in branches:
            self._repo.delete_branch(self._draft)
        if self.name in branches and self._repo.last_build(self.name) == self._build:
            self._repo.delete_branch(self.name)

    def delete_if_unowned(self) -> None:
        if self._repo.last_build(self.name) == "":
            self._repo.delete_branch(self.name)
