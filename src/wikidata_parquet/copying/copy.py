"""Stores the files of a copy and publishes them, as a build does. All that a rerun needs is in the destination."""

import dataclasses
import fcntl
import os
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from msgspec.structs import replace

from wikidata_parquet import files
from wikidata_parquet.copying.classes import classes_above
from wikidata_parquet.copying.manifests import copy_counts, copy_header, with_kept_kinds
from wikidata_parquet.copying.rows import KeptRows
from wikidata_parquet.errors import DamageError, UserError
from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.ids import Ordinals, ordinals
from wikidata_parquet.format.manifest import Counts, Manifest, ManifestHeader, Part
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import owner_ids, union
from wikidata_parquet.reader.access.parts import PartRef
from wikidata_parquet.reader.arguments import ConditionArguments, Some, read_conditions, require_listed_ids
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.reader.questions.subset import matching
from wikidata_parquet.settings import Settings
from wikidata_parquet.sorting.id_files import map_ids, write_ids
from wikidata_parquet.sorting.joining import final_parts
from wikidata_parquet.sorting.part_writer import PartWriter
from wikidata_parquet.sorting.records import SortedRange
from wikidata_parquet.storage.location import Location, open_destination, open_store
from wikidata_parquet.storage.newest import promote_if_newer
from wikidata_parquet.storage.publishing import publish_release
from wikidata_parquet.storage.store import GROUPS, Receipt, Store, batches

_STEP_BYTES = 2e9  # Unchanged files are handed over in steps of this size, so that the progress bar moves.


class Copied(NamedTuple):
    location: str  # as `open_release` takes it
    entities: int
    bytes: int  # of its Parquet files
    held_back: str  # why it is not the newest release of its destination; empty if it is


def copy(
    source: Location,
    destination: Location,
    *,
    sets: Some | None = None,
    tables: Some | None = None,
    languages: Some | None = None,
    sites: Some | None = None,
    release: str | None = None,
    name: str | None = None,
    private: bool = True,
    promote: bool = True,
    **conditions: Unpack[ConditionArguments],
) -> Copied:
    """Copies a release, or what is chosen of it, to a destination. After an interruption, call this again.

    The named arguments mean what the settings of a build do, and the conditions are those of `Release.subset`.
    """
    catalog = Catalog(source)
    lists = {"sets": sets, "tables": tables, "languages": languages, "sites": sites}
    choices = {key: some if some is None or isinstance(some, str) else list(some) for key, some in lists.items()}
    choices |= {"release": release, "name": name}
    chosen = read_conditions(catalog, conditions)
    require_listed_ids(catalog, chosen, conditions)
    return _copy(catalog, destination, choices, chosen, private, promote)


def _copy(
    source: Catalog,
    destination: Location,
    choices: Mapping[str, Any],
    conditions: Conditions,
    private: bool,
    promote: bool,
) -> Copied:
    header = copy_header(source, destination, choices, conditions)
    selection = header.settings.selection
    try:
        with _scratch_folder(header, destination) as scratch:
            store = open_store(destination, header, private, scratch)
            store.check_access()
            manifests = _published_before(store, header)
            if not manifests:
                is_subset = header.settings.subset != source.manifest.settings.subset
                chosen = _within(conditions, selection.sets)
                ids = _chosen_ids(source, chosen, scratch) if is_subset else None
                header = with_kept_kinds(header, ids)
                selection, store = header.settings.selection, open_store(destination, header, private, scratch)
                counts = copy_counts(source, selection, ids)
                classes = classes_above(source, chosen) if is_subset else source.outside_classes
                kept = KeptRows(source, selection, ids)
                manifests = _Copy(source, store, header, kept).publish(counts, classes, scratch)
            held_back = promote_if_newer(store.destination, manifests[0], promote)
    except DamageError as error:
        raise UserError(f"the copy is not finished, because {error}. Run the same command again.") from error
    except OSError as error:
        raise UserError(
            f"the copy is not finished: {error}. Check the space and your rights in the destination and in the "
            f"temporary folder {tempfile.gettempdir()}, which TMPDIR can change. Then run the same command again."
        ) from error
    size = sum(part.bytes for manifest in manifests for part in manifest.files)
    return Copied(store.location, manifests[0].counts.published, size, held_back)


