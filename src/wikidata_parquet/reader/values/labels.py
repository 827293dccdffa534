"""Finds the best label of each id, by trying one language after another."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.datasets import SETS, Dataset
from wikidata_parquet.format.kinds import ITEM, LEXEME
from wikidata_parquet.format.schemas import schema as table_schema
from wikidata_parquet.format.tables import LABELS
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import id_set, of_kind, without
from wikidata_parquet.reader.lists.written_ids import ID, ID_PREFIX
from wikidata_parquet.reader.values.lexeme_terms import best_terms, term_datasets
from wikidata_parquet.reader.values.value_types import entities_only


def label_sources(catalog: Catalog, chosen_set: str | None) -> list[Dataset]:
    """Returns the datasets to take labels from. `claims_labels` is used if the release is a subset, or lacks a set."""
    tables, of_lexemes = catalog.selection.tables, term_datasets(catalog, chosen_set)
    if of_lexemes and not catalog.selection.has(ITEM) and "claims_labels" not in tables:
        return of_lexemes
    own = catalog.datasets("labels", chosen_set) if "labels" in tables or "claims_labels" not in tables else []
    lacks_some = not own or catalog.manifest.settings.subset or (chosen_set is None and len(own) < len(SETS))
    if "claims_labels" in tables and lacks_some:
        own += catalog.datasets("claims_labels", chosen_set)
    return own + of_lexemes


def best_labels(catalog: Catalog, ids: pl.Series, chain: Sequence[str], sources: Sequence[Dataset]) -> pl.DataFrame:
    """Returns the columns `id`, `label` and `language`, with a row for each of the ids, in their order.

    An id that is a redirect keeps its place, and gets the label of its target.
    """
    labels = _own_labels(catalog, ids, chain, sources)
    if targets := catalog.redirects(id_set(labels.filter(pl.col("label").is_null())["id"])):
        return _own_labels(catalog, ids.replace(targets), chain, sources).with_columns(id=ids)
    return labels


def _own_labels(catalog: Catalog, ids: pl.Series, chain: Sequence[str], sources: Sequence[Dataset]) -> pl.DataFrame:
    asked = id_set(ids)
    remaining = of_kind(asked, ITEM)
    built_with = catalog.selection.languages
    found = [pl.DataFrame(pa.Table.from_batches([], table_schema(LABELS)))]
    passed_over = []
    for language in chain:
        if len(remaining) and built_with is not None and language not in built_with:
            passed_over.append(language)
        for dataset in sources:
            pieces = catalog.look_up(catalog.parts([dataset], [language]), remaining, ["language", "value"])
            rows = pl.DataFrame(pa.Table.from_batches(list(pieces), table_schema(LABELS))).filter(pl.col("value") != "")
            remaining = without(remaining, id_set(rows["id"]))
            found.append(rows)
    for dataset in sources:
        if dataset.declaration.label_column:
            found += best_terms(catalog, dataset, of_kind(asked, LEXEME), chain)
    if passed_over:
        catalog.warn_once(
            f"{catalog.location} was built without {', '.join(passed_over)}, where some of these ids may have a better "
            "label. For those, build it with them."
        )
    labels = pl.concat(found).select("id", label="value", language="language")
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
    catalog: Catalog, frame: pl.DataFrame, columns: Sequence[str], chain: Sequence[str], sources: Sequence[Dataset]
) -> pl.DataFrame:
    """Adds the label columns. Ids must be in upper case here, since p53 in a column of names is no property."""
    order = labelled_schema(frame.schema, columns).names()
    ids = []
    for column in columns:
        written = frame[column].cast(pl.String).str.extract(rf"^{ID_PREFIX}?({ID})$")
        ids.append(entities_only(catalog, frame, column, written).alias("id"))
    labels = best_labels(catalog, pl.concat(ids), chain, sources).drop("id")
    for number, column in enumerate(columns):
        some = labels.slice(number * len(frame), len(frame))
        frame = frame.with_columns(series.alias(name) for series, name in zip(some, _new_names(column), strict=True))
    return frame.select(frame[name] for name in order)


def _new_names(column: str) -> tuple[str, str]:
    return f"{column}_label", f"{column}_label_language"
