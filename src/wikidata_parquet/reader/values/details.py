"""Looks up one fact for each of many entities: a label, a description, a title, the number of sitelinks.

Each function here checks what it needs at once, and returns a look-up that can be called for one batch after another.
"""

from collections.abc import Callable, Sequence

import polars as pl
import pyarrow as pa

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import id_set, owner_ids, string_array
from wikidata_parquet.reader.access.parts import PartRef
from wikidata_parquet.reader.values.labels import best_labels, label_sources

LookUp = Callable[[pl.Series], pl.Series]  # gives a value or null for each id, in the same order


def labels(catalog: Catalog, chain: Sequence[str], chosen_set: str | None) -> LookUp:
    sources = label_sources(catalog, chosen_set)
    return lambda ids: best_labels(catalog, ids, chain, sources)["label"]


def descriptions(catalog: Catalog, chain: Sequence[str], chosen_set: str | None) -> LookUp:
    sources = catalog.datasets("descriptions", chosen_set)
    return lambda ids: best_labels(catalog, ids, chain, sources)["label"]


def languages_and_categories(catalog: Catalog, chain: Sequence[str]) -> LookUp:
    """Describes a lexeme, or a form or sense of one, as in "German, noun". An id stands in for a missing label."""
    parts = catalog.available_parts("lexemes")
    sources = [one for one in catalog.manifests if one.table in ("labels", "claims_labels") and one.set == "main"]

    def look_up(ids: pl.Series) -> pl.Series:
        lexemes = pl.Series(owner_ids(string_array(ids)))
        rows = _rows(catalog, "lexemes", parts, lexemes, ["language", "lexical_category"])
        words = [best_labels(catalog, items, chain, sources)["label"].fill_null(items) for items in rows.drop("id")]
        return in_order_of(lexemes, rows.select("id", text=words[0] + ", " + words[1]))

    return look_up


def aliases(catalog: Catalog, languages: Sequence[str], chosen_set: str | None) -> LookUp:
    datasets = catalog.datasets("aliases", chosen_set)
    parts = [ref for language in languages for ref in catalog.parts(datasets, [language])]

    def look_up(ids: pl.Series) -> pl.Series:
        rows = _rows(catalog, "aliases", parts, ids, ["value"]).drop_nulls()
        return in_order_of(ids, rows.group_by("id").agg(pl.col("value").unique(maintain_order=True))).fill_null([])

    return look_up


def titles(catalog: Catalog, site: str, chosen_set: str | None) -> LookUp:
    parts = catalog.parts(catalog.datasets("links", chosen_set), catalog.known_keys("site", [site]))
    return lambda ids: in_order_of(ids, _rows(catalog, "links", parts, ids, ["title"]))


def sitelink_counts(catalog: Catalog, chosen_set: str | None) -> LookUp:
    """Reads the counts from `entities`. In format 1, or without that table, the rows of `links` are counted."""
    if "sitelinks" in catalog.schema("entities").names and catalog.has("entities", chosen_set):
        entities = catalog.parts(catalog.datasets("entities", chosen_set))
        return lambda ids: in_order_of(ids, _rows(catalog, "entities", entities, ids, ["sitelinks"]))
    links = catalog.parts(catalog.datasets("links", chosen_set))
    if catalog.selection.sites is not None:
        catalog.warn_once(f"{catalog.location} was built with only some sites, and `sitelinks` counts only those.")

    def count(ids: pl.Series) -> pl.Series:
        counts = _rows(catalog, "links", links, ids, []).group_by("id").len()
        return in_order_of(ids, counts).fill_null(0).cast(pl.Int32)

    return count


def in_order_of(ids: pl.Series, rows: pl.DataFrame) -> pl.Series:
    """Returns the second column of `rows`, which has at most one row for each id, in the order of `ids`."""
    return ids.to_frame("id").join(rows, on="id", how="left", maintain_order="left").to_series(1)


def _rows(catalog: Catalog, table: str, parts: Sequence[PartRef], ids: pl.Series, columns: list[str]) -> pl.DataFrame:
    schema = pa.schema(catalog.schema(table).field(name) for name in ["id", *columns])
    return pl.DataFrame(pa.Table.from_batches(list(catalog.look_up(parts, id_set(ids), columns)), schema))
