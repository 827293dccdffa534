"""Adds a command to the parser, so that all commands are described and run alike."""

import argparse
from collections.abc import Callable
from typing import Any, TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
Command = Callable[[argparse.Namespace], int]  # returns the exit status

ABOUT_RELEASE = "a release's folder, a destination folder, or hf://OWNER[/NAME][@TAG]"
ABOUT_DESTINATION = "a folder of releases, hf://OWNER or hf://OWNER/NAME"


def add_command(commands: Commands, name: str, summary: str, command: Command) -> argparse.ArgumentParser:
    description = f"{summary[0].upper()}{summary[1:]}."
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=description)
    parser.set_defaults(command=command)
    return parser


def with_messages(action: Callable[[argparse.Namespace], None]) -> Command:
    """Returns a command that shows the reader's progress and warnings while the action runs."""

    def command(options: argparse.Namespace) -> int:
        from wikidata_parquet.cli.output import showing_messages  # it imports Polars

        with showing_messages():
            action(options)
        return 0

    return command
