"""How a destination or a release on the Hub is written. This module does not need the Hub's client."""

from typing import NamedTuple

HUB = "hf://"


class HubLocation(NamedTuple):
    owner: str
    name: str  # the prefix of the repos' names
    tag: str | None = None  # None stands for the newest release

    def __str__(self) -> str:
        return f"{HUB}{self.owner}/{self.name}" + (f"@{self.tag}" if self.tag else "")
