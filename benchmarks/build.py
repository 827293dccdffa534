"""Time a whole build, with all its processes, beside `lbzip2 -dc` and a plain DuckDB conversion of the same dump."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from wikidata_parquet.build.state.opening import reopen
from wikidata_parquet.build.state.records import Promoted, Usage
from wikidata_parquet.build.state.work import Job, begun_releases
from wikidata_parquet.build.watch.status import Watcher

# What a DuckDB user would write: one file with a column of JSON for each part of an entity, neither typed nor sorted.
DUCKDB = """
import duckdb, sys
columns = dict.fromkeys(["labels", "descriptions", "aliases", "claims", "sitelinks"], "JSON") | {"id": "VARCHAR"}
duckdb.sql(f"SET threads = {sys.argv[1]}; SET preserve_insertion_order = false")
read = f"read_json('/dev/stdin', format = 'array', columns = {columns}, maximum_object_size = 64000000)"
duckdb.sql(f"COPY (FROM {read}) TO 'duckdb.parquet' (COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '100MB')")
"""
UNPACK = {".bz2": "lbzip2 -dc", ".gz": "gzip -dc"}


@dataclass(frozen=True)
class Measure:
    cpu: float
    wall: float
    memory_mb: float  # of the largest process
    disk: list[tuple[float, int]]  # the time, and the bytes that the file system held beyond those at the start


def measure(command: list[str], folder: Path) -> Measure:
    started, used, disk = time.time(), shutil.disk_usage(folder).used, []
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        disk.append((time.time(), shutil.disk_usage(folder).used - used))
        time.sleep(0.05)
    _, status, usage = ended
    if status:
        sys.exit((folder / "output.log").read_text()[-3000:])
    return Measure(usage.ru_utime + usage.ru_stime, time.time() - started, usage.ru_maxrss * 1024 / 1e6, disk)


def row(name: str, jobs: object, cpu: float, wall: float, memory_mb: float, disk: float, yardstick: float) -> None:
    ratio = f"{cpu / yardstick:.2f}" if yardstick else ""
    print(f"{name:<14}{jobs:>5}{cpu:>9.1f}{ratio:>10}{wall:>9.1f}{memory_mb:>11.0f}{disk / 1e6:>9.0f}")


def whole(name: str, found: Measure, yardstick: float) -> None:
    row(name, "", found.cpu, found.wall, found.memory_mb, max(size for _, size in found.disk), yardstick)


def by_rule(build: Measure, usages: dict[Job, Usage], yardstick: float) -> None:
    jobs = defaultdict(list)
    for job, usage in sorted(usages.items(), key=lambda pair: pair[1].started):
        jobs[job.rule].append(usage)
    for rule, some in jobs.items():
        spans = [(usage.started - 0.1, usage.started + usage.wall_seconds + 0.1) for usage in some]
        disk = max((size for at, size in build.disk if any(start < at < end for start, end in spans)), default=0)
        cpu, wall = sum(usage.cpu_seconds for usage in some), sum(usage.wall_seconds for usage in some)
        row(f"  {rule}", len(some), cpu, wall, max(usage.peak_memory_mb for usage in some), disk, yardstick)
    rest = build.cpu - sum(usage.cpu_seconds for usage in usages.values())
    print(f"  Snakemake, and jobs after their markers: {rest:.1f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("config", nargs="*", help="KEY=VALUE")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--bz2", type=Path, help="the same dump as bzip2, for the yardstick")
    parser.add_argument("--no-duckdb", action="store_true")
    parser.add_argument("--keep", type=Path, help="move the release here")
    options = parser.parse_args()
    dump = options.dump.absolute()
    packed = (options.bz2 or dump).absolute()

    with tempfile.TemporaryDirectory(dir=".", prefix="bench-") as temporary:
        folder, yardstick = Path(temporary).absolute(), 0.0
        print(f"{dump.name}, {options.cores} cores")
        print(f"{'':<14}{'jobs':>5}{'CPU s':>9}{'/ lbzip2':>10}{'wall s':>9}{'memory MB':>11}{'disk MB':>9}")
        if packed.suffix == ".bz2":
            lbzip2 = measure(["lbzip2", "-dc", f"-n{options.cores}", str(packed)], folder)
            whole("lbzip2 -dc", lbzip2, yardstick := lbzip2.cpu)
        if not options.no_duckdb:
            pipeline = f'set -o pipefail; {UNPACK.get(dump.suffix, "cat")} "$0" | "$1" -c "$2" {options.cores}'
            whole("DuckDB", measure(["bash", "-c", pipeline, str(dump), sys.executable, DUCKDB], folder), yardstick)
        run = [str(Path(sys.executable).with_name("wikidata-parquet")), "run", "--cores", str(options.cores)]
        build = measure([*run, "--config", f"source={dump}", *options.config], folder)
        whole("build", build, yardstick)
        with chdir(folder):
            built = reopen(begun_releases()[0])
            by_rule(build, Watcher(built).usages(), yardstick)
            promoted = built.read(Job("promote"), Promoted)
        print(
            f"cores busy {build.cpu / build.wall / options.cores:.0%}; published {promoted.bytes / 1e6:.1f} MB", end=""
        )
        print(f", {promoted.bytes / packed.stat().st_size:.2f} of {packed.name}" if packed.is_file() else "")
        if dump.is_dir():
            import pyarrow.parquet as pq  # a child's peak memory includes what this process held before

            footers = [pq.read_metadata(path) for path in dump.rglob("*.parquet")]
            text = sum(one.row_group(n).total_byte_size for one in footers for n in range(one.num_row_groups))
            print(f"{text / 1e6:,.0f} MB of JSON in the copy: {text / 1e6 / build.cpu:.0f} MB for each CPU second")
        if options.keep:
            shutil.move(promoted.location, options.keep)


if __name__ == "__main__":
    main()
