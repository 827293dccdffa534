"""Files are joined a bounded number and size at a time, and joining is safe to retry."""

import pq_glue
import pyarrow as pa
import pyarrow.parquet as pq

from wikidata_parquet import files
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.sorting import concatenation
from wikidata_parquet.sorting.joining import final_parts
from wikidata_parquet.sorting.records import SortedRange


def write_files(folder, count):
    paths = [folder / f"{number}.parquet" for number in range(count)]
    for number, path in enumerate(paths):
        pq.write_table(pa.table({"number": [number]}), path)
    return paths


def test_the_small_files_that_are_held_at_once_do_not_grow_with_their_number(tmp_path, monkeypatch):
    paths, held, concat = write_files(tmp_path, 60), [], pq_glue.concat
    size = paths[0].stat().st_size
    monkeypatch.setattr(concatenation, "_HELD_FILE_BYTES", size)
    monkeypatch.setattr(concatenation, "HELD_BYTES", 5 * size)

    def counting(sources, target):
        held.append(sum(path.stat().st_size <= size for path in sources))
        return concat(sources, target)

    monkeypatch.setattr(pq_glue, "concat", counting)
    assert concatenation.concatenate(paths, tmp_path / "all") == 60
    assert max(held) == 5
    assert pq.read_table(tmp_path / "all")["number"].to_pylist() == list(range(60))
    assert set(tmp_path.iterdir()) == {*paths, tmp_path / "all"}


def test_pieces_leave_the_disk_once_they_are_joined_and_a_retry_finds_their_part(tmp_path):
    paths = write_files(tmp_path, 3)
    digests = [files.digest(tmp_path, path.name) for path in paths]
    pieces = [Part(one.path, one.bytes, one.sha256, 1, "Q1", "Q2") for one in digests]
    ranges = [(SortedRange(key="all", low=(), parts=pieces), tmp_path)]
    parts = final_parts(ranges, 1e6, 1e6)
    assert not any(path.exists() for path in paths)
    assert final_parts(ranges, 1e6, 1e6) == parts
    ((part, path),) = parts.items()
    assert part.matches(path)
    assert pq.read_table(path)["number"].to_pylist() == [0, 1, 2]
