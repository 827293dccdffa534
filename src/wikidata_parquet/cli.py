"""The `wikidata-parquet` command."""

import argparse
import os
import sys
from collections.abc import Sequence

from wikidata_parquet.build import commands as build_commands
from wikidata_parquet.errors import UserError
from wikidata_parquet.reader import commands as reader_commands


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "run":
        build_commands.run(arguments[1:])
    parser = argparse.ArgumentParser(prog="wikidata-parquet", description="Build and read Wikidata as Parquet tables.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    build_commands.add_commands(commands)
    reader_commands.add_commands(commands)
    promote = commands.add_parser("promote", help="make a release the newest: `latest`, or `main` on the Hub")
    promote.add_argument("destination", metavar="DEST", help="a folder of releases, hf://OWNER or hf://OWNER/NAME")
    promote.add_argument("release", metavar="NAME", help="the name of one of its releases")
    promote.set_defaults(command=_promote)
    options = parser.parse_args(arguments)
    try:
        status: int = options.command(options)
        sys.stdout.flush()
    except UserError as error:
        print(f"wikidata-parquet: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status


def _promote(options: argparse.Namespace) -> int:
    from wikidata_parquet.promotion import promote  # imported here, so that the other commands start fast

    promote(options.destination, options.release)
    print(f"{options.release} is now the newest release of {options.destination}.")
    return 0
