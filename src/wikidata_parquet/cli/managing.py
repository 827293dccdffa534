"""The commands that manage the releases in a destination. Each imports what it needs, so that the others start fast."""

import argparse

from wikidata_parquet.cli.messages import say
from wikidata_parquet.cli.reading_arguments import ROW_FORMAT_NAMES, add_output
from wikidata_parquet.cli.subcommands import ABOUT_DESTINATION, Command, Commands, add_command
from wikidata_parquet.errors import UserError


def add_commands(commands: Commands) -> None:
    def add(name: str, summary: str, command: Command) -> argparse.ArgumentParser:
        parser = add_command(commands, name, summary, command)
        parser.add_argument("destination", metavar="DEST", help=ABOUT_DESTINATION)
        return parser

    releases = add("releases", "list the releases in a destination, the oldest first", _releases)
    add_output(releases, *ROW_FORMAT_NAMES)

    promote = add("promote", "make a release the newest: `latest`, or `main` on the Hub", _promote)
    promote.add_argument(
        "release",
        nargs="?",
        metavar="NAME",
        help="one of its releases (default: that of the newest dump, or its furthest update, with --if-newer)",
    )
    promote.add_argument("--verify", action="store_true", help="first read all of it, as the command `verify` does")
    promote.add_argument("--if-newer", action="store_true", help="fail if a build would hold this release back")

    prune = add("prune", "remove old releases; never the newest, or one that came after it", _prune)
    prune.add_argument("--keep", type=int, required=True, metavar="N", help="how many stay, counting the newest")
    prune.add_argument("--yes", action="store_true", help="remove them; without this, they are only listed")


def _releases(options: argparse.Namespace) -> int:
    import polars as pl

    from wikidata_parquet.cli import output
    from wikidata_parquet.cli.rows import write_rows
    from wikidata_parquet.storage.managing import releases

    form = output.format_of(options.output, options.format, output.ROW_FORMATS)
    rows = pl.DataFrame(releases(options.destination), schema_overrides={"date": pl.String})
    with output.destination(options.output) as out:
        write_rows(out, [rows], form)
    return 0


def _promote(options: argparse.Namespace) -> int:
    from wikidata_parquet.storage.location import open_destination
    from wikidata_parquet.storage.managing import head, promote

    default = None if options.release else head(options.destination)
    release = default.release if default else options.release
    if options.verify and not (default and default.is_newest):
        _verify(open_destination(options.destination).location_of(release))
    promote(options.destination, release, options.if_newer or bool(default))
    say(f"{release} is now the newest release of {options.destination}.")
    if default and default.passed_over:
        raise UserError(f"{default.passed_over} Promote it by its name if that is as it should be.")
    return 0


def _verify(location: str) -> None:
    from wikidata_parquet.reader.release import open_release

    if difference := next(open_release(location).differences(), None):
        raise UserError(
            f"{location} is damaged, and was not promoted: {difference}. `wikidata-parquet verify` lists all."
        )


def _prune(options: argparse.Namespace) -> int:
    from humanize import naturalsize

    from wikidata_parquet.storage.managing import prune

    pruned = prune(options.destination, options.keep, options.yes)
    for info in pruned.removed:
        say(f"{'Removed' if options.yes else 'Would remove'} {info.release} ({naturalsize(info.bytes)}).")
    for release, reason in pruned.kept.items():
        say(f"{release} stays, because {reason}.")
    for note in pruned.notes:
        say(note)
    if not pruned.removed:
        say("There is no release to remove.")
    elif not options.yes:
        say("Nothing has been changed. To remove these releases, add --yes.")
    return 0
