"""A file that is read whole, from a server or from this machine, and is checked against its published checksum."""

import hashlib
from pathlib import Path

from msgspec import Struct

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.source import real_path
from wikidata_parquet.url_secrets import with_secrets


def is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))


class ListedFile(Struct, frozen=True, kw_only=True):
    place: str  # a URL, or a path as `stored_path` gives it
    bytes: int
    checksum: str  # `sha1:` or `md5:` and the digest; empty if none is published

    @property
    def is_remote(self) -> bool:
        return is_url(self.place)

    def download(self, target: Path, contact: str | None, setting: str) -> None:
        """`setting` is the one that says where the file is."""
        from wikidata_parquet.network import RefusedError, download
        from wikidata_parquet.sources.remote.client import open_client

        try:
            with open_client(contact) as client:
                download(client, with_secrets(self.place), target, range(self.bytes), {})
        except RefusedError as error:
            raise UserError(f"{error} It may have expired. Resume with a mirror or a copy as `{setting}`.") from error

    def checked_path(self, downloaded: Path) -> Path:
        """Returns where the file can be read. A download with the wrong checksum is deleted, to be fetched again."""
        path = downloaded if self.is_remote else real_path(self.place)
        kind, _, digest = self.checksum.partition(":")
        try:
            with path.open("rb") as file:
                if not kind or hashlib.file_digest(file, kind).hexdigest() == digest:
                    return path
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}. Put it back, and resume.") from error
        if not self.is_remote:
            raise UserError(f"{path} does not have its published checksum. Fetch it again, and resume.")
        path.unlink()
        raise UserError(f"{self.place} does not have its published checksum. Resume to download it again.")
