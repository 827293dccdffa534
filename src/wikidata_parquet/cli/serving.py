"""The command `serve`."""

import argparse
from collections.abc import Callable
from typing import TypeVar

from wikidata_parquet.cli.reading_arguments import add_auto_language, add_release
from wikidata_parquet.cli.subcommands import Commands, add_command

Number = TypeVar("Number", int, float)


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "serve", "answer SPARQL queries over HTTP, as the Query Service does", serve)
    add_release(parser)
    add_auto_language(parser)
    add = parser.add_argument
    add("--port", type=int, default=7878, metavar="N", help="0 takes a free one (default: %(default)s)")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="to listen on (default: %(default)s, only this machine)")
    add("--timeout", type=_at_least(0.1), default=300, metavar="SECONDS", help="for a query (default: %(default)s)")
    add("--memory-mb", type=_at_least(500), default=4000, metavar="MB", help="for a query (default: %(default)s)")
    add("--queries", type=_at_least(1), default=16, metavar="N", help="to run at one time (default: %(default)s)")


def _at_least(least: Number) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not (value := type(least)(text)) >= least:
            raise argparse.ArgumentTypeError(f"it must be at least {least}")
        return value

    return number


def serve(options: argparse.Namespace) -> int:
    from wikidata_parquet.server import endpoint

    limits = endpoint.Limits(options.timeout, options.memory_mb, options.queries)
    endpoint.serve(
        options.release, options.host, options.port, options.language, limits, lambda url: print(url, flush=True)
    )
    return 0
