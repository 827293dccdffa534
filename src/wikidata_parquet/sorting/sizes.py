"""How much disk sorting takes, for each byte of the group files. Light jobs read this too, so Arrow is not imported."""

from wikidata_parquet.format.declaration import Table

# Rows that wait on disk for their window were measured at 1.6 to 2.2.
SPILL_RATIO = 2.4
# Parts were measured at up to 1.26 for statements, which gain the columns of their values, and 1.08 for the rest.
_STATEMENTS_RATIO, _OTHER_RATIO = 1.3, 1.1


def published_ratio(table: Table) -> float:
    return _STATEMENTS_RATIO if table.work_form == "compact snaks" and table.order == ("id",) else _OTHER_RATIO


def range_bytes(table: Table, part_mb: float) -> float:
    """Returns the bytes of group files that are sorted together, so that they fit one part of `part_mb`."""
    return part_mb * 1e6 / published_ratio(table)
