"""Prints the lines that commands write for a person."""

from wikidata_parquet.errors import printable


def say(text: object) -> None:
    """The text may come from a dump, a manifest or a folder's name."""
    print(printable(text), flush=True)
