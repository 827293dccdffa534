"""Searches names by their folded form: in the tables of names, or else in all terms that those are made from."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain as chained

import polars as pl
import pyarrow as pa

from wikidata_parquet.format.datasets import Dataset
from wikidata_parquet.format.folding import fold
from wikidata_parquet.format.kinds import ITEM, LEXEME
from wikidata_parquet.format.tables import ALIASES, CLAIMS_LABELS, LABELS, LEXEME_NAMES, NAMES, TABLES
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import ANY_TEXT, LAST_TEXT, among, between, id_set, string_array
from wikidata_parquet.reader.access.languages import MUL
from wikidata_parquet.reader.access.parts import PartFile, PartRef, RowGroup, decoded
from wikidata_parquet.reader.progress import progress
from wikidata_parquet.reader.values.lexeme_terms import each_term, takes_any_language
from wikidata_parquet.threads import map_ahead

# The values of the column `language_rank`. The second is for English, where that only follows the chosen languages.
CHOSEN_LANGUAGE, LAST_FALLBACK, OTHER_LANGUAGE = range(3)

RangeTest = Callable[[str, str], bool]  # whether a wanted name can lie between two folded names
# Takes distinct folded names. Returns rows with those that are wanted, in the column `folded`, and any other columns.
Picker = Callable[[pl.Series], pl.DataFrame]

_ROWS_AT_ONCE = 100_000
_FOUND = ("id", "name", "label_in", "alias_in")
_FLAGS = ("is_label", "is_first_label")

_Share = tuple[PartRef, list[RowGroup]]


class NameIndex:
    """Its methods return `id`, `set`, `folded`, `name` and `language_rank` for each id and name.

    `is_label` says that it is a label in one of the languages, and `is_first_label` in the first of them.
    """

    def __init__(
        self,
        catalog: Catalog,
        chain: Sequence[str],
        chosen_set: str | None,
        *,
        any_language: bool = False,
        with_lexemes: bool = False,
        with_mentioned: bool = False,
    ) -> None:
        """`with_mentioned` adds the labels that a subset has of the entities in its statements."""
        self._catalog, self._chain, self._any_language = catalog, chain, any_language
        datasets = [one for name in catalog.sets(chosen_set) for one in _of_items(catalog, name, with_mentioned)]
        datasets += _of_lexemes(catalog, chosen_set) if with_lexemes else []
        self._parts = [
            ref
            for ref in catalog.parts(datasets)
            if not TABLES[ref.table].key or ref.part.key in chain or (any_language and not ref.is_left_out)
        ]

    def equal_to(self, folded: pl.Series) -> pl.DataFrame:
        keys = id_set(folded)
        return self.search(
            lambda low, high: len(between(keys, low, high)) > 0,
            lambda names: names.filter(pl.Series(among(string_array(names), keys))).to_frame(),
            is_needed=len(keys) > 0,
        )

    def starting_with(self, folded: pl.Series) -> pl.DataFrame:
        """Adds the column `prefix`, with a row for each of the prefixes that a name has."""
        keys, lengths = id_set(folded), folded.str.len_chars().unique().to_list()

        def may_hold(low: str, high: str) -> bool:
            starts = string_array([low[:length] for length in lengths])
            return len(between(keys, low, high)) > 0 or among(starts, keys).true_count > 0

        def pick(names: pl.Series) -> pl.DataFrame:
            rows = pl.concat(names.to_frame().with_columns(prefix=names.str.head(one)) for one in lengths or [0])
            return rows.filter(pl.Series(among(string_array(rows["prefix"]), keys))).unique()

        return self.search(may_hold, pick, is_needed=len(keys) > 0)

    def search(self, may_hold: RangeTest, pick: Picker, *, is_needed: bool = True) -> pl.DataFrame:
        """Adds the other columns that `pick` gives. Unless the search `is_needed`, there are no rows."""
        parts = [ref for ref in self._parts if is_needed and may_hold(*_folded_range(ref))]
        threads = self._catalog.threads
        shares = list(chained.from_iterable(map_ahead(lambda ref: list(_shares(ref, may_hold)), parts, threads)))
        results = map_ahead(lambda share: self._read(share, pick), shares, threads)
        nothing = pl.DataFrame(schema=dict.fromkeys(["folded", *_FOUND], pl.String))
        found = [self._ranked(nothing.join(pick(nothing["folded"]), on="folded"), "main", False)]
        found += [rows for rows in progress("Searching names", len(shares), "batches", results) if rows is not None]
        rows = pl.concat(found)
        if all(TABLES[ref.table].order[0] == "folded" for ref in parts):
            return rows
        of_each_name = rows.group_by(pl.exclude("language_rank", *_FLAGS))
        return of_each_name.agg(pl.min("language_rank"), pl.max(*_FLAGS)).select(rows.columns)

    def _read(self, share: _Share, pick: Picker) -> pl.DataFrame | None:
        """Reads the other columns only of those row groups that have a wanted name."""
        ref, groups = share
        file, table = PartFile(ref), TABLES[ref.table]
        file.expect(groups)
        folded = [_folded_names(file, group) for group in groups]
        picked = pick(pl.concat(folded).unique())
        if picked.is_empty():
            return None
        wanted = picked["folded"].implode()
        hits = [(group, names) for group, names in zip(groups, folded, strict=True) if names.is_in(wanted).any()]
        file.expect([group for group, _ in hits])
        rows = pl.concat(_rows(file, group).with_columns(folded=names) for group, names in hits)
        rows = rows.select("folded", *_FOUND).filter(pl.col("name") != "").join(picked, on="folded")
        return self._ranked(rows, ref.set, table.kind is LEXEME)

    def _ranked(self, rows: pl.DataFrame, set_name: str, is_lexeme: bool) -> pl.DataFrame:
        """Turns the lists of languages into `language_rank` and the flags, and drops the names that do not count."""
        chain = list(self._chain)
        chosen = chain[: chain.index(MUL) + 1] if MUL in chain else chain
        label_in, alias_in = (pl.col(name).cast(pl.String) for name in ("label_in", "alias_in"))
        rank = (
            pl.when(_has_any(label_in, chosen) | _has_any(alias_in, chosen))
            .then(CHOSEN_LANGUAGE)
            .when(_has_any(label_in, chain) | _has_any(alias_in, chain))
            .then(LAST_FALLBACK)
            .otherwise(OTHER_LANGUAGE)
        )
        flags = {"is_label": _has_any(label_in, chain), "is_first_label": _has_any(label_in, chain[:1])}
        rows = rows.with_columns(set=pl.lit(set_name), language_rank=rank, **flags)
        takes_all = self._any_language or (is_lexeme and takes_any_language(chain))
        return rows.drop("label_in", "alias_in").filter(takes_all | (pl.col("language_rank") != OTHER_LANGUAGE))


def _of_items(catalog: Catalog, set_name: str, with_mentioned: bool) -> list[Dataset]:
    """`claims_labels` stands in where a release has no labels."""
    tables, has_names = catalog.selection.tables, catalog.has(NAMES.name, set_name)
    if has_names:
        searched = [NAMES]
    elif catalog.selection.has(LEXEME) and not catalog.selection.has(ITEM):
        searched = []
    else:
        searched = [LABELS] if LABELS.name in tables or CLAIMS_LABELS.name not in tables else []
        searched += [ALIASES] if ALIASES.name in tables else []
        if ALIASES not in searched:
            catalog.warn_once(f"{catalog.location} has no aliases, so only labels are searched.")
    lacks_some = (with_mentioned and catalog.manifest.settings.subset) or not (has_names or LABELS in searched)
    if lacks_some and CLAIMS_LABELS.name in tables:
        searched.append(CLAIMS_LABELS)
    return [dataset for table in searched for dataset in catalog.datasets(table.name, set_name)]


def _of_lexemes(catalog: Catalog, chosen_set: str | None) -> list[Dataset]:
    """A copy of only some repos still gives the names of its items."""
    for tables in ([LEXEME_NAMES], LEXEME_NAMES.roots):
        possible = (Dataset(name, table.name) for name in catalog.sets(chosen_set) for table in tables)
        if datasets := [one for one in possible if one in catalog.manifests]:
            return datasets
    return []


def _folded_range(ref: PartRef) -> tuple[str, str]:
    return (ref.part.first[0] or "", ref.part.last[0] or LAST_TEXT) if ref.part.first else ANY_TEXT


def _shares(ref: PartRef, may_hold: RangeTest) -> Iterator[_Share]:
    """Yields the row groups to read, several at a time, because each call of Polars costs as much as a small one."""
    groups: list[RowGroup] = []
    for group in PartFile(ref).row_groups():
        if may_hold(*group.bounds.get("folded", ANY_TEXT)):
            groups.append(group)
        if sum(one.rows for one in groups) >= _ROWS_AT_ONCE:
            yield ref, groups
            groups = []
    if groups:
        yield ref, groups


def _folded_names(file: PartFile, group: RowGroup) -> pl.Series:
    if "folded" in file.ref.schema.names:
        return pl.Series("folded", file.read(group, ["folded"]).column(0))
    has_lists = TABLES[file.ref.table].label_column
    texts = _rows(file, group)["name"] if has_lists else pl.Series(file.read(group, ["value"]).column(0))
    return fold(texts).alias("folded")


def _rows(file: PartFile, group: RowGroup) -> pl.DataFrame:
    """Returns the names of a row group of any table, with the other columns of `names`."""
    table = TABLES[file.ref.table]
    if table.label_column:
        terms = each_term(file.read(group, ["id", table.label_column]), [MUL])
        return terms.select("id", name="value", label_in="language", alias_in=pl.lit(""))
    if table.key:
        languages = {"label_in": pl.lit(""), "alias_in": pl.lit("")}
        languages["alias_in" if table is ALIASES else "label_in"] = pl.lit(file.ref.part.key)
        return pl.DataFrame(file.read(group, ["id", "value"])).select("id", name="value", **languages)
    names = [name for name in _FOUND if name in table.column_names]
    rows = pl.DataFrame(pa.record_batch(list(map(decoded, file.read(group, names).columns)), names))
    return rows if "alias_in" in names else rows.with_columns(alias_in=pl.lit(""))


def _has_any(languages: pl.Expr, codes: Sequence[str]) -> pl.Expr:
    """Codes such as de-x-Q123 have a capital letter, and those that a user names are in lower case by now."""
    if not codes:
        return pl.lit(False)
    return languages.str.contains(f"(?i)(?:^| )(?:{'|'.join(map(re.escape, codes))})(?: |$)")
