"""The commands `copy` and `diff`. Each imports what it needs, so that the others start fast."""

import argparse
from typing import Any

from wikidata_parquet.cli.conditions import LIST, add_conditions
from wikidata_parquet.cli.messages import say
from wikidata_parquet.cli.reading_arguments import ROW_FORMAT_NAMES, add_output
from wikidata_parquet.format.datasets import SETS

_RELEASE = "a release's folder, a destination folder, or hf://OWNER[/NAME][@TAG]"


def add_commands(commands: Any) -> None:
    def add(name: str, meaning: str, action: Any, metavar: str) -> argparse.ArgumentParser:
        def command(options: argparse.Namespace) -> int:
            from wikidata_parquet.cli.output import showing_messages

            with showing_messages():
                action(options)
            return 0

        parser: argparse.ArgumentParser = commands.add_parser(name, help=meaning, description=meaning)
        parser.add_argument("release", metavar=metavar, help=_RELEASE)
        parser.set_defaults(command=command)
        return parser

    copy = add("copy", "publish a release, or some of it, in another destination; a rerun resumes", _copy, "RELEASE")
    copy.add_argument("destination", metavar="DEST", help="a folder of releases, hf://OWNER or hf://OWNER/NAME")
    copy.add_argument("--sets", **LIST, metavar="SET", help="only these: main, scholarly")
    copy.add_argument("--tables", **LIST, metavar="TABLE", help="only these, such as entities,labels")
    copy.add_argument("--languages", **LIST, metavar="CODE", help="only the terms in these and in mul")
    copy.add_argument("--sites", **LIST, metavar="SITE", help="only the links to these, such as enwiki")
    copy.add_argument("--release", dest="new_release", metavar="NAME", help="the copy's name (default: the same)")
    copy.add_argument("--name", help="what the names of its repos start with")
    copy.add_argument("--public", action="store_true", help="make new repos on the Hub public, and accept public ones")
    copy.add_argument("--no-promote", action="store_true", help="leave the newest release of DEST as it is")
    add_conditions(copy)

    diff = add("diff", "print the entities that were added, changed, removed or redirected", _diff, "OLD")
    diff.add_argument("new", metavar="NEW", help="the release to compare it with")
    diff.add_argument("--statements", action="store_true", help="print the statements that differ instead")
    diff.add_argument("--set", choices=SETS, help="compare only this set")
    add_output(diff, *ROW_FORMAT_NAMES)


def _copy(options: argparse.Namespace) -> None:
    from humanize import naturalsize

    from wikidata_parquet.cli.input import conditions
    from wikidata_parquet.copying.copy import copy

    chosen = conditions(options, None)
    chosen["skip_unknown"] = options.skip_unknown
    copied = copy(
        options.release,
        options.destination,
        sets=options.sets,
        tables=options.tables,
        languages=options.languages,
        sites=options.sites,
        release=options.new_release,
        name=options.name,
        private=not options.public,
        promote=not options.no_promote,
        **chosen,
    )
    say(f"Copied {copied.entities:,} entities, {naturalsize(copied.bytes)}, to {copied.location}")
    say(copied.held_back or "It is now the newest release there.")


def _diff(options: argparse.Namespace) -> None:
    from wikidata_parquet.cli import output
    from wikidata_parquet.cli.rows import write_rows
    from wikidata_parquet.copying.diff import iter_diff

    form = output.format_of(options.output, options.format, output.ROW_FORMATS)
    rows = iter_diff(options.release, options.new, statements=options.statements, set=options.set)
    with output.destination(options.output) as out:
        write_rows(out, rows, form)
