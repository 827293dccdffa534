"""How much disk sorting takes, for each byte of the group files. Light jobs read this too, so Arrow is not imported."""

from wikidata_parquet.format.declaration import Table

# Rows that wait on disk for their window were measured at 1.6 to 2.2.
SPILL_RATIO = 2.4
# Statements gain the columns of their values, so real parts were measured at up to 1.26, and made-up ones at 1.39.
# Tables that have a key or another order shrink, because their ids are encoded better.
_GROWING_RATIO = 1.4
# However small parts are, ranges may grow to this size so as not to share too many of a dump's row groups.
_GROWN_RANGE_BYTES = 150_000_000


def published_ratio(table: Table) -> float:
    return _GROWING_RATIO if table.key is None and table.order == ("id",) else 1


def range_bytes(table: Table, part_mb: float) -> float:
    """Returns the bytes of group files that are sorted together, so that they fit one part of `part_mb`."""
    return part_mb * 1e6 / published_ratio(table)


def largest_range_bytes(table: Table, part_mb: float) -> float:
    """Returns the most that is sorted together, if the table is in id order and the source nearly so."""
    return max(range_bytes(table, part_mb), _GROWN_RANGE_BYTES)
