"""Write a dump of any number of lexemes, made from a few and laid out as Wikimedia's are.

Each copy gets its own id, statement ids and revision, and a random ending on its lemmas, forms and glosses. Statements
repeat from copy to copy, which flatters output sizes.
"""

import argparse
import gzip
import hashlib
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

from make_dump import BATCH_BYTES, SHARDS, write

from wikidata_parquet.sources.dumps.sample import sample_entities

STATEMENT_ID = re.compile(rb"\$[0-9A-Fa-f-]{36}\"")
TERM_END = re.compile(rb'(\{"language":"[^"]*","value":"(?:[^"\\]|\\.)*)"')
PAGE_NUMBER = re.compile(rb'"(pageid|lastrevid)":\d+')


def templates(seed: Path | None) -> list[bytes]:
    """Returns the seed's lexemes as a current dump writes them, with marks where each copy differs."""
    entities = map(json.loads, gzip.decompress(seed.read_bytes()).splitlines()) if seed else sample_entities()
    lines = []
    for lexeme in (one for one in entities if one["type"] == "lexeme"):
        line = json.dumps(lexeme, separators=(",", ":")).encode().replace(b'"claims":[]', b'"claims":{}')
        line = re.sub(rb"\b%b\b" % lexeme["id"].encode(), b"L\1", line)
        line = PAGE_NUMBER.sub(b'"\\1":\1', line)
        lines.append(STATEMENT_ID.sub(b'$\3"', TERM_END.sub(b'\\1\2"', line)))
    return lines


def lexeme_line(template: bytes, number: int, rng: random.Random) -> bytes:
    ending = bytes(rng.choices(b"abcdefghijklmnopqrstuvwxyz", k=4))
    first, *rest = template.replace(b"\1", b"%d" % number).replace(b"\2", ending).split(b"\3")
    digits = (b"%032X" % rng.getrandbits(128) for _ in rest)
    ids = (b"-".join([one[:8], one[8:12], one[12:16], one[16:20], one[20:]]) for one in digits)
    return first + b"".join(id_ + piece for id_, piece in zip(ids, rest, strict=True))


def pieces(seeds: list[bytes], count: int) -> Iterator[bytes]:
    rng = random.Random(0)
    numbers = sorted(range(1, count + 1), key=lambda n: int(hashlib.sha1(b"L%d" % n).hexdigest()[:8], 16) % SHARDS)
    step, size = BATCH_BYTES * len(seeds) // sum(map(len, seeds)), 0
    for start in range(0, count, step):
        yield b",\n" if start else b"[\n"
        yield (batch := b",\n".join(lexeme_line(rng.choice(seeds), n, rng) for n in numbers[start : start + step]))
        size += len(batch)
    yield b"\n]\n"
    print(f"{count:,} lexemes, {size / 1e6:,.0f} MB of JSON")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a .json, .json.gz or .json.bz2")
    parser.add_argument("--seed", type=Path, help="a small .ndjson.gz of lexemes; by default the built-in sample's")
    parser.add_argument("--count", type=int, default=1_000_000)
    options = parser.parse_args()
    write(options.out, pieces(templates(options.seed), options.count))


if __name__ == "__main__":
    main()
