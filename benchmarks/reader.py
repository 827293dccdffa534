"""Measure the reader on a release in a folder: reader.py RELEASE [--class Q515] [--only look-ups|commands|hub]

Look-ups are timed in this process. Commands are timed as processes, start-up included. For the Hub, the release is put
on the tests' stand-in on loopback, which counts requests and bytes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from wikidata_parquet import Release, open_release

COMMAND = str(Path(sys.executable).with_name("wikidata-parquet"))
ROOT = Path(__file__).parents[1]
BULK = 100_000
HUMAN_COLUMNS = "label,description,P569,P27.label,P106[]"
RAREST = "SELECT value FROM triples WHERE property = ? AND truthy GROUP BY value ORDER BY count(*), value LIMIT 1"
FORMS = ("ids", "ndjson")


def time_look_ups(location: str, ids: pl.Series, title: str) -> None:
    """Times each look-up twice: in a newly opened release, whose cache is empty, and then again."""
    first, again = [], []
    for id_ in ids:
        release = open_release(location)
        for times in (first, again):
            started = time.perf_counter()
            release.get(id_)
            times.append(time.perf_counter() - started)
    for name, times in (("first", sorted(first)), ("again", sorted(again))):
        median, high, worst = (times[round(share * (len(times) - 1))] for share in (0.5, 0.95, 1))
        print(f"{title}, {name}: median {median:.2f} s, 95% within {high:.2f}, worst {worst:.2f}")


def time_process(title: str, arguments: list[str], stdin: Path) -> None:
    """Uses GNU time for the memory, because a child's own figure starts from that of this process."""
    with stdin.open("rb") as given, tempfile.TemporaryFile() as out:
        timed = ["time", "--format", "%e %U %S %M", *arguments]
        done = subprocess.run(timed, stdin=given, stdout=out, stderr=subprocess.PIPE, check=True)
        out.seek(0)
        lines = sum(1 for _ in out)
    wall, user, system, kilobytes = map(float, done.stderr.split()[-4:])
    print(f"{title}: {wall:.2f} s, {user + system:.2f} CPU-s, {kilobytes / 1000:.0f} MB, {lines:,} lines", flush=True)


def look_ups(location: str) -> None:
    release = open_release(location)
    for name in release.sets:
        time_look_ups(location, release.subset(set=name).sample(200, shuffle=True, seed=0), f"get, {name} set")
    widest = release.scan("links").group_by("id").len().top_k(1, by=["len", "id"]).collect()["id"]
    time_look_ups(location, widest, "get, the entity with the most sitelinks")


def values_of(release: Release, property_: str) -> pl.Series:
    query = "SELECT DISTINCT value FROM triples WHERE property = ? AND truthy AND value IS NOT NULL ORDER BY value"
    return release.sql(query, [property_])["value"]


def bulk_queries(real: pl.Series) -> pl.Series:
    """Copies of entities repeat their titles and identifiers, so made-up ones that match nothing fill the list."""
    real = real.unique().sort().head(BULK)
    filling = real.sample(BULK - len(real), with_replacement=True, seed=0)
    return pl.concat([real, filling + pl.int_range(len(filling), eager=True).cast(pl.String)]).shuffle(0)


def commands(location: str, root: str) -> None:
    release = open_release(location)
    ids = release.scan("entities").select("id").collect()["id"].shuffle(0)
    titles, dois = release.scan("links", sites="enwiki").collect()["title"], values_of(release, "P356")
    runs = [
        *((f"get, {count:,} ids", ["get"], ids[:count]) for count in (1, 100, 10_000)),
        (f"labels, {BULK:,} ids", ["labels", "--language", "de-ch"], ids[:BULK]),
        ("find, a name", ["find"], ["douglas adams"]),
        ("find, a URL", ["find"], ["https://en.wikipedia.org/wiki/Douglas_Adams"]),
        ("find, an identifier", ["find", "--property", "P214"], ["113230702"]),
        (f"find, {BULK:,} titles", ["find", "--site", "enwiki"], bulk_queries(titles)),
        (f"find, {BULK:,} DOIs", ["find", "--property", "P356"], bulk_queries(dois)),
        ("table of humans", ["table", "--instance-of", "Q5", "--columns", HUMAN_COLUMNS], []),
        *((f"subset {root} as {form}", ["subset", "--instance-of", root, "--format", form], []) for form in FORMS),
        ("verify", ["verify"], []),
    ]
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder) / "input.txt"
        for title, (command, *arguments), lines in runs:
            listed.write_text("\n".join(lines), "utf-8")
            time_process(title, [COMMAND, command, location, *arguments], listed)


def hub(location: str) -> None:
    sys.path += [str(ROOT / "tests"), str(ROOT / "tests/reader")]
    from support.hub import CLIENT_ENVIRONMENT, serve_hub

    with tempfile.TemporaryDirectory() as folder, serve_hub(Path(folder) / "hub") as stand_in:
        os.environ.update(CLIENT_ENVIRONMENT, HF_ENDPOINT=stand_in.url, HF_HOME=f"{folder}/home")
        from uploads import upload  # The Hub's client reads its endpoint when it is imported.

        stand_in.reset()
        local, remote = Path(location), f"hf://{stand_in.owner}"
        upload(local / "latest" if (local / "latest").exists() else local, "v1")
        release = open_release(location)

        def traffic(ask: Callable[[Release], object]) -> tuple[float, int]:
            """Returns the megabytes, and the requests that count against the Hub's quota, beyond the manifests."""
            opened, before = open_release(remote), stand_in.stats()
            ask(opened)
            after = stand_in.stats()
            requests = after["routes"]["resolve"] - before["routes"]["resolve"]
            return (after["bytes_downloaded"] - before["bytes_downloaded"]) / 1e6, requests

        # In a dump of copies, an identifier matches every copy of its entity. The rarest is most like a real one.
        for property_ in ("P214", "P356"):
            for texts in (release.sql(RAREST, [property_])["value"], values_of(release, property_).sample(5, seed=0)):
                finds = [partial(Release.find, queries=text.lower(), property=property_) for text in texts]
                megabytes, requests = map(max, zip(*map(traffic, finds), strict=True))
                matches = max(len(find(release)) for find in finds)
                print(f"find {property_}, up to {matches} matches: at most {megabytes:.2f} MB and {requests} requests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release")
    parser.add_argument("--class", dest="root", default="Q515")
    parser.add_argument("--only", choices=["look-ups", "commands", "hub"])
    options = parser.parse_args()
    for name, measure in (("look-ups", look_ups), ("commands", partial(commands, root=options.root)), ("hub", hub)):
        if options.only in (None, name):
            measure(options.release)


if __name__ == "__main__":
    main()
