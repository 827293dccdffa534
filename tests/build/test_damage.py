"""Nothing wrong is promoted, and every kind of damage has a way on."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.builds import JobError, build, build_until, contents, follow_advice
from wikidata_parquet import cli
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.errors import UserError
from wikidata_parquet.sorting import merging, part_writer, range_sorter, runs
from wikidata_parquet.sorting.work_form import to_published_shared

WORK, STORE = "work/small", "published/.build-small"


@pytest.fixture(scope="module")
def config(small):
    """The claims are a wave of their own, and the labels follow."""
    return small | {"tables": "claims,labels,claims_labels", "languages": "en", "group_min_gb": 4e-5}


@pytest.fixture(scope="module")
def expected(tmp_path_factory, config):
    return contents(build(tmp_path_factory.mktemp("undisturbed"), **config))


def flip(path):
    content = bytearray(path.read_bytes())
    content[min(60, len(content) - 1)] ^= 0xFF
    path.write_bytes(content)


# When the run stops, which file is hit, and what must be made again. None: the run mends it unasked.
CASES = [
    (Job("process", 0), f"{WORK}/processed/0000/main-claims.parquet", "chunk 0"),
    (Job("process", 0), f"{WORK}/records/process/0000.json", "chunk 0"),
    (Job("partition", 1), f"{WORK}/records/partition/0001.json", "chunk 1"),
    (Job("plan_group", 0), f"{WORK}/partitioned/0000/main-labels.parquet", "chunk 0"),
    (Job("plan_group", 0), f"{WORK}/partitioned/0000/main-labels.audit.json", "chunk 0"),
    (Job("plan_group", 0), f"{WORK}/partitioned/0000/occurrences-0.ids", "chunk 0"),
    (Job("plan_group", 0), f"{WORK}/records/plan_group/0000.json", "build"),
    (Job("plan_group", 0), f"{WORK}/records/plan_chunks.json", "build"),
    (Job("merge", 0), f"{WORK}/staging/0000/wikidata-claims/_groups/*", "group 0"),
    (Job("merge", 0), f"{WORK}/records/merge/0000.json", "group 0"),
    (Job("upload", 0), f"{STORE}/wikidata-claims/_groups/*", None),
    (Job("cleanup", 0), f"{WORK}/markers/merge/0000.json", None),
    (Job("cleanup", 0), f"{WORK}/ids/0000/occurrences.ids", "group 0"),
    (Job("cleanup", 0), f"{STORE}/wikidata-claims/_groups/*", "group 0"),
    (Job("publish", 0), f"{STORE}/wikidata-labels/_groups/chunks-0000-*", "group 0"),
    (Job("plan_parts"), f"{WORK}/tasks/0000.json", "finalise"),
    (Job("publish", 0), f"{WORK}/tasks/decisions.json", "finalise"),
    (Job("sort", 0), f"{WORK}/parts/0000/main.ids", "finalise"),
    (Job("publish", 0), f"{WORK}/mentions/main.ids", "build"),
    (Job("sort", 0), f"{WORK}/parts/0000/main-claims-0.parquet", "finalise"),
    (Job("publish", 0), f"{STORE}/wikidata-claims/all/part-*", "build"),
]


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()], ids=["flipped", "deleted"])
@pytest.mark.parametrize(("stop", "pattern", "scope"), CASES, ids=[f"{stop}-{path}" for stop, path, _ in CASES])
def test_a_damaged_file_is_made_again_or_the_message_says_how(tmp_path, config, expected, stop, pattern, scope, harm):
    build_until(tmp_path, stop, **config)
    (victim,) = tmp_path.glob(pattern)
    harm(victim)
    if scope:
        with pytest.raises((JobError, UserError), match="missing or damaged") as failure:
            build(tmp_path, **config)
        assert not (tmp_path / "published/small").exists()
        assert follow_advice(str(failure.value)) == scope
    assert contents(build(tmp_path, **config)) == expected


def altered(rows):
    values = rows["value"].to_pylist()
    values[0] = chr(ord(values[0][0]) ^ 1) + values[0][1:] if values[0] else "x"
    return rows.set_column(rows.schema.get_field_index("value"), "value", pa.array(values))


SLIPS = {
    "dropped": lambda rows: rows[1:],
    "doubled": lambda rows: pa.concat_batches([rows, rows[:1]]),
    "altered": altered,
}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize(
    ("stop", "pattern"),
    [
        (Job("process", 0), f"{WORK}/processed/0000/main-labels.parquet"),
        (Job("partition", 0), f"{WORK}/partitioned/0000/main-claims.parquet"),
        (Job("merge", 0), f"{WORK}/staging/0000/wikidata-labels/_groups/*"),
        (Job("cleanup", 0), f"{STORE}/wikidata-labels/_groups/*"),
        (Job("fetch", 0), f"{STORE}/wikidata-claims/_groups/chunks-0000-*"),
        (Job("sort", 0), f"{WORK}/parts/0000/main-claims-0.parquet"),
        (Job("publish", 0), f"{STORE}/wikidata-claims/all/part-*"),
    ],
    ids=str,
)
def test_a_row_that_changes_between_two_steps_stops_the_run(tmp_path, config, stop, pattern, slip):
    build_until(tmp_path, stop, **config)
    (victim,) = tmp_path.glob(pattern)
    (rows,) = pq.ParquetFile(victim).read().combine_chunks().to_batches()
    pq.write_table(pa.table(SLIPS[slip](rows)), victim)
    with pytest.raises(JobError, match="redo"):
        build(tmp_path, **config)
    assert not (tmp_path / "published/small").exists()


def reversed_among_rows(*names):
    def slip(rows):
        for name in set(names) & set(rows.column_names):
            rows = rows.set_column(rows.column_names.index(name), name, rows[name][::-1])
        return rows

    return slip


@pytest.mark.parametrize(
    ("module", "slip"),
    [
        *((module, slip) for module in (merging, range_sorter) for slip in SLIPS.values()),
        *((range_sorter, reversed_among_rows(name)) for name in ("rank", "qualifiers", "refs", "truthy", "details")),
    ],
)
def test_a_row_that_changes_within_a_step_stops_the_run(tmp_path, config, monkeypatch, module, slip):
    """No file's hash can show this: only the counts and the checksum."""
    monkeypatch.setattr(module, "sort_rows", lambda table, some: runs.sort_rows(table, [slip(some[0]), *some[1:]]))
    with pytest.raises(JobError, match="redo"):
        build(tmp_path, **config)
    assert not (tmp_path / "published/small").exists()


