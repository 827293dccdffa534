"""Time the reader on a release: reader.py RELEASE [--class Q515] [--dump DUMP.json --filter wikibase-dump-filter]

Look-ups are timed in this process. Commands are timed as processes, start-up included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from wikidata_parquet import Release, open_release

COMMAND = str(Path(sys.executable).with_name("wikidata-parquet"))


def time_look_ups(location: str, ids: pl.Series, title: str) -> None:
    """Each is the first in a newly opened release, which has nothing in its cache, and is then repeated."""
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
    """GNU time reports the memory: a child's own figure starts from that of this process."""
    with stdin.open("rb") as given, tempfile.TemporaryFile() as out:
        timed = ["time", "--format", "%e %U %S %M", *arguments]
        done = subprocess.run(timed, stdin=given, stdout=out, stderr=subprocess.PIPE, check=True)
        out.seek(0)
        lines = sum(1 for _ in out)
    wall, user, system, kilobytes = map(float, done.stderr.split()[-4:])
    print(f"{title}: {wall:.2f} s, {user + system:.2f} CPU-s, {kilobytes / 1000:.0f} MB, {lines:,} lines", flush=True)


def with_subclasses(release: Release, root: str) -> list[str]:
    """The other tool cannot find them, so it is given them for nothing."""
    classes = {root}
    while more := set(release.subset(properties={"P279": classes})) - classes:
        classes |= more
    return sorted(classes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release")
    parser.add_argument("--class", dest="root", default="Q515")
    parser.add_argument("--dump", type=Path, help="the release's source as plain JSON, for wikibase-dump-filter")
    parser.add_argument("--filter", default="wikibase-dump-filter", help="where that command is")
    options = parser.parse_args()
    release, nothing = open_release(options.release), Path(os.devnull)

    for name in release.sets:
        time_look_ups(options.release, release.subset(set=name).sample(200, shuffle=True, seed=0), f"get, {name} set")
    widest = release.scan("links").group_by("id").len().top_k(1, by=["len", "id"]).collect()["id"]
    time_look_ups(options.release, widest, "get, the entity with the most sitelinks")
    ids = release.scan("entities").collect()["id"].shuffle(0)
    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder) / "ids.txt"
        for command, count in (("get", 1), ("get", 100), ("get", 10_000), ("labels --language de-ch", 100_000)):
            listed.write_text("\n".join(ids[:count]))
            time_process(f"{command}, {count:,} ids", [COMMAND, *command.split(), options.release], listed)
    for form in ("ids", "ndjson"):
        subset = [COMMAND, "subset", options.release, "--instance-of", options.root, "--format", form]
        time_process(f"subset {options.root} as {form}", subset, nothing)
    time_process("verify", [COMMAND, "verify", options.release], nothing)
    if options.dump:
        with tempfile.NamedTemporaryFile("w") as claim:  # it takes a long condition only from a file
            print("P31:" + ",".join(with_subclasses(release, options.root)), file=claim, flush=True)
            time_process("wikibase-dump-filter", [options.filter, "--quiet", "--claim", claim.name], options.dump)


if __name__ == "__main__":
    main()
