"""The options that choose entities. Every command that takes conditions adds them from here."""

import argparse
from typing import Any


def _words(text: str) -> list[str]:
    if not (words := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("it is empty")
    return words


# For an option that takes several values: separated by commas, or by repeating the option.
LIST: dict[str, Any] = {"type": _words, "action": "extend"}


def add_conditions(parser: argparse.ArgumentParser, *, has_property: bool = True, about_column: str = "") -> None:
    """A command may keep `--property` for itself. `about_column` is the help, if `--column` has another use."""
    add = parser.add_argument_group("conditions", "An entity is chosen if it meets all of them.").add_argument
    add("--instance-of", **LIST, metavar="CLASS", help="is an instance of any of these, such as Q5,Q515")
    add("--not-instance-of", **LIST, metavar="CLASS", help="is an instance of none of these")
    add("--no-subclasses", action="store_true", help="do not count the instances of their subclasses")
    parser.set_defaults(property=[])
    if has_property:
        add(
            "--property",
            action="append",
            metavar="P[=VALUE]",
            help="has a statement of this property, or with one of these values: P17=Q183,Q30 or P569=1952-03",
        )
    add("--points-to", **LIST, metavar="ID", help="has a statement, of any property, whose value is one of these")
    add("--truthy", action="store_true", help="count only the statements of the best rank")
    add("--sitelink", **LIST, metavar="SITE", help="has a page on any of these, such as enwiki")
    add("--ids", metavar="FILE", help="is listed in this file, or on standard input for -")
    add_id_list_options(parser, about_column)


def add_id_list_options(parser: argparse.ArgumentParser, about_column: str = "") -> None:
    about_column = about_column or "the column to take, if the ids come in a table"
    parser.add_argument("--column", metavar="NAME", help=about_column)
    parser.add_argument("--skip-unknown", action="store_true", help="do not fail for ids that the release lacks")
