"""The commands that manage the releases in a destination."""

import argparse
from typing import Any


def add_commands(commands: Any) -> None:
    promote = commands.add_parser("promote", help="make a release the newest: `latest`, or `main` on the Hub")
    promote.add_argument("destination", metavar="DEST", help="a folder of releases, hf://OWNER or hf://OWNER/NAME")
    promote.add_argument("release", metavar="NAME", help="the name of one of its releases")
    promote.set_defaults(command=_promote)


def _promote(options: argparse.Namespace) -> int:
    from wikidata_parquet.storage.managing import promote  # imported here, so that the other commands start fast

    promote(options.destination, options.release)
    print(f"{options.release} is now the newest release of {options.destination}.")
    return 0
