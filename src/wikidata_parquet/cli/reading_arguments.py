"""The arguments of `get`, `labels`, `subset` and `verify`. What they do is imported only when one is run."""

import argparse
from pathlib import Path
from typing import Any

from wikidata_parquet.format.datasets import SETS


def add_commands(commands: "argparse._SubParsersAction[Any]") -> None:
    get = _add(commands, "get", "print entities as lines of Wikibase JSON")
    _add_ids(get)
    get.add_argument("-l", "--language", **_LIST, metavar="CODE", help="keep only terms in these and in mul")
    get.add_argument("--site", **_LIST, metavar="SITE", help="keep only the sitelinks to these sites")

    labels = _add(commands, "labels", "print each id with its label and that label's language")
    _add_ids(labels)
    labels.add_argument(
        "-l",
        "--language",
        **_LIST,
        metavar="CODE",
        help="the languages to try, such as de-ch,fr. Their fallback languages follow, then mul and en (default: en)",
    )
    labels.add_argument("--no-fallback", action="store_true", help="try only the languages that are named")
    _add_output(labels, "tsv", "csv", "ndjson", "parquet")

    subset = _add(commands, "subset", "print the entities that meet all the conditions, as ids or as a dump")
    _add_conditions(subset)
    _add_output(subset, "ids", "tsv", "csv", "parquet", "dump", "ndjson")

    for parser in (get, labels, subset):
        parser.add_argument("--column", metavar="NAME", help="the column to take, if the ids come in a table")
        parser.add_argument("--set", choices=SETS, help="read only this set")
        parser.add_argument("--skip-unknown", action="store_true", help="do not fail for ids that the release lacks")

    verify = _add(commands, "verify", "print how a release differs from its manifests, and from its dump")
    verify.add_argument("--source", type=Path, metavar="DUMP", help="a local dump to compare the entities with")
    verify.add_argument("--partial", action="store_true", help="accept a copy of only some repos, languages or sites")
    verify.add_argument("--every", type=int, default=1, metavar="N", help="compare only every Nth entity of the dump")


def _words(text: str) -> list[str]:
    if not (words := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("it is empty")
    return words


_LIST: dict[str, Any] = {"type": _words, "action": "extend"}


def _add(commands: "argparse._SubParsersAction[Any]", name: str, summary: str) -> argparse.ArgumentParser:
    def command(options: argparse.Namespace) -> int:
        from wikidata_parquet.cli import reading as actions

        return actions.run(getattr(actions, name), options)

    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
    )
    parser.set_defaults(command=command)
    parser.add_argument(
        "release", metavar="RELEASE", help="a release's folder, a destination folder, or hf://OWNER[/NAME][@TAG]"
    )
    return parser


def _add_ids(parser: argparse.ArgumentParser) -> None:
    ids = parser.add_argument("id", nargs="+", default=[], metavar="ID", help="by default read from standard input")
    # With nargs="*", argparse settles for no ids as soon as an option follows RELEASE.
    ids.required = False
    parser.add_argument("--ids", metavar="FILE", help="a file with an id on each line, or - for standard input")


def _add_output(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument("--format", choices=formats, help=f"default: by the output's name, else {formats[0]}")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new file, packed if it ends in .gz or .bz2"
    )


def _add_conditions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--instance-of", **_LIST, metavar="CLASS", help="an instance of any of these, such as Q5,Q515")
    parser.add_argument("--no-subclasses", action="store_true", help="leave out the instances of their subclasses")
    parser.add_argument(
        "--property",
        action="append",
        default=[],
        metavar="P[=VALUE]",
        help="has a statement of this property, or with one of these values: P17=Q183,Q30 or P569=1952-03",
    )
    parser.add_argument("--sitelink", **_LIST, metavar="SITE", help="has a page on any of these, such as enwiki")
    parser.add_argument("--ids", metavar="FILE", help="is listed in this file, or on standard input for -")
