"""Reads what the commands are given: on the command line, in a file, or on standard input, which a dash stands for."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SetName
from wikidata_parquet.reader.lists.id_lists import read_ids
from wikidata_parquet.reader.lists.sheets import Sheet, read_sheet
from wikidata_parquet.reader.lists.text_lists import read_texts
from wikidata_parquet.reader.lists.user_files import UserFile
from wikidata_parquet.reader.lists.written_ids import id_in, parse_property
from wikidata_parquet.reader.release import ConditionArguments


def user_file(name: str) -> UserFile:
    return UserFile.read("standard input", sys.stdin.buffer) if name == "-" else UserFile.at(name)


def asked_ids(options: Namespace) -> pl.Series:
    if not options.id and options.ids is None and sys.stdin.isatty():
        raise UserError("no ids were given. Name some, such as Q42, or use --ids FILE or a pipe.")
    words = [word for text in options.id for word in text.replace(",", " ").split()]
    return _entries(words, options.ids, read_ids, options.column)


def asked_texts(options: Namespace) -> list[str | None]:
    if not options.text and options.file is None and sys.stdin.isatty():
        raise UserError("there is nothing to find. Give a name, a title or a URL, or use --file FILE or a pipe.")
    return _entries(options.text, options.file, read_texts, options.column).to_list()


def _entries(
    typed: Sequence[str],
    file: str | None,
    read: Callable[[UserFile, str | None], Iterable[str | None]],
    column: str | None,
) -> pl.Series:
    """Without any words or a file, it reads standard input."""
    for text in (text for text in typed if re.search("[\ud800-\udfff]", text)):
        raise UserError(f"{text!r:.80} is not UTF-8. Check the encoding of your terminal.")
    pieces = [read(user_file(text), column) if text == "-" else [text] for text in typed]
    if file is not None or not typed:
        pieces.append(read(user_file("-" if file is None else file), column))
    return pl.concat(pl.Series("entry", piece, pl.String) for piece in [[], *pieces])


def asked_sheet(name: str, options: Namespace) -> Sheet:
    if name == "-" and options.ids == "-":
        raise UserError("standard input can give the table or the list of --ids, but not both. Put one in a file.")
    sheet = read_sheet(user_file(name), options.column)
    if options.column is None:
        raise UserError(f"name a column of {sheet.where} with --column. It has {', '.join(sheet.headings):.300}.")
    return sheet


def asked_hints(options: Namespace) -> dict[str, str]:
    hints: dict[str, str] = {}
    for hint in options.hint:
        column, equals, property_ = hint.rpartition("=")
        if not equals or not id_in(property_):
            raise UserError(f"--hint {hint!r:.80} is no column with its property, such as born=P569.")
        if hints.setdefault(column, parse_property(property_)) != parse_property(property_):
            raise UserError(f"the column {column!r:.80} is given two properties. Choose one of them.")
    return hints


def conditions(options: Namespace, chosen_set: SetName | None, *, column_is_taken: bool = False) -> ConditionArguments:
    """Returns the options of conditions.py as the public functions take them.

    If `--column` is taken for another file, the column of `--ids` is found by its content.
    """
    values: dict[str, list[str]] = {}
    for condition in options.property:
        name, equals, value = condition.partition("=")
        values.setdefault(parse_property(name), []).extend([value] if equals else [])
    column = None if column_is_taken else options.column
    return ConditionArguments(
        instance_of=options.instance_of,
        not_instance_of=options.not_instance_of,
        subclasses=not options.no_subclasses,
        properties={name: some or None for name, some in values.items()},
        points_to=options.points_to,
        truthy=options.truthy,
        sitelinks=options.sitelink,
        ids=None if options.ids is None else read_ids(user_file(options.ids), column),
        set=chosen_set,
    )
