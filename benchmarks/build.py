"""Measure a whole build, with all its processes, beside `lbzip2 -dc` and a plain DuckDB conversion of the same dump.

Each rule's memory is shown beside its declaration, and the disk beside the forecast. It fails if either is passed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from snakemake.cli import parse_config

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.opening import reopen
from wikidata_parquet.build.state.records import Promoted, Usage
from wikidata_parquet.build.state.space import project
from wikidata_parquet.build.state.work import Job, begun_releases
from wikidata_parquet.build.watch.status import Watcher
from wikidata_parquet.settings import parse_settings

# What a DuckDB user would write: one file with a column of JSON for each part of an entity, neither typed nor sorted.
DUCKDB = """
import duckdb, sys
columns = dict.fromkeys(["labels", "descriptions", "aliases", "claims", "sitelinks"], "JSON") | {"id": "VARCHAR"}
duckdb.sql(f"SET threads = {sys.argv[1]}; SET preserve_insertion_order = false")
read = f"read_json('/dev/stdin', format = 'array', columns = {columns}, maximum_object_size = 64000000)"
duckdb.sql(f"COPY (FROM {read}) TO 'duckdb.parquet' (COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '100MB')")
"""
DECOMPRESS = {".bz2": "lbzip2 -dc", ".gz": "gzip -dc"}
COLUMNS = "{:<14}{:>5}{:>9}{:>10}{:>9}{:>11}{:>10}{:>9}"
# A job's entry in Snakemake's log has its rule, the path of its log, which ends in its number, and its resources.
DECLARATION = re.compile(r"^ +log: .*/logs/(\w+)/?(\d*)\.log.*\n(?: .*\n)*? +resources:.*\bmem_mb=(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Measure:
    cpu: float
    wall: float
    memory_mb: float  # of the largest process
    disk: list[tuple[float, int]]  # the time, and the bytes that the file system held beyond those at the start
    log: str

    @property
    def peak_disk(self) -> int:
        return max(size for _, size in self.disk)


def measure(command: list[str], folder: Path) -> Measure:
    started, used, disk = time.time(), shutil.disk_usage(folder).used, []
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        disk.append((time.time(), shutil.disk_usage(folder).used - used))
        time.sleep(0.05)
    _, status, usage = ended
    output = (folder / "output.log").read_text()
    if status:
        sys.exit(output[-3000:])
    return Measure(usage.ru_utime + usage.ru_stime, time.time() - started, usage.ru_maxrss * 1024 / 1e6, disk, output)


def row(
    name: str, jobs: object, cpu: float, wall: float, memory_mb: float, declared: object, disk: float, yardstick: float
) -> None:
    ratio = f"{cpu / yardstick:.2f}" if yardstick else ""
    print(COLUMNS.format(name, jobs, f"{cpu:.1f}", ratio, f"{wall:.1f}", round(memory_mb), declared, round(disk / 1e6)))


def whole(name: str, found: Measure, yardstick: float) -> None:
    row(name, "", found.cpu, found.wall, found.memory_mb, "", found.peak_disk, yardstick)


def by_rule(build: Measure, usages: dict[Job, Usage], yardstick: float) -> list[str]:
    """Prints a row for each rule. Returns a sentence for each job that took more memory than it declared."""
    declared = {
        Job(rule, int(number) if number else None): int(mb) for rule, number, mb in DECLARATION.findall(build.log)
    }
    jobs: dict[str, dict[Job, Usage]] = defaultdict(dict)
    for job, usage in sorted(usages.items(), key=lambda pair: pair[1].started):
        jobs[job.rule][job] = usage
    for rule, of_rule in jobs.items():
        some = of_rule.values()
        spans = [(usage.started - 0.1, usage.started + usage.wall_seconds + 0.1) for usage in some]
        disk = max((size for at, size in build.disk if any(start < at < end for start, end in spans)), default=0)
        cpu, wall = sum(usage.cpu_seconds for usage in some), sum(usage.wall_seconds for usage in some)
        largest = max(of_rule, key=lambda job: usages[job].peak_memory_mb)
        row(f"  {rule}", len(some), cpu, wall, usages[largest].peak_memory_mb, declared[largest], disk, yardstick)
    rest = build.cpu - sum(usage.cpu_seconds for usage in usages.values())
    print(f"  Snakemake, and jobs after their markers: {rest:.1f} CPU s")
    return [
        f"{job} took {usage.peak_memory_mb} MB, and declared {declared[job]}."
        for job, usage in usages.items()
        if usage.peak_memory_mb > declared[job]
    ]


def compare_disk(build: Measure, built: Build) -> list[str]:
    """Prints the peak beside the forecasts. Returns a sentence if it passed the one that counts as an upper bound."""
    rounds = built.records.rounds()
    tenth = next(one for one in rounds if one.measured >= built.plan.chunks / 10)
    guess, bound, last = (project(built, one).peak().together for one in (rounds[0], tenth, rounds[-1]))
    print(f"peak disk {build.peak_disk / 1e6:,.0f} MB, against these forecasts:")
    for when, size in (("at the start", guess), (f"after {tenth.measured} chunks", bound), ("after all chunks", last)):
        print(f"  {when}: {size / 1e6:,.0f} MB, {size / build.peak_disk:.2f} times the peak")
    return ["The disk passed its forecast."] if build.peak_disk > bound else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("config", nargs="*", help="KEY=VALUE")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--bz2", type=Path, help="the same dump as bzip2, for the yardstick")
    parser.add_argument("--no-duckdb", action="store_true")
    parser.add_argument("--keep", type=Path, help="move the release here")
    parser.add_argument("--folder", type=Path, help="build in this new folder, and keep it")
    options = parser.parse_args()
    dump = options.dump.absolute()
    compressed = (options.bz2 or dump).absolute()

    if options.folder:
        options.folder.mkdir(parents=True)

    with (
        nullcontext(options.folder)
        if options.folder
        else tempfile.TemporaryDirectory(dir=".", prefix="bench-") as place
    ):
        folder, yardstick = Path(place).absolute(), 0.0
        print(f"{dump.name}, {options.cores} cores")
        print(COLUMNS.format("", "jobs", "CPU s", "/ lbzip2", "wall s", "memory MB", "declared", "disk MB"))
        if compressed.suffix == ".bz2":
            lbzip2 = measure(["lbzip2", "-dc", f"-n{options.cores}", str(compressed)], folder)
            whole("lbzip2 -dc", lbzip2, yardstick := lbzip2.cpu)
        if not options.no_duckdb:
            pipeline = f'set -o pipefail; {DECOMPRESS.get(dump.suffix, "cat")} "$0" | "$1" -c "$2" {options.cores}'
            whole("DuckDB", measure(["bash", "-c", pipeline, str(dump), sys.executable, DUCKDB], folder), yardstick)
        run = [str(Path(sys.executable).with_name("wikidata-parquet")), "run", "--cores", str(options.cores)]
        build = measure([*run, "--config", f"source={dump}", *options.config], folder)
        whole("build", build, yardstick)
        with chdir(folder):
            settings = parse_settings({"source": str(dump)} | parse_config(options.config))
            built = replace(reopen(begun_releases()[0]), settings=settings, cores=options.cores)
            problems = by_rule(build, Watcher(built).usages(), yardstick) + compare_disk(build, built)
            promoted = built.records.read(Job("promote"), Promoted)
        print(
            f"cores busy {build.cpu / build.wall / options.cores:.0%}; published {promoted.bytes / 1e6:.1f} MB", end=""
        )
        print(
            f", {promoted.bytes / compressed.stat().st_size:.2f} of {compressed.name}" if compressed.is_file() else ""
        )
        if dump.is_dir():
            import pyarrow.parquet as pq  # a child's peak memory includes what this process held before

            footers = [pq.read_metadata(path) for path in dump.rglob("*.parquet")]
            text = sum(one.row_group(n).total_byte_size for one in footers for n in range(one.num_row_groups))
            print(f"{text / 1e6:,.0f} MB of JSON in the copy: {text / 1e6 / build.cpu:.0f} MB for each CPU second")
        if options.keep:
            shutil.move(promoted.location, options.keep)
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
