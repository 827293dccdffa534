"""The catalog of an open release: its manifests, and which of its parts a question has to read."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeVar

import msgspec
import pyarrow as pa

from wikidata_parquet.errors import LaterVersionError, UnknownIdError, UserError, first_ten, nearest
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.declaration import FromRedirects, MentionedRows
from wikidata_parquet.format.kinds import LEXEME, kind_of
from wikidata_parquet.format.manifest import Manifest, disagreement
from wikidata_parquet.format.schemas import schema
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.id_sets import Ids, between, id_set, union, without
from wikidata_parquet.reader.access.parts import PartCache, PartFile, PartRef, RowGroup, parts_with
from wikidata_parquet.reader.lists.written_ids import parse_ids
from wikidata_parquet.reader.progress import log
from wikidata_parquet.storage.location import pin_release
from wikidata_parquet.storage.repo import Repo, read_manifest
from wikidata_parquet.threads import map_ahead, map_in_shares

T = TypeVar("T")

CACHE_BYTES = 200_000_000


class Catalog:
    """Knows the tables, sets, languages and parts of one release. `chosen_set=None` always means both sets."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = os.fspath(location)
        repos = pin_release(location)
        self.threads, self.is_remote = repos[0].threads, repos[0].is_remote
        self.repos: dict[Dataset, Repo] = {}
        self.manifests: dict[Dataset, Manifest] = {}
        self._add_repos(repos)
        self.manifest = next(iter(self.manifests.values()))  # for what all of them say
        selection = self.manifest.settings.selection
        self.selection = msgspec.structs.replace(selection, tables=tuple(filter(TABLES.__contains__, selection.tables)))
        self._cache = PartCache(CACHE_BYTES)
        self._warnings: set[str] = set()

    def _add_repos(self, repos: list[Repo]) -> None:
        manifests = [(repo, read_manifest(repo)) for repo in repos]
        first_repo, first = manifests[0]
        for repo, manifest in manifests:
            if (manifest.build, manifest.release) != (first.build, first.release):
                raise UserError(
                    f"{self.location} mixes two builds: {first_repo.name} is of {first.release} ({first.build}) and "
                    f"{repo.name} of {manifest.release} ({manifest.build}). Open one release by its folder or tag."
                )
            if (dataset := manifest.dataset) in self.repos:
                raise UserError(f"{self.repos[dataset].name} and {repo.name} are the same table. Move one away.")
            if dataset.table in TABLES:
                self.repos[dataset], self.manifests[dataset] = repo, manifest
        if not self.manifests:
            raise LaterVersionError(self.location)
        if problem := disagreement(list(self.manifests.values())):
            raise UserError(f"{self.location} is damaged: {problem}. Restore its manifests, or fetch them again.")

    def sets(self, chosen: str | None) -> Sequence[str]:
        if chosen is None:
            return self.selection.sets
        self._require("set", chosen, SETS, self.selection.sets)
        return [chosen]

    def datasets(self, table: str, chosen_set: str | None) -> list[Dataset]:
        self._require("table", table, TABLES, self.selection.tables)
        datasets = self._datasets_of(table, chosen_set)
        for dataset in datasets:
            if dataset not in self.manifests:
                raise UserError(
                    f"{self.location} lacks {dataset.repo(self.manifest.settings.name)}, which is part of the release "
                    "and is needed for this. Download it or get access to it, or choose a set that is there."
                )
        return datasets

    def _require(self, kind: str, name: str, known: Collection[str], present: Sequence[str]) -> None:
        if name not in known:
            raise UserError(f"there is no {kind} {name!r}.{nearest(name, known)} The {kind}s are {', '.join(known)}.")
        if name not in present:
            raise UserError(f"{self.location} was built without the {kind} {name}. It has {', '.join(present)}.")

    def schema(self, table: str) -> pa.Schema:
        """Returns the columns that a table has in this release's format."""
        return schema(TABLES[table], self.manifest.format_version)

    def has(self, table: str, chosen_set: str | None) -> bool:
        return all(dataset in self.manifests for dataset in self._datasets_of(table, chosen_set))

    def _datasets_of(self, table: str, chosen_set: str | None) -> list[Dataset]:
        return [Dataset(name, table) for name in self.sets(chosen_set) if name in TABLES[table].sets]

    @cached_property
    def keys(self) -> dict[str, set[str]]:
        """Lists every `language` and `site`, including those that the build chose but found no rows for."""
        keys = {column: set(self.selection.keys(column) or ()) for column in ("language", "site")}
        for dataset, manifest in self.manifests.items():
            if column := dataset.declaration.key:
                keys[column].update(part.key for part in manifest.files)
        return keys

    @cached_property
    def outside_classes(self) -> list[tuple[str, str, bool]]:
        return max((manifest.outside_classes for manifest in self.manifests.values()), key=len)

    def known_keys(self, column: str, typed: Iterable[str] | None) -> list[str] | None:
        keys = None if typed is None else [key.lower() for key in typed]
        for key in keys or ():
            if key not in self.keys[column]:
                raise self.unknown_key(column, key)
        return keys

    def unknown_key(self, column: str, key: str) -> UserError:
        chosen = self.selection.keys(column)
        hint = f" It was built with only {', '.join(chosen)}." if chosen else nearest(key, sorted(self.keys[column]))
        return UserError(f"{self.location} has no {column} {key!r}.{hint}")

    def parts(self, datasets: Iterable[Dataset], keys: Collection[str] | None = None) -> list[PartRef]:
        """Returns the parts of these datasets. Within one dataset and key, they are in the table's order."""
        return [
            PartRef(self.repos[dataset], dataset.set, dataset.table, self.schema(dataset.table), part, self._cache)
            for dataset in datasets
            for part in self.manifests[dataset].files
            if keys is None or part.key in keys
        ]

    def available_parts(self, table: str) -> list[PartRef]:
        """Returns the parts of a table in whichever sets are there, without the keys that a partial copy lacks.

        A repo that has lost all its folders is no partial copy. Its parts are returned, and reading them fails.
        """
        available = []
        for dataset in (dataset for dataset in self.manifests if dataset.table == table):
            parts = self.parts([dataset])
            available += [ref for ref in parts if not ref.is_left_out] or parts
        return available

    def look_up(
        self, parts: Iterable[PartRef], ids: Ids | Mapping[str, Ids], columns: Sequence[str]
    ) -> Iterator[pa.RecordBatch]:
        """Reads the rows of some ids, from a table that has few rows for each id. `ids` may be given for each key."""

        def ids_in(ref: PartRef) -> Ids:
            some = ids.get(ref.part.key, ()) if isinstance(ids, Mapping) else ids
            return between(some, *ref.id_range)

        def search(place: tuple[PartRef, Ids]) -> list[pa.RecordBatch]:
            return list(PartFile(place[0]).find_all(place[1], columns))

        places = [(ref, some) for ref in parts if len(some := ids_in(ref))]
        return chain.from_iterable(map_in_shares(search, places, self.threads))

    def map_row_groups(
        self, parts: Iterable[PartRef], ids: Ids | None, read: Callable[[PartFile, RowGroup, Ids | None], T]
    ) -> Iterator[T]:
        """Calls `read` with each row group and the ids that it may hold. Without `ids`, all row groups are read."""

        def places() -> Iterator[tuple[PartRef, RowGroup, Ids | None]]:
            for ref in parts_with(parts, ids):
                for group in PartFile(ref).row_groups():
                    some = None if ids is None else between(ids, group.low, group.high)
                    if some is None or len(some):
                        yield ref, group, some

        return map_ahead(lambda place: read(PartFile(place[0]), place[1], place[2]), places(), self.threads)

    def resolve(self, typed: Iterable[str]) -> list[str]:
        """Returns the id to look up for each one that a user gave. Every list of entities passes through here."""
        ids = parse_ids(typed)
        targets = self.redirects(id_set(ids))
        return [targets.get(id_, id_) for id_ in ids]

    def redirects(self, ids: Ids) -> dict[str, str]:
        """Returns the target of each id that was merged into another entity, and says that it is followed."""
        found = self.look_up(self.available_parts("redirects"), ids, ["target"])
        targets = {row["id"]: row["target"] for rows in found for row in rows.to_pylist()}
        if targets:
            followed = [f"{id_} to {target}" for id_, target in targets.items()]
            self.warn_once(f"Following redirects: {first_ten(followed)}.")
        return targets

    def warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            log.warning("%s", message)

    def absent(self, ids: Ids, chosen_set: str | None) -> Ids:
        """Returns the ids that are not in `entities` or the tables of lexemes or, without `entities`, in any table."""
        if self.has("entities", chosen_set):
            of_lexemes = (name for name in self.selection.tables if TABLES[name].kind is LEXEME)
            tables: Sequence[str] = ["entities", *of_lexemes]
        else:
            by_id = [TABLES[name] for name in self.selection.tables if TABLES[name].order[0] == "id"]
            own = [table for table in by_id if not isinstance(table.made_from, MentionedRows | FromRedirects)]
            tables = [table.name for table in own or by_id] or self.selection.tables
        for table in tables:
            parts = [ref for ref in self.available_parts(table) if ref.set in self.sets(chosen_set)]
            ids = without(ids, union(rows["id"] for rows in self.look_up(parts, ids, [])))
        return ids

    def require_ids(self, ids: Ids, chosen_set: str | None) -> None:
        if len(absent := self.absent(ids, chosen_set)):
            raise self.unknown_ids(absent.to_pylist(), chosen_set)

    def unknown_ids(self, ids: Sequence[str], chosen_set: str | None) -> UserError:
        where = f"the {chosen_set} set of {self.location}" if chosen_set else self.location
        gone = "deleted" if "redirects" in self.selection.tables else "deleted or merged into another"
        reason = f"An id that was {gone} is not in a dump."
        if not self.selection.has(LEXEME) and any(kind_of(id_) is LEXEME for id_ in ids):
            reason += " This release has no lexemes."
        if not self.has("entities", chosen_set):
            reason += " Without the table entities, an entity is known only if it has rows in another table."
        return UnknownIdError(f"{where} has no {first_ten(ids)}. {reason}")
