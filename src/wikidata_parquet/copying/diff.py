"""Finds the entities and statements in which two releases differ. Both are read once, side by side, in id order."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

import msgspec
import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SetName
from wikidata_parquet.format.kinds import ITEM, KINDS, LEXEME, Kind
from wikidata_parquet.format.manifest import Part
from wikidata_parquet.format.tables import tables_of
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.entities import WINDOW_IDS, Keys, entity_tables, rebuild
from wikidata_parquet.reader.access.id_sets import Ids, id_set, in_batches, of_kind, string_array, union, without
from wikidata_parquet.reader.access.parts import PartFile, RowGroup
from wikidata_parquet.reader.progress import log, progress
from wikidata_parquet.reader.verification.normal_form import normal_form
from wikidata_parquet.storage.location import Location
from wikidata_parquet.wikibase.rebuild import CONTENT_FIELDS, Json, with_sub_entities

_ENTITY_COLUMNS = dict.fromkeys(("id", "change"), pl.String)
_STATEMENT_COLUMNS = dict.fromkeys(("id", "change", "property", "statement_id"), pl.String)
_FRAME_ROWS = 100_000
_FEWEST_HASHED_IDS = 1000  # Hashing opens the files of every language and site, and rebuilding only those it needs.


def diff(old: Location, new: Location, *, statements: bool = False, set: SetName | None = None) -> pl.DataFrame:
    """Returns `id` and `change` for each entity that differs: added, changed, removed or redirected.

    With `statements`, it returns `id`, `change`, `property` and `statement_id` for each statement that differs.
    """
    return pl.concat(iter_diff(old, new, statements=statements, set=set))


def iter_diff(
    old: Location, new: Location, *, statements: bool = False, set: SetName | None = None
) -> Iterator[pl.DataFrame]:
    """Yields the rows of `diff` in id order, starting with an empty frame. A wrong choice is refused by this call."""
    return _changes(Catalog(old), Catalog(new), statements, set)


def _changes(old: Catalog, new: Catalog, statements: bool, chosen_set: str | None) -> Iterator[pl.DataFrame]:
    if old.sets(chosen_set) != new.sets(chosen_set):
        raise UserError(
            f"{old.location} has the sets {', '.join(old.selection.sets)}, and {new.location} has "
            f"{', '.join(new.selection.sets)}. Choose a set that both have, with --set."
        )
    for catalog in (old, new):
        for table in (table for kind in _kinds(catalog) for table in tables_of(kind)):
            if table.lists_entities or (statements and table.entity_field == "claims"):
                catalog.datasets(table.name, chosen_set)
        if _kinds(catalog) != KINDS and KINDS in (_kinds(old), _kinds(new)) and "main" in old.sets(chosen_set):
            log.warning(
                "%s has only %s, so the others count as added or removed.", catalog.location, _kinds(catalog)[0].name
            )
        settings = catalog.manifest.settings
        if settings.subset or settings.excerpt or settings.limit_chunks:
            log.warning("%s has only some entities, so one that it lacks may still be in Wikidata.", catalog.location)
    entities = _entity_changes(old, new, chosen_set, statements)
    if statements:
        return chain([pl.DataFrame(schema=_STATEMENT_COLUMNS)], _statement_changes(old, new, chosen_set, entities))
    return chain([pl.DataFrame(schema=_ENTITY_COLUMNS)], entities)


def _kinds(catalog: Catalog) -> tuple[Kind, ...]:
    return tuple(filter(catalog.selection.has, KINDS)) or (ITEM,)


def _entity_changes(old: Catalog, new: Catalog, chosen_set: str | None, statements: bool) -> Iterator[pl.DataFrame]:
    """Entities without a revision are compared by content. For `statements`, all that may differ count as changed."""
    sets = old.sets(chosen_set)
    for window in _side_by_side([_revisions(catalog, name) for catalog in (old, new) for name in sets]):
        before, after = pl.concat(window[: len(sets)]), pl.concat(window[len(sets) :])
        change = (
            pl.when(pl.col("set").is_null())
            .then(pl.lit("added"))
            .when(pl.col("set_new").is_null())
            .then(pl.lit("removed"))
            .when((pl.col("set") != pl.col("set_new")) | (pl.col("lastrevid") != pl.col("lastrevid_new")))
            .then(pl.lit("changed"))
            .when(pl.col("lastrevid") == pl.col("lastrevid_new"))
            .then(pl.lit("same"))
        )
        both = before.join(after, on="id", how="full", coalesce=True, suffix="_new")
        rows = both.select("id", change=change).filter(pl.col("change").ne_missing("same")).sort("id")
        unsure = string_array(rows.filter(pl.col("change").is_null())["id"])
        if statements:
            rows = _mark(rows, _with_other_rows(old, new, unsure, chosen_set, ["claims"]).to_pylist(), "changed")
        else:
            rows = _mark(rows, _changed_content(old, new, unsure, chosen_set), "changed")
            rows = _mark(rows, _redirected(new, string_array(rows.filter(change="removed")["id"])), "redirected")
        yield rows.drop_nulls()


def _mark(rows: pl.DataFrame, ids: list[str], change: str) -> pl.DataFrame:
    return rows.with_columns(change=pl.when(pl.col("id").is_in(ids)).then(pl.lit(change)).otherwise("change"))


def _revisions(catalog: Catalog, set_name: str) -> Iterator[pl.DataFrame]:
    def read(file: PartFile, group: RowGroup, _: object) -> pl.DataFrame:
        return pl.DataFrame(file.read(group, ["id", "lastrevid"])).with_columns(set=pl.lit(set_name))

    yield pl.DataFrame(schema={"id": pl.String, "lastrevid": pl.Int64, "set": pl.String})
    for kind in reversed(_kinds(catalog)):  # L sorts before P and Q
        parts = catalog.parts(catalog.datasets(tables_of(kind)[0].name, set_name))
        yield from catalog.map_row_groups(parts, None, read)


def _side_by_side(streams: list[Iterator[pl.DataFrame]]) -> Iterator[list[pl.DataFrame]]:
    """Yields a frame of each stream for one range of ids after another. Each stream starts with an empty frame."""
    held = [next(stream) for stream in streams]
    with progress("Comparing", None, "rows") as bar:
        while True:
            held = [rows if len(rows) else next(stream, rows) for rows, stream in zip(held, streams, strict=True)]
            if not (last := min((rows["id"][-1] for rows in held if len(rows)), default="")):
                return
            ends = [rows["id"].search_sorted(last, "right") for rows in held]
            yield [rows[:end] for rows, end in zip(held, ends, strict=True)]
            held = [rows[end:] for rows, end in zip(held, ends, strict=True)]
            bar.update(sum(ends))


def _redirected(new: Catalog, ids: Ids) -> list[str]:
    if "redirects" not in new.selection.tables or not len(ids):
        return []
    found = new.look_up(new.parts(new.datasets("redirects", None)), ids, [])
    return list(union(rows["id"] for rows in found).to_pylist())


def _changed_content(old: Catalog, new: Catalog, ids: Ids, chosen_set: str | None) -> list[str]:
    if not len(ids):
        return []
    kinds = [kind for kind in KINDS if len(of_kind(ids, kind))]
    held = [(entity_tables(one, kinds), one.selection.languages, one.selection.sites) for one in (old, new)]
    if held[0] != held[1] or held[0][0] == ["entities"]:
        raise UserError(
            f"{ids[0]} has no revision in {old.location} or in {new.location}, so its content must be compared. "
            "That needs the same tables, languages and sites in both, and more tables than entities. "
            "`copy` can narrow a release."
        )
    if _files(old, chosen_set) == _files(new, chosen_set):
        return []
    ids = _with_other_rows(old, new, ids, chosen_set, entity_tables(old, [ITEM]))
    content = ("datatype", "lexicalCategory", "language", *CONTENT_FIELDS)
    unequal = (one for one in _pairs(old, new, ids, chosen_set, {}) if one[1] != one[2])
    pairs = ((id_, _normal(before), _normal(after)) for id_, before, after in unequal)
    return [id_ for id_, before, after in pairs if any(before.get(name) != after.get(name) for name in content)]


def _with_other_rows(old: Catalog, new: Catalog, ids: Ids, chosen_set: str | None, tables: list[str]) -> Ids:
    """Of many ids, leaves out the items and properties whose rows are the same in both releases."""
    items, unequal = of_kind(ids, ITEM), [of_kind(ids, LEXEME)]
    if len(items) < _FEWEST_HASHED_IDS:
        return ids
    for table in tables:
        before, after = (_digests(catalog, table, items, chosen_set) for catalog in (old, new))
        both = before.join(after, on="id", how="full", coalesce=True)
        unequal.append(id_set(both.filter(pl.col("digest").ne_missing(pl.col("digest_right")))["id"]))
        items = without(items, unequal[-1])
    return union(unequal)


def _digests(catalog: Catalog, table: str, ids: Ids, chosen_set: str | None) -> pl.DataFrame:
    """Returns `id` and `digest`, a hash of the content of the entity's rows, which also depends on their order."""
    columns = ["datatype"] if table == "entities" else catalog.schema(table).names[1:]

    def read(file: PartFile, group: RowGroup, some: Ids) -> pl.DataFrame | None:
        if (rows := file.find(group, some, columns)) is None:
            return None
        place = pl.int_range(pl.len()).over("id")  # All rows of an entity in one key are in one row group.
        return pl.DataFrame(rows).select("id", digest=pl.struct(*columns, place=place).hash())

    found = catalog.map_row_groups(catalog.parts(catalog.datasets(table, chosen_set)), ids, read)
    empty = pl.DataFrame(schema={"id": pl.String, "digest": pl.UInt64})
    hashes = pl.concat([empty, *(rows for rows in found if rows is not None)])
    return hashes.group_by("id").agg(pl.col("digest").bitwise_xor())


