"""A folder of Wikimedia's files, on a server or copied to this machine."""

import re
from dataclasses import dataclass
from pathlib import Path

from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.remote.client import (
    checksums_in,
    open_client,
    read_links,
    read_range,
    read_text,
    size_and_version,
)
from wikidata_parquet.sources.remote.listed_file import ListedFile, is_url
from wikidata_parquet.sources.source import find_path, stored_path


def server_root(dumps_url: str) -> str:
    """Returns the URL that has `wikidatawiki` and `other` below it. A mirror may keep them in a folder."""
    url = dumps_url.rstrip("/")
    root = re.sub(r"/(wikidatawiki/entities|other/wikibase/wikidatawiki)$", "", url)
    return root if root != url else "/".join(url.split("/")[:3])


@dataclass(frozen=True)
class Listing:
    place: str | Path  # a string is a URL
    contact: str | None

    @classmethod
    def at(cls, given: str, contact: str | None, launched_in: Path) -> "Listing":
        return cls(given.rstrip("/") if is_url(given) else find_path(given, launched_in), contact)

    def __truediv__(self, name: str) -> "Listing":
        return Listing(self.place / name if isinstance(self.place, Path) else f"{self.place}/{name}", self.contact)

    def names(self) -> set[str]:
        if isinstance(self.place, str):
            with open_client(self.contact) as client:
                return read_links(client, f"{self.place}/")
        try:
            return {path.name for path in self.place.iterdir()}
        except OSError as error:
            raise UserError(f"the folder {self.place} cannot be read: {error.strerror}.") from error

    def dates(self) -> list[str]:
        """Returns the folders that are named after a day, oldest first."""
        return sorted(name for name in self.names() if re.fullmatch(r"\d{8}", name))

    def text(self, name: str) -> str:
        if isinstance(self.place, Path):
            return (self.place / name).read_text("utf-8-sig", errors="replace")
        with open_client(self.contact) as client:
            return read_text(client, f"{self.place}/{name}")

    def checksums(self, names: set[str]) -> dict[str, str]:
        """Returns the published checksum of each file that has one. `names` are those in this folder."""
        return checksums_in(names, self.text)

    def file(self, name: str, checksum: str) -> ListedFile:
        place = (self / name).place
        if isinstance(place, Path):
            return ListedFile(place=stored_path(place), bytes=place.stat().st_size, checksum=checksum)
        with open_client(self.contact) as client:
            size, _ = size_and_version(read_range(client, place, range(1)), place)
        return ListedFile(place=place, bytes=size, checksum=checksum)
