"""Compares the entities of a release with those of a dump.

The two are in different orders, so a digest of each entity is kept in a temporary database. The first pass over the
dump finds the entities that are exactly equal. If others remain, a second pass compares them, ignoring style.
"""

import hashlib
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec
import pyarrow as pa

from wikidata_parquet.errors import first_ten
from wikidata_parquet.format.ids import is_entity_id, ordinals
from wikidata_parquet.format.kinds import KINDS, LEXEME, Kind, kind_of
from wikidata_parquet.format.tables import TABLES, tables_of
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.entities import WINDOW_IDS, entity_tables, rebuild
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.progress import log, progress
from wikidata_parquet.reader.temporary import temporary_space
from wikidata_parquet.reader.verification.derived_tables import DerivedTables, DumpSample
from wikidata_parquet.reader.verification.normal_form import count_rows, normal_form, selected, set_of
from wikidata_parquet.sources.dumps.lines import DumpLines
from wikidata_parquet.sources.dumps.local_dump import LocalDump
from wikidata_parquet.sources.dumps.peek import check_start
from wikidata_parquet.sources.paths import local_files
from wikidata_parquet.wikibase import rebuild as wikibase
from wikidata_parquet.wikibase.line_kinds import by_kind, is_missing
from wikidata_parquet.wikibase.rebuild import CONTENT_FIELDS, Json

_FIELDS = (*CONTENT_FIELDS, "its own fields")
_encode = msgspec.json.Encoder(order="sorted").encode


def pin_dumps(given: Sequence[str]) -> list[LocalDump]:
    """Takes paths and globs."""
    dumps = [LocalDump.at(path) for path in local_files(given, Path.cwd())]
    for dump in dumps:
        with dump.path.open("rb") as file:
            check_start(file, dump.compression, dump.name)
    return dumps