@contextmanager
def _scratch_folder(header: ManifestHeader, destination: Location) -> Iterator[Path]:
    """The same copy always gets the same folder, so that a rerun removes what a killed one has left."""
    place = open_destination(destination).location
    folder = Path(tempfile.gettempdir(), f"wikidata-copy-{os.getuid()}-{header.build}-{zlib.crc32(os.fsencode(place))}")
    folder.mkdir(0o700, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        if os.fstat(lock).st_uid != os.getuid():
            raise UserError(f"{folder} belongs to another user. Set TMPDIR to a folder of your own.")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UserError(f"the same copy to {place} is running already. Let it end, or stop it.") from error
        try:
            yield folder
        finally:
            files.remove(folder)
    finally:
        os.close(lock)


def _published_before(store: Store, header: ManifestHeader) -> list[Manifest]:
    """Returns the manifests if an earlier run has published this copy. Refuses any other release of its name."""
    if not store.is_taken():
        return []
    destination = open_destination(store.destination.location)  # The store's own would keep what it reads now.
    manifests = list(destination.manifests(header.release).values())
    if {manifest.build for manifest in manifests} != {header.build}:
        raise UserError(f"{store.location} exists already, and a release is never overwritten. Name another `release`.")
    if damage := destination.damage(header.release):
        if destination.is_half_released(header.release):
            return []
        raise UserError(f"{store.location} was copied before, but {damage}. Remove it, or name another `release`.")
    store.tidy_after_release()
    return manifests


def _within(conditions: Conditions, sets: Sequence[str]) -> Conditions:
    """Returns the conditions for the sets that are copied. A form or a sense is copied with its whole lexeme."""
    if conditions.ids is not None:
        conditions = dataclasses.replace(conditions, ids=union([owner_ids(conditions.ids)]))
    return conditions if len(sets) > 1 else dataclasses.replace(conditions, set=sets[0])


def _chosen_ids(source: Catalog, conditions: Conditions, scratch: Path) -> Ordinals:
    """They are kept in a file, because a subset can have a hundred million."""
    ids = map_ids(scratch / write_ids(scratch, "ids", map(ordinals, matching(source, conditions))).path)
    if not len(ids):
        raise UserError(f"no entity of {source.location} meets the conditions, so there is nothing to copy.")
    return ids


class _Copy:
    def __init__(self, source: Catalog, store: Store, header: ManifestHeader, kept: KeptRows) -> None:
        self._source, self._store, self._header, self._kept = source, store, header, kept
        selection = header.settings.selection
        self._inputs = {one: source.parts([one], selection.keys(one.declaration.key)) for one in selection.datasets}
        self._bar = progress("Copying", sum(ref.part.bytes for some in self._inputs.values() for ref in some), "bytes")

    def publish(self, counts: Counts, classes: list[tuple[str, str, bool]], scratch: Path) -> list[Manifest]:
        parts, receipts = {}, {}
        with closing(self._bar):
            self._check_room()
            self._store.begin()
            for dataset, inputs in self._inputs.items():
                repo = dataset.repo(self._header.settings.name)
                copy_dataset = self._reuse if self._kept.are_all(dataset) else self._rewrite
                parts[dataset], receipts[repo] = copy_dataset(dataset, repo, inputs)
        counts = replace(counts, unparsed=self._kept.unparsed())
        manifests = [Manifest.of(self._header, dataset, counts, some) for dataset, some in parts.items()]
        manifests = [replace(one, first_hops=self._source.manifests[one.dataset].first_hops) for one in manifests]
        manifests = [one.with_classes(classes) for one in manifests]
        publish_release(self._store, manifests, receipts, scratch / "metadata")
        return manifests

    def _check_room(self) -> None:
        """The size of a table that is rewritten is not known beforehand."""
        name, unchanged = self._header.settings.name, filter(self._kept.are_all, self._inputs)
        parts = ((one.repo(name), ref.repo, ref.part) for one in unchanged for ref in self._inputs[one])
        self._store.check_room_to_reuse(parts)

    def _reuse(self, dataset: Dataset, repo: str, inputs: list[PartRef]) -> tuple[list[Part], list[Receipt]]:
        parts = [ref.part for ref in inputs]
        receipts: list[Receipt] = []
        for batch in batches(parts, _STEP_BYTES):
            receipts += self._store.reuse(repo, self._source.repos[dataset], {part.path: part for part in batch})
            self._bar.update(sum(part.bytes for part in batch))
        return parts, receipts

    def _rewrite(self, dataset: Dataset, repo: str, inputs: list[PartRef]) -> tuple[list[Part], list[Receipt]]:
        """The parts wait on disk until the dataset is finished, because each name says how many there are."""
        self._store.claim_local_folder()
        folder = self._store.readable(repo, f"{GROUPS}/_written")
        files.remove(folder)  # A killed run may have left files that are hard links of stored parts.
        folder.mkdir(parents=True)
        writer = PartWriter(dataset, folder, Settings().part_mb, self._store.deduplicates_content)
        ranges = []
        for key, of_key in groupby(inputs, lambda ref: ref.part.key):
            refs = list(of_key)
            written = list(writer.write(self._kept.row_groups(dataset, refs)))
            ranges.append((SortedRange(key=key, low=(), parts=written), folder))
            self._bar.update(sum(ref.part.bytes for ref in refs))
        parts = final_parts(ranges, writer.part_bytes, writer.part_rows)
        local = {part.plain(): path for part, path in parts.items()}
        self._store.send(repo, local)
        receipts = self._store.verify(repo, local)
        files.remove(folder)
        return list(parts), receipts
