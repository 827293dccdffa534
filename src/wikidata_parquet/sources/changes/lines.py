"""Turns a day's revisions, and the deletion log, into lines in the style of a dump and ids that are gone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import SEEK_END
from pathlib import Path
from xml.parsers.expat import ExpatError

import msgspec
import pyarrow as pa

from wikidata_parquet.errors import START_AFRESH, UserError
from wikidata_parquet.format.kinds import Kind, kind_of
from wikidata_parquet.sources.changes.api import Api, Json
from wikidata_parquet.sources.changes.revision_numbers import DayBounds, RevisionNumbers
from wikidata_parquet.sources.changes.revisions import NAMESPACES, LastRevisions, Revision, entity_id
from wikidata_parquet.sources.dumps.bzip2 import decompress_bzip2
from wikidata_parquet.sources.source import ChunkLines, Parents, in_batches
from wikidata_parquet.wikibase.convert import BadLine
from wikidata_parquet.wikibase.line_kinds import Removal
from wikidata_parquet.wikibase.rebuild import with_sub_entities
from wikidata_parquet.wikibase.removals import DELETED, WEAKEST, Removals
from wikidata_parquet.wikibase.shape import SHAPES, Map

_MAPS = {name for shape in SHAPES.values() for name, field in shape.fields.items() if isinstance(field, Map)}
_ONLY_STORED = ("nextFormId", "nextSenseId")
# Beyond this, the file is wrong as a whole, and the API should not be made to replace it.
_MOST_DAMAGED = 1000
_LONGEST_REDIRECT_BYTES = 100

# Fractions stay as their digits.
_parse = msgspec.json.Decoder(Json, float_hook=msgspec.Raw).decode


def dump_line(entity: Json) -> bytes:
    """Returns stored JSON, or the API's, in one form: that of a dump, less the datatypes of snaks."""
    for name in _ONLY_STORED:
        entity.pop(name, None)
    with suppress(AttributeError, KeyError, TypeError):  # the converter says what is wrong with such an entity
        for record in with_sub_entities(entity):
            record |= {name: {} for name in _MAPS.intersection(record) if record[name] == []}
            for statements in (record.get("claims") or {}).values():
                for statement in statements:
                    _restyle(statement)
    return msgspec.json.encode(entity)


def _restyle(statement: Json) -> None:
    """Of all snaks, a dump has hashes only on qualifiers."""
    unhashed = [statement["mainsnak"]]
    for reference in statement.get("references") or ():
        unhashed += _snaks(reference.get("snaks"))
    for snak in unhashed:
        snak.pop("hash", None)
    for snak in unhashed + _snaks(statement.get("qualifiers")):
        snak.pop("datatype", None)


def _snaks(by_property: Json | None) -> list[Json]:
    return [snak for some in by_property.values() for snak in some] if by_property else []


class _ChangeLines(ChunkLines):
    def __init__(self, api: Api, kinds: Sequence[Kind]) -> None:
        self._api, self._kinds = api, kinds
        self._gone: list[Removal] = []
        self._bad: list[BadLine] = []
        self._parents = Parents([], [])

    def __iter__(self) -> Iterator[pa.Array | Removals | Parents | BadLine]:
        yield from in_batches(self._lines())
        yield from self._bad
        if self._gone:
            yield Removals.of(self._gone)
        if self._parents.ids:
            yield self._parents

    def _lines(self) -> Iterator[bytes]:
        """Yields the entities, and notes all else in `_gone`, `_bad` and `_parents`."""
        raise NotImplementedError

    def _fetch(self, revisions: dict[str, int]) -> Iterator[bytes]:
        """Yields entities from the API. It has no revision for an id that is gone, so `revisions` gives those."""
        for id_, entity in self._api.entities(list(revisions)):
            if "missing" in entity:
                self._note_missing(id_, revisions[id_])
            elif "redirects" in entity:
                self._gone.append(Removal(id_, revisions[id_], entity["redirects"]["to"]))
            elif entity.get("id") != id_:
                reason = f"{id_} has the id {entity.get('id')!r:.40} in the API's answer"
                self._bad.append(BadLine(msgspec.json.encode(entity), reason))
            else:
                yield dump_line(entity)

    def _note_missing(self, id_: str, revision: int) -> None:
        raise NotImplementedError