def entity_differences(catalog: Catalog, dumps: list[LocalDump], every: int) -> Iterator[str]:
    with (
        temporary_space("a digest of each entity", ", or compare a sample with --every 1000"),
        tempfile.TemporaryDirectory(prefix="wikidata-verify-") as folder,
        closing(sqlite3.connect(Path(folder) / "digests.sqlite")) as database,
    ):
        database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TABLE dump (id TEXT, line INTEGER, set_name TEXT, digest BLOB, revision INTEGER);
            CREATE TABLE unequal (line INTEGER PRIMARY KEY, digests BLOB);
            """
        )
        yield from _Comparison(catalog, dumps, every, database).differences()


class _Comparison:
    def __init__(self, catalog: Catalog, dumps: list[LocalDump], every: int, database: sqlite3.Connection) -> None:
        self._catalog, self._dumps, self._every, self._database = catalog, dumps, every, database
        self._header = catalog.manifest
        self._kinds: set[Kind] = set()  # that the dumps have
        self._rows: Counter[str] = Counter()  # by table, the rows that belong to entities of the dump

    def differences(self) -> Iterator[str]:
        built_from = self._header.source.files or [self._header.source]
        if {dump.fingerprint for dump in self._dumps} != {file.fingerprint for file in built_from}:
            log.info("The release was built from %s, which is not this.", first_ten([one.name for one in built_from]))
        if quarantined := self._header.counts.quarantined:
            log.info("The build set %s lines aside in quarantine. Each is a difference.", f"{quarantined:,}")
        if self._header.settings.subset:
            log.info("The release is a subset, so the entities that it lacks are no differences.")
        yield from self._read_dump()
        if entity_tables(self._catalog):
            yield from self._read_release()
            yield from self._compare_unequal()
        if self._every == 1:
            yield from self._surplus()
        yield from DerivedTables(self._catalog, self._sample()).differences()

    def _sample(self) -> DumpSample:
        def winning_lines() -> Iterator[bytes]:
            lines = self._lines("Reading the dump again, for the tables whose origin is not in the release")
            winners = "SELECT line FROM (SELECT line, max(revision) FROM dump GROUP BY id) ORDER BY line"
            for (wanted,) in self._database.execute(winners):
                yield next(line for number, line in lines if number == wanted)

        kinds = [kind for kind in KINDS if kind not in self._passed_over]
        if self._every == 1 and not self._header.settings.subset:  # a subset has labels of entities beyond its own
            return DumpSample(lines=winning_lines, ids=None, kinds=kinds)
        ids = pa.array(
            (id_ for (id_,) in self._database.execute("SELECT DISTINCT id FROM dump ORDER BY id")), pa.string()
        )
        # Of an id that occurs twice, the sample may have only the copy that lost.
        kinds = [] if self._header.counts.superseded and self._every > 1 else kinds
        return DumpSample(lines=winning_lines, ids=ordinals(ids.filter(is_entity_id(ids))), kinds=kinds)

    def _lines(self, doing: str) -> Iterator[tuple[int, bytes]]:
        """Yields the lines, numbered from 1. For a trial release, these are only the first lines of the dump."""
        is_trial = self._header.settings.limit_chunks is not None
        return islice(enumerate(self._all_lines(doing), 1), self._header.counts.lines if is_trial else None)

    def _all_lines(self, doing: str) -> Iterator[bytes]:
        for dump in self._dumps:
            with dump.path.open("rb") as file, progress(doing, dump.bytes, "bytes") as bar:
                source = DumpLines(file, dump.compression, 0, dump.bytes, self._header.settings.excerpt)
                for batch in source:
                    self._kinds.update(kind for kind, _ in by_kind(batch))
                    yield from (line.as_py() for line in batch.view(pa.binary()))
                    bar.update(file.tell() - bar.n)
            dump.check_whole(source.coverage, self._header.settings.excerpt)

    @property
    def _passed_over(self) -> list[Kind]:
        """Lexemes come in a dump of their own, so either kind can be compared without the other."""
        published = [kind for kind in KINDS if self._header.counts.published_of(kind)]
        return [kind for kind in published if kind not in self._kinds] if self._kinds.intersection(published) else []

    def _read_dump(self) -> Iterator[str]:
        number = 0
        for number, line in self._lines("Reading the dump"):
            if (number - 1) % self._every:
                continue
            try:
                entity = msgspec.json.decode(line, type=dict)
                if is_missing(entity):
                    continue
                id_, set_name = str(entity["id"]), set_of(entity)
                revision = min(int(entity.get("lastrevid") or 0), 2**63 - 1)
                if kind_of(id_) is LEXEME and not self._catalog.selection.has(LEXEME):
                    continue
                digest = _digest(selected(entity, self._catalog.selection))
            except (msgspec.DecodeError, AttributeError, KeyError, TypeError, ValueError, RecursionError):
                yield f"entity {number:,} of the dump: is malformed, and starts {line[:80].decode(errors='replace')!r}"
                continue
            self._database.execute("INSERT INTO dump VALUES (?, ?, ?, ?, ?)", (id_, number, set_name, digest, revision))
        # A subset, and an update of one set, do not know how many entities their dump would have.
        updates_one_set = self._header.update and len(self._catalog.sets(None)) == 1
        knows_lines = not self._header.settings.subset and not updates_one_set
        for kind in self._passed_over:
            log.warning("The release's %s are not compared, because the dump has none. Name theirs too.", kind.name)
        if number != self._header.counts.lines and knows_lines and not self._passed_over:
            yield f"the dump has {number:,} entities, and the release was built from {self._header.counts.lines:,}"
        self._database.execute("CREATE INDEX by_id ON dump (id)")

    def _read_release(self) -> Iterator[str]:
        # With max(), SQLite takes the other columns from the row that has the highest revision.
        winners = (
            "SELECT * FROM (SELECT id, line, set_name, digest, max(revision), count(*) FROM dump GROUP BY id) "
            "WHERE set_name IN (?, ?) ORDER BY id"
        )
        sets = (self._catalog.selection.sets[0], self._catalog.selection.sets[-1])
        (total,) = self._database.execute(f"SELECT count(*) FROM ({winners})", sets).fetchone()
        bar, equal = progress("Reading the release", total, "entities"), 0
        ordered, had_copies = self._database.execute(winners, sets), bool(self._header.counts.superseded)
        while window := {id_: facts for id_, *facts in ordered.fetchmany(WINDOW_IDS)}:
            for id_, (*_, copies) in window.items():
                if copies > 1 and not had_copies:
                    yield f"{id_}: is in the dump {copies} times"
            for found_in, entity in rebuild(self._catalog, id_set(window), None, {}):
                bar.update()
                if (facts := window.pop(entity["id"], None)) is None:
                    yield f"{entity['id']}: is in both sets"
                    continue
                line, set_name, digest, revision, _ = facts
                self._count(entity)
                if had_copies and self._every > 1 and entity.get("lastrevid", 0) > revision:
                    continue  # the sample has only a copy that was superseded
                if found_in != set_name:
                    yield f"{entity['id']}: is in the {found_in} set, and belongs in the {set_name} set"
                if _digest(entity) == digest:
                    equal += 1
                else:
                    self._note_unequal(line, entity)
            if self._header.settings.subset:
                continue
            for id_, (line, *_) in window.items():
                if tables_of(kind_of(id_))[0].name in self._catalog.selection.tables:
                    yield f"{id_}: is missing from the release"
                else:  # the entity may simply have no rows in the tables that were built
                    self._note_unequal(line, wikibase.entity(id_, {}))
        bar.close()
        log.info("%s of %s entities are exactly equal to their lines.", f"{equal:,}", f"{total:,}")

    def _count(self, entity: Json) -> None:
        for table in tables_of(kind_of(entity["id"])):
            self._rows[table.name] += count_rows(entity, table)

    def _note_unequal(self, line: int, entity: Json) -> None:
        self._database.execute("INSERT INTO unequal VALUES (?, ?)", (line, b"".join(self._field_digests(entity))))

    def _field_digests(self, entity: Json) -> list[bytes]:
        normal = normal_form(entity, self._header.settings.ignore_fields)
        return [*(_digest(normal.pop(name, None)) for name in CONTENT_FIELDS), _digest(normal)]

    def _compare_unequal(self) -> Iterator[str]:
        lines = self._lines("Reading the dump again, for the entities that are not exactly equal")
        for wanted, digests in self._database.execute("SELECT line, digests FROM unequal ORDER BY line"):
            entity = msgspec.json.decode(next(line for number, line in lines if number == wanted))
            expected = self._field_digests(selected(entity, self._catalog.selection))
            differing = [
                name
                for place, (name, digest) in enumerate(zip(_FIELDS, expected, strict=True))
                if not digests.startswith(digest, place * len(digest))
            ]
            if differing:
                yield f"{entity['id']}: differs from the dump in {', '.join(differing)}"

    def _surplus(self) -> Iterator[str]:
        for table in entity_tables(self._catalog, (kind for kind in KINDS if kind not in self._passed_over)):
            parts = self._catalog.parts(self._catalog.datasets(table, None))
            if not (surplus := sum(ref.part.rows for ref in parts) - self._rows[table]):
                continue
            yield f"{table}: {surplus:,} rows are repeated, or belong to no entity of the dump"
            if TABLES[table].lists_entities:
                for rows in self._catalog.map_row_groups(parts, None, lambda file, group, _: file.read(group, ["id"])):
                    for id_ in rows["id"].to_pylist():
                        if not self._database.execute("SELECT 1 FROM dump WHERE id = ?", (id_,)).fetchone():
                            yield f"{id_}: is not in the dump"


def _digest(value: object) -> bytes:
    return hashlib.sha256(_encode(value)).digest()[:12]
