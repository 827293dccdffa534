"""How the files of a release differ from what its manifests say."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from wikidata_parquet.format.datasets import ALL, SETS, Dataset
from wikidata_parquet.format.manifest import CARD, MANIFEST, Manifest
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.contents import Contents
from wikidata_parquet.reader.parts import UNREADABLE, Stored
from wikidata_parquet.reader.progress import Progress, log
from wikidata_parquet.reader.repos import FolderRepo
from wikidata_parquet.threads import map_ahead


def file_differences(contents: Contents, partial: bool) -> Iterator[str]:
    """Yields a line for each difference. With `partial`, what a copy lacks altogether is only logged."""
    for gap in gaps(contents):
        if partial:
            log.info("%s", gap)
        else:
            yield gap
    yield from _release_faults(contents)
    present = []
    for dataset, manifest in contents.manifests.items():
        repo = contents.repos[dataset]
        yield from (f"{repo.name}/{MANIFEST}: {fault}" for fault in _manifest_faults(manifest, contents.edition))
        sizes = repo.sizes()
        for stored in contents.parts([dataset]):
            size = sizes.pop(stored.part.path, None)
            if size == stored.part.bytes:
                present.append(stored)
            elif not stored.is_left_out:
                fault = "is missing" if size is None else f"has {size:,} bytes, not {stored.part.bytes:,}"
                yield f"{stored}: {fault}"
        if CARD not in sizes and not partial:
            yield f"{repo.name}/{CARD}: is missing"
        extra = filter(_is_foreign, sorted(sizes.keys() - {CARD, MANIFEST}))
        yield from (f"{repo.name}/{path}: is not in the manifest" for path in extra)

    progress = Progress("Checking files", sum(stored.part.bytes for stored in present))
    for stored, faults in zip(present, map_ahead(_part_faults, present, contents.threads), strict=True):
        progress.advance(stored.part.bytes)
        yield from (f"{stored}: {fault}" for fault in faults)


def gaps(contents: Contents) -> list[str]:
    """Returns a line for each repo that is absent, and for each that lacks whole languages or sites."""
    lines = []
    for dataset in contents.selection.datasets:
        if dataset not in contents.manifests:
            lines.append(f"{dataset.repo(contents.edition.settings.name)}: is missing, or has no {MANIFEST}")
        elif keys := sorted({stored.part.key for stored in contents.parts([dataset]) if stored.is_left_out}):
            more = f" and {len(keys) - 10:,} more" if len(keys) > 10 else ""
            lines.append(f"{contents.repos[dataset].name}: is missing the folders {', '.join(keys[:10])}{more}")
    return lines


def _is_foreign(path: str) -> bool:
    """Git, the Hub's client and file managers keep hidden files. Only Parquet among those can get into a query."""
    return "/." not in f"/{path}" or path.endswith(".parquet")


def _files_beside_repos(contents: Contents) -> Iterator[Path]:
    folders = [repo.folder for repo in contents.repos.values() if repo.folder]
    settings = contents.edition.settings
    # These include the repos of tables that only a later version knows.
    names = {Dataset(one, table).repo(settings.name) for one in SETS for table in settings.selection.tables}
    unknown = {name for name in names if folders and (folders[0].parent / name / MANIFEST).exists()}
    for entry in sorted(set(folders[0].parent.iterdir()) - set(folders)) if folders else ():
        if entry.name in unknown:
            continue
        paths = [f"{entry.name}/{path}" for path in FolderRepo(entry).sizes()] if entry.is_dir() else [entry.name]
        yield from (entry.parent / path for path in sorted(paths) if _is_foreign(path))


def _release_faults(contents: Contents) -> Iterator[str]:
    yield from (f"{path}: is in no repo of the release" for path in _files_beside_repos(contents))
    if "entities" in contents.selection.tables and contents.has("entities", None):
        rows = sum(stored.part.rows for stored in contents.parts(contents.datasets("entities", None)))
        if rows != (published := contents.edition.counts.published):
            yield f"{contents.location}: has {rows:,} entities, and its manifests say that {published:,} were published"


def _manifest_faults(manifest: Manifest, first: Manifest) -> Iterator[str]:
    counts = manifest.counts
    if (rows := sum(part.rows for part in manifest.files)) != counts.rows:
        yield f"its files have {rows:,} rows, and its counts say {counts.rows:,}"
    if counts.lines != counts.published + counts.quarantined + counts.left_out:
        yield "the entities that it counts do not add up to the lines of the source"
    if _shared_facts(manifest) != _shared_facts(first):
        yield f"its source, selection or counts are not those of the {first.set} set's {first.table}"
    for one, other in pairwise(sorted(manifest.files, key=lambda part: part.path)):
        if one.key == other.key and one.max_id >= other.min_id:
            yield f"the ids of {other.path} do not follow those of {one.path}"


def _shared_facts(manifest: Manifest) -> object:
    return manifest.source, manifest.settings.selection, manifest.counts.lines, manifest.counts.published


def _part_faults(stored: Stored) -> list[str]:
    faults = []
    try:
        with stored.repo.whole(stored.part) as path:
            if not stored.part.matches(path):
                faults.append("has another SHA-256 than the manifest says")
            faults += dict.fromkeys(_row_faults(stored, path))
    except UNREADABLE as error:
        faults.append(f"cannot be read ({' '.join(str(error).split())})")
    return faults


def _row_faults(stored: Stored, path: Path) -> Iterator[str]:
    part, key_column = stored.part, TABLES[stored.table].key
    if not key_column and part.key != ALL:
        yield f"is not in the folder {ALL}"
    with pq.ParquetFile(path, pre_buffer=False) as file:
        if not file.schema_arrow.equals(stored.schema):
            yield f"does not have the columns of {stored.table}"
            return
        if file.metadata.num_rows != part.rows:
            yield f"has {file.metadata.num_rows:,} rows, not {part.rows:,}"
        first = last = ""
        for number in range(file.num_row_groups):
            rows = file.read_row_group(number, ["id", key_column] if key_column else ["id"], use_threads=False)
            ids = rows["id"].combine_chunks()
            if not len(ids) or ids.null_count:
                yield "has an empty row group, or a row without an id"
                return
            # Look-ups and subsets rely on an entity's rows being in one row group.
            if ids[0].as_py() <= last or pc.less(ids[1:], ids[:-1]).true_count:
                yield "its rows are not in id order, with each entity's in one row group"
            if key_column and rows[key_column].unique().to_pylist() != [part.key]:
                yield f"has rows of another {key_column} than {part.key}"
            first, last = first or ids[0].as_py(), ids[-1].as_py()
    if (first, last) != (part.min_id, part.max_id):
        yield f"its ids run from {first} to {last}, not from {part.min_id} to {part.max_id}"