def _normal(entity: Json) -> Json:
    return entity and normal_form(entity, ())


def _files(catalog: Catalog, chosen_set: str | None) -> list[Part]:
    return [ref.part for table in entity_tables(catalog) for ref in catalog.parts(catalog.datasets(table, chosen_set))]


def _pairs(
    old: Catalog, new: Catalog, ids: Ids, chosen_set: str | None, keys: Keys
) -> Iterator[tuple[str, Json, Json]]:
    """Yields each id with its old and its new entity. A missing entity is empty."""

    def entities(side: int, catalog: Catalog) -> Iterator[tuple[str, int, Json]]:
        return ((one["id"], side, one) for _, one in rebuild(catalog, ids, chosen_set, keys))

    for id_, found in groupby(heapq.merge(entities(0, old), entities(1, new)), lambda one: one[0]):
        by_side = {side: entity for _, side, entity in found}
        yield id_, by_side.get(0, {}), by_side.get(1, {})


def _statement_changes(
    old: Catalog, new: Catalog, chosen_set: str | None, entities: Iterable[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    rows = (
        (id_, *row)
        for ids in in_batches((string_array(some["id"]) for some in entities), WINDOW_IDS)
        for _, *pair in _pairs(old, new, ids, chosen_set, {"language": (), "site": ()})
        for id_, before, after in _by_part(*pair)
        for row in _compare_statements(before, after)
    )
    while some := list(islice(rows, _FRAME_ROWS)):
        yield pl.DataFrame(some, _STATEMENT_COLUMNS, orient="row")


def _by_part(before: Json, after: Json) -> Iterator[tuple[str, Json, Json]]:
    """Pairs up an entity's two states, and then those of each of its forms and senses."""
    old, new = ({one["id"]: one for one in with_sub_entities(entity)} if entity else {} for entity in (before, after))
    return ((id_, old.get(id_, {}), new.get(id_, {})) for id_ in sorted(old | new))


def _compare_statements(before: Json, after: Json) -> Iterator[tuple[str, str, str | None]]:
    """Statements are matched by their ids, whatever their order. One without an id can only be removed or added."""
    old, new = _statements(before, unless_in=after), _statements(after, unless_in=before)
    gone, come = old - new, new - old
    changed = {id_ for _, id_, _ in gone if id_} & {id_ for _, id_, _ in come}
    yield from (("removed", property_, id_) for property_, id_, _ in gone.elements() if id_ not in changed)
    yield from (("changed" if id_ in changed else "added", property_, id_) for property_, id_, _ in come.elements())


def _statements(entity: Json, unless_in: Json) -> Counter[tuple[str, str | None, bytes]]:
    """Counts the statements, without differences of style. Properties that are the same in `unless_in` are skipped."""
    others = unless_in.get("claims", {})
    claims = {property_: some for property_, some in entity.get("claims", {}).items() if some != others.get(property_)}
    if not claims:
        return Counter()
    return Counter(
        (property_, statement.get("id"), msgspec.json.encode(statement, order="sorted"))
        for property_, some in normal_form({"id": entity["id"], "claims": claims}, ())["claims"].items()
        for statement in some
    )
