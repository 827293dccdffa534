"""Gives a dataset's parts their final names. Pieces that were sorted apart are joined if they fit one part."""

from itertools import groupby
from pathlib import Path

import msgspec

from wikidata_parquet import files
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.sorting.concatenation import concatenate
from wikidata_parquet.sorting.records import SortedRange

SortedRanges = list[tuple[SortedRange, Path]]  # each with the folder of its parts


def final_parts(ranges: SortedRanges, part_bytes: float, part_rows: float) -> dict[Part, Path]:
    """Returns each part by its path in the repo, and where its file is now."""
    named = {}
    ordered = sorted(ranges, key=lambda pair: (pair[0].key, pair[0].low))
    for key, of_key in groupby(ordered, lambda pair: pair[0].key):
        neighbours: list[dict[Part, Path]] = []
        bytes_left = rows_left = 0.0
        for one, folder in of_key:
            for piece in one.parts:
                if one.is_kept or piece.bytes > bytes_left or piece.rows > rows_left:
                    neighbours.append({})
                    # A part that is kept must stay the file that it is.
                    bytes_left, rows_left = (0, 0) if one.is_kept else (part_bytes, part_rows)
                neighbours[-1][piece] = folder / piece.path
                bytes_left, rows_left = bytes_left - piece.bytes, rows_left - piece.rows
        for index, (part, path) in enumerate(map(_join, neighbours)):
            named[msgspec.structs.replace(part, path=f"{key}/part-{index:05}-of-{len(neighbours):05}.parquet")] = path
    return named


def _join(pieces: dict[Part, Path]) -> tuple[Part, Path]:
    """Replaces the files of some pieces by one. A record of it is left, so that this is safe to retry."""
    first, path = next(iter(pieces.items()))
    if len(pieces) == 1:
        return first, path
    joined, record = path.with_suffix(f".{len(pieces)}-joined"), path.with_suffix(f".{len(pieces)}-joined.json")
    if record.exists():
        part = files.read_record(record, Part, "finalise")
    else:
        files.require_intact(pieces, "finalise")
        rows = concatenate(list(pieces.values()), joined)
        digest = files.digest(joined.parent, joined.name)
        part = Part(
            path=digest.path,
            bytes=digest.bytes,
            sha256=digest.sha256,
            rows=rows,
            min_id=min(piece.min_id for piece in pieces),
            max_id=max(piece.max_id for piece in pieces),
            first=first.first,
            last=list(pieces)[-1].last,
        )
        files.sync(joined)
        files.write_record(record, part)
    for piece in pieces.values():
        piece.unlink(missing_ok=True)
    return part, joined
