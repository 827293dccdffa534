"""Checks the files of a release against its manifests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import polars as pl
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wikidata_parquet.errors import UserError, first_ten
from wikidata_parquet.files import sizes_within
from wikidata_parquet.format.datasets import ALL, SETS, Dataset
from wikidata_parquet.format.manifest import CARD, MANIFEST, Manifest, Part
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.parts import UNREADABLE, PartRef
from wikidata_parquet.reader.progress import log, progress
from wikidata_parquet.reader.temporary import temporary_space
from wikidata_parquet.threads import map_ahead


def file_differences(catalog: Catalog, partial: bool) -> Iterator[str]:
    """Yields a line for each difference. With `partial`, what a copy lacks altogether is only logged."""
    for gap in _gaps(catalog):
        if partial:
            log.info("%s", gap)
        else:
            yield gap
    yield from (f"{path}: is in no repo of the release" for path in _files_beside_repos(catalog))
    present = []
    for dataset, manifest in catalog.manifests.items():
        repo = catalog.repos[dataset]
        yield from (f"{repo.name}/{MANIFEST}: {problem}" for problem in _order_problems(manifest))
        sizes = repo.sizes()
        for ref in catalog.parts([dataset]):
            size = sizes.pop(ref.part.path, None)
            if size == ref.part.bytes:
                present.append(ref)
            elif not ref.is_left_out:
                problem = "is missing" if size is None else f"has {size:,} bytes, not {ref.part.bytes:,}"
                yield f"{ref}: {problem}"
        if CARD not in sizes and not partial:
            yield f"{repo.name}/{CARD}: is missing"
        extra = filter(_is_foreign, sorted(sizes.keys() - {CARD, MANIFEST}))
        yield from (f"{repo.name}/{path}: is not in the manifest" for path in extra)

    with progress("Checking files", sum(ref.part.bytes for ref in present), "bytes") as bar:
        for ref, problems in zip(present, map_ahead(_part_problems, present, catalog.threads), strict=True):
            bar.update(ref.part.bytes)
            yield from (f"{ref}: {problem}" for problem in problems)


def require_no_differences(
    catalog: Catalog, differences: Iterable[str], partial: bool, report: Callable[[str], object]
) -> None:
    count = 0
    for difference in differences:
        report(difference)
        count += 1
    if count:
        advice = ""
        if not partial and not catalog.is_remote and _gaps(catalog):
            advice = " If you copied only some repos, languages or sites, check those with --partial."
        raise UserError(f"{catalog.location} failed verification. Differences: {count:,}.{advice}")
    parts = [ref for ref in catalog.parts(catalog.manifests) if not ref.is_left_out]
    rows = sum(ref.part.rows for ref in parts)
    log.info("%s", f"Release {catalog.manifest.release}: {len(parts):,} files and {rows:,} rows, with no differences.")


def _gaps(catalog: Catalog) -> list[str]:
    """Returns a line for each repo that is absent, and for each that lacks whole languages or sites."""
    lines = []
    for dataset in catalog.selection.datasets:
        if dataset not in catalog.manifests:
            lines.append(f"{dataset.repo(catalog.manifest.settings.name)}: is missing, or has no {MANIFEST}")
        elif keys := sorted({ref.part.key for ref in catalog.parts([dataset]) if ref.is_left_out}):
            lines.append(f"{catalog.repos[dataset].name}: is missing the folders {first_ten(keys)}")
    return lines


def _is_foreign(path: str) -> bool:
    """Tells whether to report an extra file. Hidden files, such as Git's, are harmless unless they are Parquet."""
    return "/." not in f"/{path}" or path.endswith(".parquet")


def _files_beside_repos(catalog: Catalog) -> Iterator[Path]:
    folders = [repo.folder for repo in catalog.repos.values() if repo.folder]
    settings = catalog.manifest.settings
    # These include the repos of tables that only a later version knows.
    names = {Dataset(one, table).repo(settings.name) for one in SETS for table in settings.selection.tables}
    unknown = {name for name in names if folders and (folders[0].parent / name / MANIFEST).exists()}
    for entry in sorted(set(folders[0].parent.iterdir()) - set(folders)) if folders else ():
        if entry.name in unknown:
            continue
        paths = [f"{entry.name}/{path}" for path in sizes_within(entry)] if entry.is_dir() else [entry.name]
        yield from (entry.parent / path for path in sorted(paths) if _is_foreign(path))


def _order_problems(manifest: Manifest) -> Iterator[str]:
    for one, other in pairwise(sorted(manifest.files, key=lambda part: part.path)):
        if one.key == other.key and not _follows(other, one):
            yield f"the rows of {other.path} do not follow those of {one.path}"


def _follows(part: Part, previous: Part) -> bool:
    if part.first and previous.last:
        return _sort_key(previous.last) <= _sort_key(part.first)
    return previous.max_id < part.min_id


def _sort_key(row: Sequence[str | None]) -> list[tuple[bool, str]]:
    """Returns a key that puts nulls last."""
    return [(text is None, text or "") for text in row]


def _part_problems(ref: PartRef) -> list[str]:
    problems = []
    purpose = f"a file of {ref.part.bytes / 1e6:,.1f} MB, of which {ref.repo.threads} are downloaded at a time"
    try:
        with temporary_space(purpose), ref.repo.whole(ref.part) as path:
            if not ref.part.matches(path):
                problems.append("has another SHA-256 than the manifest says")
            problems += dict.fromkeys(_row_problems(ref, path))
    except UNREADABLE as error:
        problems.append(f"cannot be read ({' '.join(str(error).split())})")
    return problems


def _row_problems(ref: PartRef, path: Path) -> Iterator[str]:
    part, table = ref.part, TABLES[ref.table]
    if not table.key and part.key != ALL:
        yield f"is not in the folder {ALL}"
    with pq.ParquetFile(path, pre_buffer=False) as file:
        if not file.schema_arrow.equals(ref.schema):
            yield f"does not have the columns of {ref.table}"
            return
        if file.metadata.num_rows != part.rows:
            yield f"has {file.metadata.num_rows:,} rows, not {part.rows:,}"
        ends: list[tuple[str | None, ...]] = []  # the first and last row of each row group
        ids: list[str] = []  # the least and greatest id of each row group
        for number in range(file.num_row_groups):
            rows = file.read_row_group(number, [*table.order, *filter(None, [table.key])], use_threads=False)
            if not len(rows) or rows["id"].null_count:
                yield "has an empty row group, or a row without an id"
                return
            ordered = pl.DataFrame(rows.select(list(table.order)))
            # Look-ups rely on rows that tie, such as those of one entity, being in one row group.
            follows = not ends or _sort_key(ends[-1]) < _sort_key(ordered.row(0))
            if not follows or not ordered.equals(ordered.sort(table.order, nulls_last=True)):
                yield f"its rows are not in {', '.join(table.order)} order, with equal ones in one row group"
            if table.key and rows[table.key].unique().to_pylist() != [part.key]:
                yield f"has rows of another {table.key} than {part.key}"
            ends += [ordered.row(0), ordered.row(-1)]
            ids += pc.min_max(rows["id"]).as_py().values()
    if (id_range := (min(ids, default=""), max(ids, default=""))) != (part.min_id, part.max_id):
        yield f"its ids run from {id_range[0]} to {id_range[1]}, not from {part.min_id} to {part.max_id}"
    if ends and (ends[0][:-1], ends[-1][:-1]) != (part.first, part.last):
        yield "its first and last rows are not those that the manifest names"
