"""The best label of each id, by a chain of languages."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.contents import Contents
from wikidata_parquet.reader.id_lists import ID, ID_PREFIX
from wikidata_parquet.reader.id_sets import id_set, union, without
from wikidata_parquet.reader.progress import log
from wikidata_parquet.tables.catalogue import SETS, Dataset
from wikidata_parquet.tables.schemas import TERMS

_LAST_RESORTS = ("mul", "en")


def language_chain(contents: Contents, asked: Sequence[str], fallback: bool) -> list[str]:
    """A variant that no entity has a term in is still a fair question, if its base language has some."""
    if not fallback:
        return contents.known_keys("language", asked) or []
    asked = [language.lower().replace("_", "-") for language in asked]
    bases = [language.partition("-")[0] for language in asked]
    known = contents.keys["language"]
    for language, base in zip(asked, bases, strict=True):
        if language not in known and language not in _LAST_RESORTS:
            if base not in known:
                raise contents.unknown_key("language", language)
            log.warning("%s has nothing in %s, so %s stands in for it.", contents.location, language, base)
    return list(dict.fromkeys([*asked, *bases, *_LAST_RESORTS]))


def label_sources(contents: Contents, chosen_set: str | None) -> list[Dataset]:
    """Where a release lacks the labels of a set, `claims_labels` has those that its statements need."""
    tables = contents.selection.tables
    own = contents.datasets("labels", chosen_set) if "labels" in tables or "claims_labels" not in tables else []
    if "claims_labels" in tables and (not own or (chosen_set is None and len(own) < len(SETS))):
        return own + contents.datasets("claims_labels", chosen_set)
    return own


def best_labels(contents: Contents, ids: pl.Series, chain: Sequence[str], sources: Sequence[Dataset]) -> pl.DataFrame:
    """The columns `id`, `label` and `language`, with a row for each of the ids, in their order."""
    remaining = id_set(ids)
    found = []
    for language in chain:
        for dataset in sources:
            pieces = list(contents.find(contents.parts([dataset], [language]), remaining, ["language", "value"]))
            remaining = without(remaining, union(rows["id"] for rows in pieces))
            found += pieces
    labels = pl.DataFrame(pa.Table.from_batches(found, TERMS)).select("id", label="value", language="language")
    return ids.to_frame("id").join(labels.unique("id", keep="first"), on="id", how="left", maintain_order="left")


def labelled_schema(schema: pl.Schema, columns: Sequence[str]) -> pl.Schema:
    fields = {}
    for column in columns:
        if column not in schema:
            raise UserError(f"the frame has no column {column!r}. It has {', '.join(schema)}.")
        if schema[column].base_type() not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            raise UserError(f"the column {column!r} holds {schema[column]}, and ids are text such as Q42.")
        if taken := set(_new_names(column)) & set(schema):
            raise UserError(f"the frame has a column {min(taken)!r} already. Drop or rename it.")
    for name, kind in schema.items():
        fields[name] = kind
        fields |= dict.fromkeys(_new_names(name) if name in columns else (), pl.String())
    return pl.Schema(fields)


def add_labels(
    contents: Contents, frame: pl.DataFrame, columns: Sequence[str], chain: Sequence[str], sources: Sequence[Dataset]
) -> pl.DataFrame:
    """Lower case is not forgiven here: a column such as `value` holds other text too, and p53 is no property."""
    order = labelled_schema(frame.schema, columns).names()
    ids = [frame[column].cast(pl.String).str.extract(rf"^{ID_PREFIX}?({ID})$").alias("id") for column in columns]
    labels = best_labels(contents, pl.concat(ids), chain, sources).drop("id")
    for number, column in enumerate(columns):
        some = labels.slice(number * len(frame), len(frame))
        frame = frame.with_columns(series.alias(name) for series, name in zip(some, _new_names(column), strict=True))
    return frame.select(frame[name] for name in order)


def _new_names(column: str) -> tuple[str, str]:
    return f"{column}_label", f"{column}_label_language"
