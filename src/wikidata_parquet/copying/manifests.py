"""What a copy's manifests say: its name, its selection, and its counts."""

import dataclasses
import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import Selection
from wikidata_parquet.format.ids import Ordinals, is_of_lexeme
from wikidata_parquet.format.kinds import ITEM, LEXEME
from wikidata_parquet.format.manifest import Counts, ManifestHeader
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.settings import Settings, parse_settings
from wikidata_parquet.storage.location import Location, repo_prefix


def copy_header(
    source: Catalog, destination: Location, choices: Mapping[str, Any], conditions: Conditions
) -> ManifestHeader:
    """`choices` are settings as a build takes them. The same copy always gets the same build id, so it can resume."""
    given = {key: value for key, value in choices.items() if value is not None}
    name = repo_prefix(destination, given.pop("name", None)) or source.manifest.settings.name
    names = {"release": source.manifest.release, "name": name}
    asked, before = parse_settings(names | given), source.manifest.settings
    settings = replace(
        before,
        name=asked.name,
        selection=_selection(source, asked, conditions.set),
        subset=(*before.subset, *_descriptions(conditions)),
    )
    header = ManifestHeader(
        format_version=source.manifest.format_version,
        release=asked.release or source.manifest.release,
        build=source.manifest.build,
        source=source.manifest.source,
        settings=settings,
        update=source.manifest.update,
    )
    return replace(header, build=_digest(header))


def _selection(source: Catalog, asked: Settings, only_set: str | None) -> Selection:
    """Whatever is not chosen stays as in the source. Refuses a choice that the source lacks."""
    before, chosen = source.selection, asked.selection
    sets = chosen.sets if asked.sets else before.sets
    if only_set and only_set not in sets:
        raise UserError(f"the set {only_set} is not among those to copy, which are {', '.join(sets)}.")
    source.known_keys("language", [code for code in asked.languages or () if code != "mul"])
    source.known_keys("site", asked.sites)
    selection = Selection(
        sets=tuple(name for name in sets if only_set in (None, name)),
        tables=chosen.tables if asked.tables else before.tables,
        languages=chosen.languages or before.languages,
        sites=chosen.sites or before.sites,
    )
    for dataset in selection.datasets:
        source.datasets(dataset.table, dataset.set)
    return selection


def _descriptions(conditions: Conditions) -> list[str]:
    """Describes each condition that chooses among the entities of a set. A list of ids is named by its digest."""
    if dataclasses.replace(conditions, set=None).are_empty:
        return []
    ids = None if conditions.ids is None else _digest(conditions.ids.to_pylist())
    given, defaults = vars(conditions) | {"ids": ids, "set": None}, vars(Conditions())
    return [f"{name}={_json(value).decode()}" for name, value in given.items() if value != defaults[name]]


def with_kept_kinds(header: ManifestHeader, ids: Ordinals | None) -> ManifestHeader:
    """A subset without a lexeme has no tables of lexemes, like a build from a dump that has none."""
    selection = header.settings.selection
    if "main" in selection.sets and (ids is None or is_of_lexeme(ids).any()):
        return header
    if not selection.without(LEXEME).datasets:
        raise UserError("only tables of lexemes are chosen, and no lexeme is, so there is nothing to copy.")
    return replace(header, settings=replace(header.settings, selection=selection.without(LEXEME)))


def copy_counts(source: Catalog, selection: Selection, ids: Ordinals | None) -> Counts:
    """`ids` are those of the entities that meet the conditions, if there are any. The others are `left_out`."""
    counts = source.manifest.counts
    items, lexemes = counts.published_of(ITEM), counts.lexemes
    if ids is not None:
        lexemes = int(is_of_lexeme(ids).sum())
        items = len(ids) - lexemes
    elif selection.sets != source.selection.sets:
        if "entities" not in source.selection.tables:
            raise UserError(f"{source.location} has no table entities to count those of one set. Copy both sets.")
        items = sum(ref.part.rows for name in selection.sets for ref in source.parts(source.datasets("entities", name)))
    lexemes = lexemes if selection.has(LEXEME) else 0
    left_out = counts.left_out + counts.published - items - lexemes
    return replace(counts, published=items + lexemes, lexemes=lexemes, left_out=left_out)


def _json(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _digest(value: object) -> str:
    return hashlib.sha256(_json(value)).hexdigest()[:16]
