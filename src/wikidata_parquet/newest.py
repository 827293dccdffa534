"""Which release users get by default: `latest` in a folder, and `main` on the Hub."""

from wikidata_parquet.manifest import Edition
from wikidata_parquet.settings import Selection


def is_complete(edition: Edition) -> bool:
    return not (edition.source.sample or edition.settings.limit_chunks) and edition.settings.selection == Selection()


def displaces(edition: Edition, newest: Edition | None) -> bool:
    """Whether `edition` should become the release that users get by default, in place of `newest`."""
    if edition.settings.limit_chunks:
        return False
    if newest is None or newest.source.sample:
        return True
    is_earlier = edition.source.date and newest.source.date and edition.source.date < newest.source.date
    return not (edition.source.sample or is_earlier) and edition.settings.selection.covers(newest.settings.selection)
