"""How the build branch of one repo becomes the tag of a release."""

from collections.abc import Sequence

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete

from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.files import FileDigest
from wikidata_parquet.format.manifest import ManifestHeader
from wikidata_parquet.storage.hub.repo import HubRepo, is_copy, listed_hash, signed
from wikidata_parquet.storage.store import Local, Receipt

_TRIES = 4


def tagged_by_another(repo: HubRepo, release: str) -> UserError:
    return UserError(
        f"something else has tagged {repo.id} as {release} during this build, and a release is never overwritten. "
        "Delete that tag on the Hub and resume, or name another `release`."
    )


class Tagging:
    """Adds the manifest and card to the parts of one repo, and tags them. Safe to retry."""

    def __init__(
        self, repo: HubRepo, branch: str, header: ManifestHeader, parts: Sequence[Receipt], metadata_files: Local
    ) -> None:
        self._repo, self._branch, self._header = repo, branch, header
        self._parts, self._metadata_files = parts, metadata_files

    def is_done(self) -> bool:
        """Return whether the tag exists. Refuses a tag that holds anything but this build."""
        tagged = self._repo.head(self._header.release)
        if tagged and self._differences(tagged) != ([], []):
            raise tagged_by_another(self._repo, self._header.release)
        return bool(tagged)

    def check_parts(self) -> None:
        wrong, _ = self._differences(self._branch)
        if lost := [file for file in wrong if file not in self._metadata_files]:
            raise DamageError(f"{lost[0].path} is missing or damaged on {self._branch} of {self._repo.id}")

    def finish(self) -> None:
        title = signed(f"Release {self._header.release}", self._header.build)
        for _ in range(_TRIES):
            self._repo.commit(self._branch, title, self._operations)
            if (commit := self._repo.head(self._branch)) and self._differences(commit) == ([], []):
                self._repo.create_tag(self._header.release, commit)
                # Creating a tag that exists succeeds, and does not move it.
                if self.is_done():
                    return
        raise UserError(f"{self._branch} of {self._repo.id} still differs from the build after {_TRIES} tries. Resume.")

    def _operations(self) -> list[CommitOperation]:
        wrong, stale = self._differences(self._branch)
        return [
            *(CommitOperationDelete(path, is_folder=False) for path in stale),
            *(CommitOperationAdd(file.path, path) for file, path in self._metadata_files.items() if file in wrong),
        ]

    def _differences(self, revision: str) -> tuple[list[FileDigest], list[str]]:
        """Return the files of the release that a revision lacks, and the paths that it has beside them."""
        listed = self._repo.listing(revision)
        wrong: list[FileDigest] = []
        for part in self._parts:
            found = listed.pop(part.path, None)
            if not found or (found.size, listed_hash(found)) != (part.bytes, part.listed):
                wrong.append(part)
        for file, local in self._metadata_files.items():
            if not (found := listed.pop(file.path, None)) or not is_copy(found, file, local):
                wrong.append(file)
        return wrong, list(listed)
