"""PARTITION: a chunk's files are checked and put in place, with an audit sidecar each and their sizes on record."""

from collections import defaultdict
from itertools import count
from pathlib import Path

from wikidata_parquet import files
from wikidata_parquet.build.context import Build
from wikidata_parquet.build.records import KeyAudit, PartitionSizes, Processed, Slice
from wikidata_parquet.build.work import LAYOUTS_FILE, Job, audit_file
from wikidata_parquet.sources.copy import Copy


def partition(build: Build, chunk: int) -> PartitionSizes:
    processed = build.read(Job("process", chunk), Processed, f"chunk {chunk}")
    folder = build.work.partitioned(chunk)
    if build.work.processed(chunk).exists():
        files.remove(folder)
        files.rename(build.work.processed(chunk), folder)
    layouts = checked_layouts(folder, processed, chunk)
    for table in processed.tables:
        files.write_json(folder / audit_file(table.dataset), _audit(layouts[str(table.dataset)], table.bytes))
    sizes = {str(table.dataset): table.bytes for table in processed.tables}
    return PartitionSizes(sum(sizes.values()), sizes, processed.seam)


def delete_pulled(build: Build, _chunk: int) -> None:
    """A chunk of a dump may read on into any later one, so pulled bytes wait for all chunks before theirs."""
    if pulled := build.work.pulled_chunks():
        processed = set(build.work.numbers("process"))
        unbroken = next(chunk for chunk in count() if chunk not in processed)
        for chunk in pulled:
            if chunk < unbroken or (chunk in processed and isinstance(build.plan.source, Copy)):
                build.work.pulled(chunk).unlink(missing_ok=True)


def checked_layouts(folder: Path, processed: Processed, chunk: int) -> dict[str, list[Slice]]:
    """Where each key's rows lie, once every file of the chunk has been found as it was written."""
    written = (*processed.tables, *processed.id_files, processed.layouts)
    files.require_sound({file: folder / file.path for file in written}, f"chunk {chunk}")
    return files.read_json(folder / LAYOUTS_FILE, dict[str, list[Slice]], f"chunk {chunk}")


def _audit(slices: list[Slice], file_bytes: int) -> dict[str, KeyAudit]:
    """Keys share row groups, so a key's bytes are its share of the file's."""
    by_key = defaultdict(list)
    for piece in slices:
        by_key[piece.key].append(piece)
    memory = sum(piece.span.memory for piece in slices)
    return {
        key: KeyAudit(
            rows=sum(piece.span.rows for piece in pieces),
            bytes=round(file_bytes * sum(piece.span.memory for piece in pieces) / memory),
            min_id=min(piece.min_id for piece in pieces),
            max_id=max(piece.max_id for piece in pieces),
        )
        for key, pieces in by_key.items()
    }
