"""The `wikidata-parquet` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from wikidata_parquet.build.commands import run
from wikidata_parquet.cli import building, copying, managing, reading_arguments, serving
from wikidata_parquet.errors import UserError, printable


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "run" and not {"-h", "--help"}.intersection(arguments):
        run(arguments[1:])
    parser = argparse.ArgumentParser(prog="wikidata-parquet", description="Build and read Wikidata as Parquet tables.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('wikidata-parquet')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    building.add_commands(commands)
    reading_arguments.add_commands(commands)
    serving.add_commands(commands)
    managing.add_commands(commands)
    copying.add_commands(commands)
    options = parser.parse_args(arguments)
    try:
        status: int = options.command(options)
        sys.stdout.flush()
    except UserError as error:
        print(f"wikidata-parquet: {printable(error)}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status
