"""Lemmas, representations and glosses. They stand in for labels, and are lists within their rows."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.tables import TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids
from wikidata_parquet.reader.access.languages import MUL


def term_datasets(catalog: Catalog, chosen_set: str | None) -> list[Dataset]:
    """Returns the datasets with such terms that are there. A copy of only some repos still gives its items' labels."""
    names = [name for name in catalog.selection.tables if TABLES[name].label_column and catalog.has(name, chosen_set)]
    return [dataset for name in names for dataset in catalog.datasets(name, chosen_set)]


def takes_any_language(chain: Sequence[str]) -> bool:
    """A word is written in its own language, so its terms in any language are the last fallback, along with `mul`."""
    return MUL in chain


def each_term(rows: pa.RecordBatch, chain: Sequence[str]) -> pl.DataFrame:
    """Turns a batch of `id` and a list of terms into `id`, `language` and `value`, in the languages that count."""
    terms = pl.DataFrame(rows.rename_columns(["id", "term"])).filter(pl.col("term").list.len() > 0)
    terms = terms.explode("term").unnest("term").filter(pl.col("value") != "")
    return terms if takes_any_language(chain) else terms.filter(_language().is_in(chain))


def best_terms(catalog: Catalog, dataset: Dataset, ids: Ids, chain: Sequence[str]) -> list[pl.DataFrame]:
    """Returns each id's term in the first of these languages that it has, or else its first term."""
    place = _language().replace_strict({code: chain.index(code) for code in chain}, default=len(chain))
    found = catalog.look_up(catalog.parts([dataset]), ids, [str(dataset.declaration.label_column)])
    return [each_term(rows, chain).sort(place, maintain_order=True).unique("id", keep="first") for rows in found]


def _language() -> pl.Expr:
    """Codes such as de-x-Q123 have a capital letter, and those that a user names are in lower case by now."""
    return pl.col("language").str.to_lowercase()