class DayLines(_ChangeLines):
    def __init__(self, path: Path, day: DayBounds, only_redirects: bool, api: Api, kinds: Sequence[Kind]) -> None:
        super().__init__(api, kinds)
        self._path, self._day, self._numbers = path, day, RevisionNumbers(day)
        self._only_redirects = only_redirects
        self._damaged: dict[str, Revision] = {}

    def _lines(self) -> Iterator[bytes]:
        if self._only_redirects:
            self._gone += (_weakest_removal(one) for one in self._revisions() if not one.id.startswith("P"))
            return
        unreadable = {}
        for revision in self._revisions():
            if revision.is_intact and revision.text:
                yield from self._read(revision)
                continue
            unreadable[revision.id] = revision.number
            if revision.text:
                self._damaged[revision.id] = revision
            if len(self._damaged) > _MOST_DAMAGED:
                raise UserError(
                    f"over {_MOST_DAMAGED} texts of {self._day.day} do not have their SHA-1. {START_AFRESH}"
                )
        self._numbers.check()
        yield from self._fetch(unreadable)

    def _revisions(self) -> Iterator[Revision]:
        with self._path.open("rb") as file:
            xml = (piece.text for piece in decompress_bzip2(file, 0, file.seek(0, SEEK_END)))
            try:
                yield from (one for one in LastRevisions(xml, self._numbers.add) if kind_of(one.id) in self._kinds)
            except (ExpatError, KeyError, ValueError, UserError) as error:
                cause = "its bzip2 is cut short or corrupt" if isinstance(error, UserError) else repr(error)
                raise UserError(f"the changes of {self._day.day} cannot be read ({cause}). {START_AFRESH}") from error

    def _read(self, revision: Revision) -> Iterator[bytes]:
        try:
            entity = _parse(revision.text)
        except (msgspec.DecodeError, RecursionError) as error:
            self._set_aside(revision, f"is not a JSON object ({error})")
            return
        target = entity.get("redirect")
        if (own_id := entity.get("entity" if isinstance(target, str) else "id")) != revision.id:
            self._set_aside(revision, f"is a page whose JSON has the id {own_id!r:.40}")
        elif isinstance(target, str):
            self._gone.append(Removal(revision.id, revision.number, target))
        else:
            self._parents.ids.append(revision.id)
            self._parents.revisions.append(revision.parent)
            yield dump_line(entity | revision.page_fields)

    def _set_aside(self, revision: Revision, problem: str) -> None:
        self._bad.append(BadLine(revision.text, f"{revision.id} {problem} in the changes of {self._day.day}"))

    def _note_missing(self, id_: str, revision: int) -> None:
        if damaged := self._damaged.get(id_):
            self._set_aside(damaged, "is unknown to the API, and does not have its SHA-1")
        else:
            self._gone.append(Removal(id_, revision, None))


def _weakest_removal(revision: Revision) -> Removal:
    """Says whether a page is a redirect. That overrules the SQL tables and earlier days, and no entity."""
    target = None
    if len(revision.text) <= _LONGEST_REDIRECT_BYTES and revision.is_intact:
        with suppress(msgspec.DecodeError):
            target = _parse(revision.text).get("redirect")
    return Removal(revision.id, WEAKEST, target if isinstance(target, str) else None)


class LogLines(_ChangeLines):
    """The entities that were deleted or restored between two times. The last entry for each one decides."""

    # A restoration may leave out a page's last revisions, so what the API gives wins even with a lower number.
    is_current = True

    def __init__(self, api: Api, kinds: Sequence[Kind], start: str, end: str) -> None:
        super().__init__(api, kinds)
        self._start, self._end = start, end
        self._deleted_later: set[str] = set()

    def _lines(self) -> Iterator[bytes]:
        actions = {}
        for namespace in (number for kind in self._kinds for number in NAMESPACES[kind]):
            for entry in self._api.deletion_log(namespace, self._start):
                id_ = entity_id(namespace, entry.get("title", ""))
                if not id_ or entry.get("action") not in ("delete", "restore"):
                    continue
                if entry["timestamp"] <= self._end:
                    actions[id_] = entry["action"]
                elif entry["action"] == "delete":
                    self._deleted_later.add(id_)
        self._gone += [Removal(id_, DELETED, None) for id_, action in actions.items() if action == "delete"]
        yield from self._fetch({id_: DELETED for id_, action in actions.items() if action == "restore"})

    def _note_missing(self, id_: str, revision: int) -> None:
        """The API also calls a redirect missing if its target is deleted or a redirect. The days have that merge."""
        if id_ in self._deleted_later:
            self._gone.append(Removal(id_, revision, None))
