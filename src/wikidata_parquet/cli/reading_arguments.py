"""The arguments of the commands that read a release. What they do is imported only when one is run."""

import argparse
from pathlib import Path

from wikidata_parquet.cli.conditions import LIST, add_conditions, add_id_list_options
from wikidata_parquet.cli.subcommands import ABOUT_RELEASE, Commands, add_command, with_messages
from wikidata_parquet.format.datasets import SETS

ROW_FORMAT_NAMES = ("tsv", "csv", "ndjson", "parquet")


def add_commands(commands: Commands) -> None:
    get = _add(commands, "get", "print entities as lines of Wikibase JSON")
    _add_ids(get)
    get.add_argument("-l", "--language", **LIST, metavar="CODE", help="keep only terms in these and in mul")
    get.add_argument("--site", **LIST, metavar="SITE", help="keep only the sitelinks to these sites")

    labels = _add(commands, "labels", "print each id with its label and that label's language")
    _add_ids(labels)

    find = _add(commands, "find", "find entities by a name, a Wikipedia title or URL, or an identifier")
    _add_optional_words(find, "text", "TEXT")
    find.add_argument("--file", metavar="FILE", help="a file with a query on each line, or - for standard input")
    find.add_argument("--site", metavar="SITE", help="the queries are titles on this site, such as enwiki")
    about_property = "the queries are identifiers of this property, such as P214"
    find.add_argument("--property", dest="identifier_property", metavar="P", help=about_property)
    find.add_argument("--prefix", action="store_true", help="also find the names that start with a query")
    find.add_argument("--limit", type=int, metavar="N", help="give at most so many matches for each query")
    add_conditions(find, has_property=False, about_column="the column to take, if the queries come in a table")

    match = _add(commands, "match", "add to each row of your table the entity that it names")
    match.add_argument("file", metavar="FILE", help="a table with a header, or - for standard input")
    match.add_argument(
        "--hint",
        action="append",
        default=[],
        metavar="COLUMN=P",
        help="another column, and the property whose value it has: born=P569 or country=P17; repeat it for several",
    )
    add_conditions(match, about_column="the column that has the names (required)")

    subset = _add(commands, "subset", "print the entities that meet all the conditions, as ids, a dump or triples")
    add_conditions(subset)
    add_output(subset, "ids", "tsv", "csv", "parquet", "dump", "ndjson", "ntriples")

    table = _add(commands, "table", "print a row for each entity that meets all the conditions")
    table.add_argument(
        "--join", metavar="FILE", help="add the columns to the rows of this table, by the ids in --column"
    )
    add_conditions(table, about_column="the column that has the ids, in the table of --join or else of --ids")
    table.add_argument(
        "--columns",
        **LIST,
        metavar="NAME",
        help="such as label,P569,P27.label,P106[],enwiki (default: label,description)",
    )

    sql = _add(commands, "sql", "run a DuckDB query on the tables")
    sql.add_argument("query", metavar="QUERY", help="the SQL, or - to read it from standard input")

    sparql = _add(commands, "sparql", "answer a query of the Wikidata Query Service")
    sparql.add_argument("query", metavar="QUERY", help="the SPARQL, or - to read it from standard input")
    sparql.add_argument("--explain", action="store_true", help="print the SQL that the query becomes")
    add_auto_language(sparql)
    add_output(sparql, *ROW_FORMAT_NAMES, "json")

    for parser in (labels, find, match, table, sql):
        _add_languages(parser)
        add_output(parser, *ROW_FORMAT_NAMES)
    for parser in (get, labels, find, match, subset, table, sql):
        parser.add_argument("--set", choices=SETS, help="read only this set")

    verify = _add(commands, "verify", "print how a release differs from its manifests, and from its dump")
    about_source = "a local dump, or a glob of them, to compare the entities with; repeat it for several"
    verify.add_argument("--source", action="append", metavar="DUMP", help=about_source)
    verify.add_argument("--partial", action="store_true", help="accept a copy of only some repos, languages or sites")
    verify.add_argument("--every", type=int, default=1, metavar="N", help="compare only every Nth entity of the dump")


def add_output(parser: argparse.ArgumentParser, *formats: str) -> None:
    default = f"default: by the output's name; else a table on a terminal, and {formats[0]} in a pipe"
    parser.add_argument("--format", choices=formats, help=default)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a new file, compressed if it ends in .gz or .bz2"
    )


def _add(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    def action(options: argparse.Namespace) -> None:
        from wikidata_parquet.cli import reading

        getattr(reading, name)(options)

    parser = add_command(commands, name, summary, with_messages(action))
    add_release(parser)
    return parser


def add_release(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("release", metavar="RELEASE", help=ABOUT_RELEASE)


def add_auto_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-l", "--language", **LIST, metavar="CODE", help="for [AUTO_LANGUAGE] (default: en)")


def _add_optional_words(parser: argparse.ArgumentParser, name: str, metavar: str) -> None:
    words = parser.add_argument(
        name, nargs="+", default=[], metavar=metavar, help="by default read from standard input"
    )
    # With nargs="*", argparse would settle for no words as soon as an option follows RELEASE.
    words.required = False


def _add_ids(parser: argparse.ArgumentParser) -> None:
    _add_optional_words(parser, "id", "ID")
    parser.add_argument("--ids", metavar="FILE", help="a file with an id on each line, or - for standard input")
    add_id_list_options(parser)


def _add_languages(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-l",
        "--language",
        **LIST,
        metavar="CODE",
        help="the languages to try, such as de-ch,fr. Their fallback languages follow, then mul and en (default: en)",
    )
    parser.add_argument("--no-fallback", action="store_true", help="try only the languages that are named")
