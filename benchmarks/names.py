"""Measure `find`, `match` and the table `names`. What a command makes in FOLDER is used again by the next run.

names.py speed FOLDER [--names 500000 5000000]    `find` of one name, and `match` of 10,000 rows
names.py hub FOLDER [--names 500000 5000000]      the traffic of `find`, counted by the tests' stand-in on loopback
names.py accuracy FOLDER DUMP.json.bz2            both commands on spoilt names of that dump's people and places
names.py build FOLDER DUMP                        the CPU time of builds with and without `names`
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import make_sheets
import polars as pl

from wikidata_parquet import open_release
from wikidata_parquet.format.datasets import Selection

COMMAND = str(Path(sys.executable).with_name("wikidata-parquet"))
ROOT = Path(__file__).parents[1]
HINTS = {"born": "P569", "country": "P17", "viaf": "P214"}
SHEET_ROWS, REAL_ROWS, FINDS = 10_000, 2000, 7


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.cpu:.2f} CPU s, {self.megabytes:.0f} MB"


def run(*arguments: object, folder: Path | None = None) -> Cost:
    """Uses GNU time for the memory, because a child's own figure starts from that of this process."""
    timed = ["time", "--format", "%e %U %S %M", COMMAND, *map(str, arguments)]
    done = subprocess.run(timed, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    wall, user, system, kilobytes = map(float, done.stderr.split()[-4:])
    return Cost(wall, user + system, kilobytes * 1024 / 1e6)


def build(folder: Path, dump: Path, *settings: str, cores: int | str = "all") -> Cost:
    return run("run", "--cores", cores, "--config", f"source={dump.absolute()}", *settings, folder=folder)


def prepared(folder: Path, make: Callable[[Path], pl.DataFrame]) -> tuple[Path, Path]:
    """Returns a release and its sheet. `make` writes the dump, and returns the sheet."""
    if not (sheet := folder / "sheet.csv").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        rows = make(dump := folder / "people.json")
        build(folder, dump)
        dump.unlink()
        rows.write_csv(sheet)
    return folder / "published/latest", sheet


def made_up(folder: Path, names: int) -> tuple[Path, Path]:
    return prepared(folder / f"names-{names}", lambda dump: make_sheets.made_up(dump, names, SHEET_ROWS))


def unspoilt(sheet: Path, has_namesakes: bool = False) -> pl.Series:
    rows = pl.read_csv(sheet, infer_schema=False).filter(spoilt="nothing")
    return rows.filter((pl.col("answer") == make_sheets.NAMESAKE) == has_namesakes)["name"].head(FINDS)


def judged(rows: pl.DataFrame) -> str:
    """Any id is wrong for a stranger, and for a row that fits several entities."""
    answerable, matched = rows["answer"].str.starts_with("Q").sum(), rows["id"].count()
    right = (rows["id"] == rows["answer"]).sum()
    return (
        f"{right:,} of {answerable:,} rows with one right answer got it ({right / max(answerable, 1):.1%}); "
        f"{matched - right:,} of {matched:,} matched are wrong ({(matched - right) / max(matched, 1):.1%})"
    )


def speed(options: argparse.Namespace) -> None:
    for names in options.names:
        release, sheet = made_up(options.folder, names)
        for title, has_namesakes in (("a name", False), ("a name with namesakes", True)):
            costs = [run("find", release, name.lower()) for name in unspoilt(sheet, has_namesakes)]
            print(f"{names:,} names, find of {title}, median:", Cost(*map(statistics.median, zip(*costs, strict=True))))
        hints = [f"--hint={column}={property_}" for column, property_ in HINTS.items()]
        for title, more in (("names alone", []), ("a class and three hints", ["--instance-of", "Q5", *hints])):
            with tempfile.TemporaryDirectory() as folder:
                cost = run("match", release, sheet, "--column", "name", *more, "-o", out := f"{folder}/out.parquet")
                print(f"{names:,} names, match of {SHEET_ROWS:,} rows by {title}: {cost}")
                if more:
                    print(" ", judged(pl.read_parquet(out)), flush=True)


def hub(options: argparse.Namespace) -> None:
    sys.path += [str(ROOT / "tests"), str(ROOT / "tests/reader")]
    from support.hub import CLIENT_ENVIRONMENT, serve_hub

    with tempfile.TemporaryDirectory() as folder, serve_hub(Path(folder) / "hub") as stand_in:
        os.environ.update(CLIENT_ENVIRONMENT, HF_ENDPOINT=stand_in.url, HF_HOME=f"{folder}/home")
        from uploads import upload  # The Hub's client reads its endpoint when it is imported.

        def traffic(name: str) -> tuple[float, int, int]:
            """Returns the megabytes and requests, with those for the manifests, and the matches."""
            before = stand_in.stats()
            matches = len(open_release(f"hf://{stand_in.owner}").find(name.lower()))
            after = stand_in.stats()
            requests = after["routes"]["resolve"] - before["routes"].get("resolve", 0)
            return (after["bytes_downloaded"] - before["bytes_downloaded"]) / 1e6, requests, matches

        for names in options.names:
            release, sheet = made_up(options.folder, names)
            stand_in.reset()
            upload(release, "v1")
            for name in [*unspoilt(sheet), *unspoilt(sheet, has_namesakes=True)]:
                print("{:,} names: {:.2f} MB and {} requests, for {} matches".format(names, *traffic(name)))


def accuracy(options: argparse.Namespace) -> None:
    folder, sheet = prepared(
        options.folder / f"real-{options.half}",
        lambda dump: make_sheets.real(options.dump, dump, options.half, REAL_ROWS),
    )
    release, rows = open_release(folder), pl.read_csv(sheet, infer_schema=False)
    matched = release.match(rows, "name", hints=HINTS)
    print("match:", judged(matched))
    for (how,), some in matched.sort("spoilt").group_by("spoilt", maintain_order=True):
        print(f"  {how}:", judged(some))
    print("  strangers:", dict(matched.filter(spoilt="stranger")["status"].value_counts().rows()))
    print("  namesakes:", dict(matched.filter(answer=make_sheets.NAMESAKE)["status"].value_counts().rows()))
    no_hints = release.match(rows.filter(pl.all_horizontal(pl.col(*HINTS).is_null())), "name")
    print("match, only the rows without any hint:", judged(no_hints))
    print("find --limit 1:", judged(rows.with_columns(release.find(rows["name"], limit=1)["id"])))


def build_cost(options: argparse.Namespace) -> None:
    """Builds side by side, on one core each, so that a change in the machine's speed meets both alike."""
    others = ",".join(name for name in Selection().tables if name != "names")
    options.folder.mkdir(parents=True, exist_ok=True)

    def cost(settings: list[str]) -> Cost:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            return build(Path(folder), options.dump, *settings, cores=1)

    for _ in range(options.runs):
        with ThreadPoolExecutor(2) as pool:
            with_names, without = pool.map(cost, [[], [f"tables={others}"]])
        print(
            f"with names: {with_names}; without: {without}; added: {with_names.cpu / without.cpu - 1:.1%}", flush=True
        )


def main() -> None:
    measures = {"speed": speed, "hub": hub, "accuracy": accuracy, "build": build_cost}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("dump", type=Path, nargs="?")
    parser.add_argument("--names", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--half", type=int, choices=[0, 1], default=1, help="0 is the half to tune with")
    parser.add_argument("--runs", type=int, default=2, help="of each build")
    options = parser.parse_args()
    if options.measure in ("accuracy", "build") and not options.dump:
        parser.error(f"{options.measure} needs a dump")
    measures[options.measure](options)


if __name__ == "__main__":
    main()
