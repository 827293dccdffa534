"""What a release holds, by its manifests, and which of its parts answer a question."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeVar

import msgspec
import pyarrow as pa

from wikidata_parquet.errors import LaterVersionError, UserError, nearest
from wikidata_parquet.format.datasets import SAFE_KEY, SETS, Dataset
from wikidata_parquet.format.manifest import MANIFEST, Manifest, read_edition
from wikidata_parquet.format.schemas import schema
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.cache import Cache
from wikidata_parquet.reader.id_sets import Ids, between, union, without
from wikidata_parquet.reader.parts import PartFile, RowGroup, Stored
from wikidata_parquet.reader.repos import Repo, folder_repos
from wikidata_parquet.storage.store import HUB
from wikidata_parquet.threads import THREADS, map_ahead, map_in_shares

T = TypeVar("T")

CACHE_BYTES = 200_000_000
_PART_PATH = re.compile(rf"{SAFE_KEY.pattern}/part-[0-9]+-of-[0-9]+\.parquet")


class Contents:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = os.fspath(location)
        if self.is_on_hub:
            from wikidata_parquet.reader.hub import CONNECTIONS, hub_repos  # the client is slow to import

            repos, self.threads = hub_repos(self.location), CONNECTIONS
        else:
            repos, self.threads = folder_repos(Path(location).expanduser()), THREADS
        self.repos: dict[Dataset, Repo] = {}
        self.manifests: dict[Dataset, Manifest] = {}
        self._take(repos)
        self.edition = next(iter(self.manifests.values()))
        selection = self.edition.settings.selection
        self.selection = msgspec.structs.replace(selection, tables=tuple(filter(TABLES.__contains__, selection.tables)))
        self._cache = Cache(CACHE_BYTES)

    @property
    def is_on_hub(self) -> bool:
        return self.location.startswith(HUB)

    def _take(self, repos: list[Repo]) -> None:
        manifests = [(repo, _read_manifest(repo)) for repo in repos]
        # Any release displaces the sample, which then stays on `main` of the repos that the release has no use for.
        if self.is_on_hub:
            manifests = [pair for pair in manifests if not pair[1].source.sample] or manifests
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

    def sets(self, chosen: str | None) -> Sequence[str]:
        if chosen is None:
            return self.selection.sets
        self._require("set", chosen, SETS, self.selection.sets)
        return [chosen]

    def datasets(self, table: str, chosen_set: str | None) -> list[Dataset]:
        self._require("table", table, TABLES, self.selection.tables)
        datasets = [Dataset(name, table) for name in self.sets(chosen_set)]
        for dataset in datasets:
            if dataset not in self.manifests:
                raise UserError(
                    f"{self.location} lacks {dataset.repo(self.edition.settings.name)}, which is part of the release "
                    "and is needed for this. Download it or get access to it, or choose a set that is there."
                )
        return datasets

    def _require(self, kind: str, name: str, known: Collection[str], held: Sequence[str]) -> None:
        if name not in known:
            raise UserError(f"there is no {kind} {name!r}.{nearest(name, known)} The {kind}s are {', '.join(known)}.")
        if name not in held:
            raise UserError(f"{self.location} was built without the {kind} {name}. It has {', '.join(held)}.")

    def schema(self, table: str) -> pa.Schema:
        """Returns the columns that a table has in this release's format."""
        return schema(TABLES[table], self.edition.format_version)

    def has(self, table: str, chosen_set: str | None) -> bool:
        return all(Dataset(name, table) in self.manifests for name in self.sets(chosen_set))

    @cached_property
    def keys(self) -> dict[str, set[str]]:
        """Every `language` and `site`, also those that were chosen for the build and turned out to have no rows."""
        keys = {column: set(self.selection.keys(column) or ()) for column in ("language", "site")}
        for dataset, manifest in self.manifests.items():
            if column := dataset.declaration.key:
                keys[column].update(part.key for part in manifest.files)
        return keys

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

    def parts(self, datasets: Iterable[Dataset], keys: Collection[str] | None = None) -> list[Stored]:
        """Those of one key of one dataset are in id order."""
        return [
            Stored(self.repos[dataset], dataset.table, self.schema(dataset.table), part, self._cache)
            for dataset in datasets
            for part in self.manifests[dataset].files
            if keys is None or part.key in keys
        ]

    def held_parts(self, table: str) -> list[Stored]:
        """Returns the parts of a table in whichever sets are there, without the keys that a partial copy lacks."""
        parts = self.parts(dataset for dataset in self.manifests if dataset.table == table)
        return [stored for stored in parts if not stored.is_left_out]

    def find(
        self, parts: Iterable[Stored], ids: Ids | Mapping[str, Ids], columns: Sequence[str]
    ) -> Iterator[pa.RecordBatch]:
        """The rows of the ids, which may be given for each key, in tables that have few rows for each id."""

        def ids_in(stored: Stored) -> Ids:
            some = ids.get(stored.part.key, ()) if isinstance(ids, Mapping) else ids
            return between(some, stored.part.min_id, stored.part.max_id)

        def search(place: tuple[Stored, Ids]) -> list[pa.RecordBatch]:
            return list(PartFile(place[0]).find_all(place[1], columns))

        places = [(stored, some) for stored in parts if len(some := ids_in(stored))]
        return chain.from_iterable(map_in_shares(search, places, self.threads))

    def visit(
        self, parts: Iterable[Stored], ids: Ids | None, read: Callable[[PartFile, RowGroup, Ids | None], T]
    ) -> Iterator[T]:
        """Call `read` for each row group that can hold one of the ids, with those, or for all row groups."""

        def places() -> Iterator[tuple[Stored, RowGroup, Ids | None]]:
            for stored in parts:
                if ids is None or len(between(ids, stored.part.min_id, stored.part.max_id)):
                    for group in PartFile(stored).row_groups():
                        some = None if ids is None else between(ids, group.low, group.high)
                        if some is None or len(some):
                            yield stored, group, some

        return map_ahead(lambda place: read(PartFile(place[0]), place[1], place[2]), places(), self.threads)

    def absent(self, ids: Ids, chosen_set: str | None) -> Ids:
        """Returns the ids that are not in the table `entities` or, where that is not there, in any other table."""
        if self.has("entities", chosen_set):
            tables = ["entities"]
        else:
            tables = [table for table in self.selection.tables if table != "claims_labels"] or ["claims_labels"]
        repos = [repo for dataset, repo in self.repos.items() if dataset.set in self.sets(chosen_set)]
        for table in tables:
            parts = [stored for stored in self.held_parts(table) if stored.repo in repos]
            ids = without(ids, union(rows["id"] for rows in self.find(parts, ids, [])))
        return ids

    def require_ids(self, ids: Ids, chosen_set: str | None) -> None:
        if len(absent := self.absent(ids, chosen_set)):
            raise self.unknown_ids(absent.to_pylist(), chosen_set)

    def unknown_ids(self, ids: Sequence[str], chosen_set: str | None) -> UserError:
        where = f"the {chosen_set} set of {self.location}" if chosen_set else self.location
        more = f" and {len(ids) - 10:,} more" if len(ids) > 10 else ""
        reason = "An id that was deleted or merged into another is not in a dump, nor is a lexeme."
        if not self.has("entities", chosen_set):
            reason += " Without the table entities, an entity is known only if it has rows in another table."
        return UnknownIdError(f"{where} has no {', '.join(ids[:10])}{more}. {reason}")


class UnknownIdError(UserError):
    """An id that was asked for is no entity of the release."""


def _read_manifest(repo: Repo) -> Manifest:
    where = f"{repo.name}/{MANIFEST}"
    try:
        content = repo.manifest()
        read_edition(content, where)
        manifest = msgspec.json.decode(content, type=Manifest)
        if manifest.set not in SETS:
            raise ValueError("it names an unknown set")
        for part in manifest.files:
            if not _PART_PATH.fullmatch(part.path):
                raise ValueError(f"it lists the path {part.path!r:.100}")
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UserError(f"{where} is damaged, or is no manifest of a release ({error}). Fetch it again.") from error
    return manifest
