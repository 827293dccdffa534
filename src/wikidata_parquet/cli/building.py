"""The commands that start, watch and repair a build. Each imports what it needs, so that the others start fast."""

import argparse
import os
import textwrap
from pathlib import Path

from wikidata_parquet.build.state.locks import running_release
from wikidata_parquet.build.state.work import WORK, Work, begun_releases
from wikidata_parquet.cli.messages import say
from wikidata_parquet.cli.subcommands import Commands, add_command
from wikidata_parquet.errors import UserError
from wikidata_parquet.settings import Settings, meanings

_RUN_DESCRIPTION = """\
Builds a release, or resumes one. All arguments go to Snakemake, whose other
options `snakemake --help` lists. For example:

  wikidata-parquet run --cores 4 --config source=dump.json.bz2 languages=en,fr"""


def add_commands(commands: Commands) -> None:
    commands.add_parser(
        "run",
        help="build a release here; all arguments go to Snakemake",
        usage="%(prog)s --cores N [--config KEY=VALUE ...] [--configfile FILE] [--directory FOLDER] [--dry-run] ...",
        description=_RUN_DESCRIPTION,
        epilog=_settings_help(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    status = add_command(commands, "status", "show how far a build has come", _status)
    status.add_argument("--json", action="store_true", help="print one JSON object")

    redo = add_command(commands, "redo", "forget some work, so that the next run makes it again from the source", _redo)
    redo.add_argument("scope", choices=["chunk", "group", "finalise", "build"])
    redo.add_argument("number", nargs="?", type=int, help="of the chunk or group")

    for parser in (status, redo):
        parser.add_argument("--directory", "-d", type=Path, default=Path(), help="as given to Snakemake")
        parser.add_argument("--release", help="which build, if the folder holds several")


def _settings_help() -> str:
    lines, defaults = ["settings, for --config or a --configfile:"], Settings()
    for key, meaning in meanings().items():
        default = getattr(defaults, key)
        shown = str(default).lower() if isinstance(default, bool) else default
        lines.append(f"  {key}" if default is None or isinstance(default, tuple) else f"  {key}={shown}")
        lines += textwrap.wrap(meaning, 79, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines)


def _status(options: argparse.Namespace) -> int:
    import msgspec

    from wikidata_parquet.build.state.advice import explaining_damage
    from wikidata_parquet.build.state.context import reopen
    from wikidata_parquet.build.watch.status import status_from_outside

    work = max(_builds(options), key=lambda work: work.last_active)
    with explaining_damage(work.root.name):
        status = status_from_outside(reopen(work))
    say(msgspec.json.encode(status).decode() if options.json else status.text())
    return 0


def _redo(options: argparse.Namespace) -> int:
    from wikidata_parquet.build.state.advice import explaining_damage
    from wikidata_parquet.build.state.redo import redo

    if (options.number is None) == (options.scope in ("chunk", "group")):
        raise UserError("say `redo chunk NUMBER`, `redo group NUMBER`, `redo finalise` or `redo build`.")
    work, *others = _builds(options)
    if others:
        raise UserError(f"say which with --release: {', '.join(one.root.name for one in (work, *others))}.")
    with explaining_damage(work.root.name):
        say(f"The next run will make again {redo(work, options.scope, options.number)} of {work.root.name}.")
    return 0


def _builds(options: argparse.Namespace) -> list[Work]:
    if not (options.directory / WORK).is_dir():
        raise UserError(f"no build has been begun in {options.directory.absolute()}. Name its folder with --directory.")
    os.chdir(options.directory)
    begun = begun_releases()
    if not (chosen := [work for work in begun if options.release in (None, work.root.name)]):
        if (starting := running_release()) and options.release in (None, starting):
            raise UserError(f"the build of {starting} is running its first job. Ask again in a moment.")
        names = ", ".join(work.root.name for work in begun) or "none"
        raise UserError(f"there is no such build in {Path.cwd()}. Those begun there are: {names}.")
    return chosen
