"""However a dump is compressed and cut, each line has exactly one chunk; and damage never passes for data."""

import bz2
import gzip
import io
import json
import os
import random
import shutil
import subprocess
import tracemalloc
import zlib
from itertools import pairwise

import pyarrow as pa
import pytest

from support.dumps import pack
from wikidata_parquet.errors import UserError
from wikidata_parquet.sources.dumps import bzip2, lines
from wikidata_parquet.sources.dumps.lines import DumpLines
from wikidata_parquet.sources.dumps.local_dump import LocalDump
from wikidata_parquet.sources.remote.remote_dump import RemoteDump
from wikidata_parquet.sources.source import Coverage

# FUZZ_SEEDS=300 makes a fuzz run of the seeded tests.
SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "3")))


def lbzip2(text, rng):
    if not shutil.which("lbzip2"):
        pytest.skip("lbzip2 is not installed")
    return subprocess.run(["lbzip2", "-1"], input=text, capture_output=True, check=True).stdout


def in_pieces(compress):
    def compressor(text, rng):
        cuts = sorted([0, len(text), *rng.choices(range(len(text)), k=rng.randint(1, 25))] + [len(text) // 2] * 2)
        return b"".join(compress(text[start:stop]) for start, stop in pairwise(cuts))

    return compressor


def official_gzip(text, rng):
    """Whole entities in a member, and the commas between them in members of their own."""
    return gzip.compress(b",\n").join(map(gzip.compress, text.split(b",\n")))


PACKERS = {
    "plain": lambda text, rng: text,
    "bzip2": lambda text, rng: bz2.compress(text, 1),
    "lbzip2": lbzip2,
    "bzip2 streams": in_pieces(lambda piece: bz2.compress(piece, 1)),
    "one gzip member": lambda text, rng: gzip.compress(text),
    "gzip members": in_pieces(gzip.compress),
    "official gzip": official_gzip,
}


def random_lines(rng):
    """Some are longer than a bzip2 block."""
    lengths = [rng.choice([0, 5, 300, 4000]) for _ in range(rng.randint(1, 60))] + [rng.randrange(120_000)] * 2
    rng.shuffle(lengths)
    return [b'{"%d":"%b"}' % (number, rng.randbytes(length).hex().encode()) for number, length in enumerate(lengths)]


def read(compressed, chunk_bytes, name="dump.json", excerpt=False):
    file = io.BytesIO(compressed)
    dump, covered, found = LocalDump.of(file, name).in_chunks(chunk_bytes, 1), Coverage(), []
    for number in range(dump.chunks):
        chunk = DumpLines(file, dump.compression, dump.offset(number), dump.offset(number + 1), excerpt)
        found += [line for batch in chunk for line in batch.view(pa.binary()).to_pylist()]
        covered = dump.add_coverage(covered, number, chunk.coverage, excerpt)
    return found


def as_array(some):
    return b"[\n" + b",\n".join(some) + b"\n]\n"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("compressor", PACKERS)
def test_any_chunk_size_gives_every_line_once(compressor, seed, monkeypatch):
    rng = random.Random(f"{compressor} {seed}")
    monkeypatch.setattr(lines, "BATCH_BYTES", rng.choice([1, 50_000, 10**7]))
    expected = random_lines(rng)
    compressed = PACKERS[compressor](rng.choice([as_array, b"\n".join])(expected), rng)
    for chunks in (1, 2, rng.uniform(2, 9), rng.uniform(9, 60)):
        assert read(compressed, int(len(compressed) / chunks) + 1) == expected


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2"])
@pytest.mark.parametrize("chunk_bytes", [1, 2, 3, 7])
def test_a_chunk_may_begin_at_any_byte(suffix, chunk_bytes):
    expected = [b'{"a":1}', b"{}", b'{"long":"enough to span units"}']
    assert read(pack(as_array(expected), suffix, unit_bytes=9), chunk_bytes) == expected


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("compressor", list(PACKERS)[1:])
def test_damage_is_refused_unless_it_changes_no_line(compressor, seed):
    rng = random.Random(f"{compressor} {seed}")
    expected = random_lines(rng)
    compressed = PACKERS[compressor](as_array(expected), rng)
    refused = 0
    for _ in range(3):
        at, span = rng.randrange(4, len(compressed) - 1), rng.randint(1, 99)
        flipped = compressed[:at] + bytes([compressed[at] ^ 1 << rng.randrange(8)]) + compressed[at + 1 :]
        for damaged in (flipped, compressed[:at], compressed[:at] + compressed[at + span :], compressed + b"junk"):
            try:
                assert read(damaged, len(compressed) // rng.randint(1, 9), "wikidata-20260928-all.json") == expected
            except UserError:
                refused += 1
    assert refused >= 9


def test_a_bzip2_mark_that_occurs_by_chance_is_passed_over(monkeypatch):
    def with_chance_marks(data, find_marks=bzip2.find_marks):
        marks = list(find_marks(data))
        chance = [bzip2.Mark(mark.bit + gap, crc) for mark in marks[:-2] for gap, crc in [(20_001, 7), (29_000, None)]]
        return sorted(marks + chance)

    monkeypatch.setattr(bzip2, "find_marks", with_chance_marks)
    expected = [b'{"%b"}' % random.Random(number).randbytes(2000).hex().encode() for number in range(100)]
    for chunk_bytes in (2000, 30_000):
        assert read(bz2.compress(as_array(expected), 1), chunk_bytes) == expected


def test_gzip_magic_inside_a_member_is_passed_over():
    expected = [b'{"a":"\x1f\x8b\x08\x00%d, and so on and so forth"}' % number for number in range(50)]
    assert read(gzip.compress(as_array(expected), compresslevel=0) + bytes(700), 100) == expected


@pytest.mark.parametrize(
    "text",
    [
        b'[\n{"a":1},\n{"b":2},\n]',
        b'[\n{"a":1},\n{"b":2},\n',
        b'\xef\xbb\xbf[\r\n{"a":1},\r\n{"b":2}\r\n]\r\n',
        b'\n\n[ \n  {"a":1} ,  \n\n\t{"b":2}\n]    \n\n',
        b'[{"a":1}\n,{"b":2}]',
        b'[{"a":1}, {"b":2}]\r\n',
        b'[\n{"a":1}\n]\n\xef\xbb\xbf[\n{"b":2}\n]\n',
    ],
)
def test_an_excerpt_cut_by_hand_reads_like_a_clean_one(text):
    assert read(text, 5) == [b'{"a":1}', b'{"b":2}']


def test_an_official_dump_must_end_in_a_bracket():
    cut = gzip.compress(b'[\n{"a":1}') + gzip.compress(b",\n")
    assert read(cut, 10, "excerpt.json.gz") == [b'{"a":1}']
    with pytest.raises(UserError, match="does not end in `]`"):
        read(cut, 10, "wikidata-20260928-all.json.gz")


def test_a_remote_array_must_end_in_a_bracket_unless_it_is_an_excerpt():
    dump = RemoteDump(name="any.json", bytes=4, fingerprint="", compression="plain", url="", version="")
    unclosed = Coverage(next_unit=32, closed=False, opened=True)
    with pytest.raises(UserError, match="excerpt=true"):
        dump.check_whole(unclosed, excerpt=False)
    dump.check_whole(unclosed, excerpt=True)


def text_before_the_cut(compressed):
    """Returns what the standard library can decompress."""
    text, is_bzip2 = b"", compressed.startswith(b"BZh")
    if compressed.startswith(b"["):
        return compressed
    while compressed:
        unpacker = bz2.BZ2Decompressor() if is_bzip2 else zlib.decompressobj(31)
        text += unpacker.decompress(compressed)
        while is_bzip2 and not unpacker.eof and (more := unpacker.decompress(b"")):
            text += more
        compressed = unpacker.unused_data
    return text


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("compressor", PACKERS)
def test_an_excerpt_gives_its_whole_lines_at_any_chunk_size(compressor, seed):
    rng = random.Random(f"{compressor} {seed}")
    expected = random_lines(rng)
    compressed = PACKERS[compressor](as_array(expected), rng)
    cut = compressed[: rng.randrange(len(compressed) // 2, len(compressed) - 200)]
    for chunks in (1, 2, 7, 40):
        chunk_bytes = len(cut) // chunks + 1
        assert read(cut, chunk_bytes, excerpt=True) == expected[: text_before_the_cut(cut).count(b"}")]
        with pytest.raises(UserError, match=r"cut short.*excerpt=true"):
            read(cut, chunk_bytes, "wikidata-20260928-all.json")


@pytest.mark.parametrize("suffix", [".gz", ".bz2"])
def test_damage_before_the_end_of_an_excerpt_is_refused(suffix):
    compressed = pack(as_array(random_lines(random.Random(0))), suffix)
    with pytest.raises(UserError, match="corrupt"):
        read(compressed[:900] + bytes(20) + compressed[920:], len(compressed), excerpt=True)


A, B = {"id": "Q1", "title": "a }\n ü"}, {"id": "Q2", "lastrevid": 2}
RESPONSE = {"entities": {"Q1": A, "Q2": B}, "success": 1}
FIRST, SECOND = (json.dumps({"entities": {one["id"]: one}}) for one in (A, B))
SEVERAL = {
    "one response": json.dumps(RESPONSE),
    "warnings first": json.dumps({"warnings": {"main": {"*": "x"}}} | RESPONSE),
    "one a line": f'\ufeff{FIRST}\r\n{{"entities":[]}}\r\n{SECOND}\r\n',
    "appended by curl": FIRST + SECOND,
    "after an entity": f"{json.dumps(A)}\n{SECOND}",
    "an array of responses": f"[\n{FIRST},\n{SECOND}]",
    "a list of responses": f"[{FIRST}, {SECOND}]",
    "two lists": json.dumps([A]) + json.dumps([B]),
    "CR only": f"[\r{json.dumps(A)},\r{json.dumps(B)}\r]\r",
}


@pytest.mark.parametrize("form", SEVERAL)
@pytest.mark.parametrize("chunk_bytes", [7, 1000])
def test_responses_and_lists_give_a_line_for_each_entity(form, chunk_bytes):
    assert list(map(json.loads, read(SEVERAL[form].encode(), chunk_bytes))) == [A, B]


def test_pretty_printed_text_keeps_its_digits_and_must_be_whole(monkeypatch):
    text = b'{\n  "entities": {\n    "Q1": {\n "a": 1.10\n}}}\n[\n {\n "b": 2\n }\n]'
    assert read(text, 1000) == [b'{"a":1.10}', b'{"b":2}']
    with pytest.raises(UserError, match="pretty-printed, but is not whole JSON"):
        read(text[:-1], 1000)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 30)
    with pytest.raises(UserError, match="pretty-printed and over"):
        read(text, 1000)


def test_blank_lines_take_no_more_memory_than_their_text():
    compressed = bz2.compress(b'{"a":1}' + b"\n" * 10**7 + b",\r\n" * 10**5 + b'{"b":2}\n')
    tracemalloc.start()
    found = read(compressed, len(compressed))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [b'{"a":1}', b'{"b":2}']
    assert peak < 5 * 10**7


def test_an_endless_line_is_refused_without_being_read_to_its_end():
    file = io.BytesIO(gzip.compress(b"x" * 10**7, 1) * 100)
    with pytest.raises(UserError, match="longer than 128 MB"):
        list(DumpLines(file, "gz", 0, len(file.getvalue())))
    assert file.tell() < len(file.getvalue()) / 3
