"""What all compressions of a dump have in common: units that can be read without what comes before them.

A unit is a bzip2 block, a gzip member or a stretch of plain bytes. Its place is given in bits, as bzip2 needs.
"""

from typing import NamedTuple

from wikidata_parquet.errors import UserError

READ_BYTES = 1 << 20


class Piece(NamedTuple):
    """Some or all of the text of the unit that begins at bit `unit`."""

    unit: int
    text: bytes


class CutShortError(UserError):
    """The source ends too early. All that comes before its end may be whole."""

    def __init__(self, byte: int, detail: str) -> None:
        super().__init__(
            f"{corrupt_source(byte, detail)} If it was cut on purpose, run with excerpt=true to build its whole lines."
        )


def corrupt_source(byte: int, detail: str) -> UserError:
    return UserError(
        f"the source is cut short or corrupt near byte {byte:,} ({detail}). "
        "Compare it with its published checksum, and fetch it again."
    )
