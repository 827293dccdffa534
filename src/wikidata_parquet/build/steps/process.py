"""Converts a chunk's lines into a file for each dataset."""

from collections import Counter

from wikidata_parquet import files
from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.records import Processed
from wikidata_parquet.build.state.work import SLICES_FILE
from wikidata_parquet.build.steps.conversion import ChunkConversion
from wikidata_parquet.build.steps.jobs import log
from wikidata_parquet.build.steps.pull import pull_again_if_damaged


def process(build: Build, chunk: int) -> Processed:
    source = build.plan.source
    for needed in build.plan.pulls_for(chunk):
        pull_again_if_damaged(build, needed)
    with source.open_chunk(chunk, build.access) as lines, files.fresh_folder(build.work.processed(chunk)) as folder:
        conversion = ChunkConversion(build, chunk, lines, folder)
        counts = conversion.run()
        slices = conversion.writer.close()
        files.write_json(folder / SLICES_FILE, {str(file.dataset): some for file, some in slices.items()})
        id_files = conversion.occurrences.flush()
        slices_file = files.digest(folder, SLICES_FILE)

    written = Counter({file.dataset: file.tally.rows for file in slices})
    if (
        sum(counts.entities.values()) + counts.quarantined + counts.missing != counts.lines
        or written != conversion.rows
    ):
        raise AssertionError(f"{counts} gave the rows {dict(conversion.rows)}, of which {dict(written)} were written")
    log.info("%s", counts)
    return Processed(
        counts=counts,
        coverage=lines.coverage,
        source_crc=source.chunk_crc(chunk, build.access),
        table_files=list(slices),
        id_files=id_files,
        slices_file=slices_file,
        datatypes=tuple(conversion.datatypes),
    )
