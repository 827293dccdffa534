"""The commands `copy` and `diff`. Each imports what it needs, so that the others start fast."""

import argparse

from wikidata_parquet.cli.conditions import LIST, add_conditions
from wikidata_parquet.cli.messages import say
from wikidata_parquet.cli.reading_arguments import ROW_FORMAT_NAMES, add_output
from wikidata_parquet.cli.subcommands import ABOUT_DESTINATION, ABOUT_RELEASE, Commands, add_command, with_messages
from wikidata_parquet.format.datasets import SETS


def add_commands(commands: Commands) -> None:
    summary = "publish a release, or some of it, in another destination; a rerun resumes"
    copy = add_command(commands, "copy", summary, with_messages(_copy))
    copy.add_argument("release", metavar="RELEASE", help=ABOUT_RELEASE)
    copy.add_argument("destination", metavar="DEST", help=ABOUT_DESTINATION)
    copy.add_argument("--sets", **LIST, metavar="SET", help="only these: main, scholarly")
    copy.add_argument("--tables", **LIST, metavar="TABLE", help="only these, such as entities,labels")
    copy.add_argument("--languages", **LIST, metavar="CODE", help="only the terms in these and in mul")
    copy.add_argument("--sites", **LIST, metavar="SITE", help="only the links to these, such as enwiki")
    copy.add_argument("--release", dest="new_release", metavar="NAME", help="the copy's name (default: the same)")
    copy.add_argument("--name", help="what the names of its repos start with")
    copy.add_argument("--public", action="store_true", help="make new repos on the Hub public, and accept public ones")
    copy.add_argument("--no-promote", action="store_true", help="leave the newest release of DEST as it is")
    add_conditions(copy)

    summary = "print the entities that were added, changed, removed or redirected"
    diff = add_command(commands, "diff", summary, with_messages(_diff))
    diff.add_argument("release", metavar="OLD", help=ABOUT_RELEASE)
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