def test_a_value_that_changes_on_its_way_to_the_published_form_stops_the_run(tmp_path, config, monkeypatch):
    monkeypatch.setattr(part_writer, "to_published_shared", lambda *both: altered(to_published_shared(*both)))
    with pytest.raises(JobError, match="redo"):
        build(tmp_path, **config)
    assert not (tmp_path / "published/small").exists()


def test_a_parquet_library_that_writes_other_rows_stops_the_run(tmp_path, config, monkeypatch):
    class Faulty(part_writer.Writer):
        def write_row_group(self, rows):
            super().write_row_group(reversed_among_rows("rank")(rows))

    monkeypatch.setattr(part_writer, "Writer", Faulty)
    with pytest.raises(JobError, match="when they are read back"):
        build(tmp_path, **config)


def test_redo_refuses_what_makes_no_sense(tmp_path, config, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    build_until(tmp_path, Job("merge", 0), **config)
    for words, message in [("chunk 99", "no chunk 99"), ("group 9", "no group 9"), ("chunk", "redo chunk NUMBER")]:
        assert cli.main(["redo", *words.split()]) == 1
        assert message in capsys.readouterr().err
    assert cli.main(["redo", "chunk", "1"]) == 0
    assert "group 0 (chunks 0 to" in capsys.readouterr().out
    release = build(tmp_path, **config)
    for words in ("build", "group 0"):
        assert cli.main(["redo", *words.split()]) == 1
        assert "is published" in capsys.readouterr().err
    assert contents(release)
