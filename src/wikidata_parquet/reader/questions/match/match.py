"""Gathers each row's candidates, adds up their points, and decides whether one of them is sure.

Equal names are looked up first. Similar ones are searched for only for the rows that this leaves in doubt.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing

import polars as pl
from rapidfuzz import fuzz, process

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.folding import fold
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.database.database import BOUNDED, Database
from wikidata_parquet.reader.lists.sheets import Sheet
from wikidata_parquet.reader.lists.tables import EMPTY_CELL
from wikidata_parquet.reader.progress import log, progress
from wikidata_parquet.reader.questions.candidates import is_disambiguation_page, meeting, with_details
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.reader.questions.match import points
from wikidata_parquet.reader.questions.match.hints import Hint, read_hint
from wikidata_parquet.reader.questions.match.similar_names import SimilarNames
from wikidata_parquet.reader.questions.match.spellings import spellings_of
from wikidata_parquet.reader.values.names import OTHER_LANGUAGE, NameIndex

MATCHED, AMBIGUOUS, NONE = "matched", "ambiguous", "none"

BATCH_ROWS = 20_000
MOST_CANDIDATES = 100
MOST_CELL_CHARACTERS = 1500  # the longest text that Wikidata takes

_LEAST_RESEMBLANCE = 70  # in percent, between a row's name and the label of the entity that has its identifier
_CANDIDATES = pl.Schema(
    {"row": pl.UInt32(), "id": pl.String(), "set": pl.String(), "name_points": pl.Int32(), "is_label": pl.Boolean()}
)
_POINTS = pl.col("points")


def match(
    catalog: Catalog,
    sheet: Sheet,
    column: str,
    hints: Mapping[str, str],
    conditions: Conditions,
    *,
    chain: Sequence[str],
    any_language: bool,
) -> pl.DataFrame:
    """Returns `id`, `label`, `description`, `score`, `status` and `candidates` for each row of the sheet."""
    asked = pl.DataFrame({"typed": _filled(sheet.texts(column))})
    with closing(Database(catalog, **BOUNDED)) as database:
        read: dict[str, Hint] = {}
        for number, (heading, property_) in enumerate(hints.items()):
            name, cells = f"hint{number}", _filled(sheet.texts(heading))
            read[name] = read_hint(database, property_, conditions.set, cells.drop_nulls().unique(), chain)
            asked = asked.with_columns(_understood(sheet, heading, cells, read[name]).alias(name))
        rows = asked.unique().sort(pl.all()).with_row_index("row")
        names = NameIndex(catalog, chain, conditions.set, any_language=any_language)
        matcher, decided = _Matcher(catalog, names, read, conditions, chain), []
        with progress("Matching", len(rows), "distinct rows") as bar:
            for some in list(rows.iter_slices(BATCH_ROWS)) or [rows]:
                decided.append(matcher.decide(some))
                bar.update(len(some))
    results = pl.concat(with_details(catalog, pl.concat(decided), chain, ["label", "description"]))
    results = rows.join(results, on="row", how="left").with_columns(pl.col("status").fill_null(NONE))
    results = asked.join(results, on=asked.columns, nulls_equal=True, maintain_order="left")
    return results.select("id", "label", "description", "score", "status", "candidates")


def _filled(cells: pl.Series) -> pl.Series:
    """Returns null for a cell that is blank, says that it is as #N/A does, or is too long to mean anything."""
    text = pl.lit(cells).str.strip_chars()
    is_blank = text.str.contains(f"^(?:{EMPTY_CELL}|\\?+)$") | (text.str.len_chars() > MOST_CELL_CHARACTERS)
    return pl.select(pl.when(~is_blank).then(text)).to_series()


def _understood(sheet: Sheet, column: str, cells: pl.Series, hint: Hint) -> pl.Series:
    """Returns the cells with null for those that say nothing, and counts these in a message."""
    is_odd = ~cells.is_in(hint.understood.implode())
    if len(odd := is_odd.arg_true()):
        problem = f"{sheet.place(odd[0], column)}: {cells[odd[0]]!r:.80} {hint.complaint}"
        if hint.is_strict and not len(hint.understood):
            raise UserError(f"{problem}, nor is any other cell of it. Write them so, or leave out this hint.")
        log.warning("%s. Such cells count as blank: %s.", problem, f"{len(odd):,}")
    return cells.scatter(odd, None)


class _Matcher:
    """Its methods take distinct rows: `row`, the `typed` name, and a column for each hint."""

    def __init__(
        self,
        catalog: Catalog,
        names: NameIndex,
        hints: Mapping[str, Hint],
        conditions: Conditions,
        chain: Sequence[str],
    ) -> None:
        self._catalog, self._hints, self._conditions, self._chain = catalog, hints, conditions, chain
        self._names = names

    def decide(self, rows: pl.DataFrame) -> pl.DataFrame:
        spellings = rows.select("row", "typed").join(spellings_of(rows["typed"]), on="typed")
        candidates = self._weighed(rows, pl.concat([self._equal(spellings), self._holders(rows)]))
        settled = candidates.filter(pl.col("name_points") == points.SAME_NAME, "fits_all_hints")
        in_doubt = spellings.join(settled, on="row", how="anti")
        if len(in_doubt):
            candidates = pl.concat([candidates, self._weighed(rows, self._similar(in_doubt))])
        return self._decided(candidates)

    def _equal(self, spellings: pl.DataFrame) -> pl.DataFrame:
        found = spellings.join(self._names.equal_to(spellings["folded"]), on="folded")

        def accented(column: str) -> pl.Expr:
            return pl.col(column).str.normalize("NFC").str.to_lowercase().str.extract_all(r"[\p{Latin}--a-z]")

        lacks_accent = accented("typed").list.set_difference(accented("name")).list.len() > 0
        starts_with_initial = pl.col("plain").str.contains(r"^\p{Ll} ")
        worth = pl.when(starts_with_initial).then(points.SAME_INITIALS).otherwise(points.SAME_NAME)
        return _candidates(found.with_columns(points=worth + lacks_accent * points.LACKS_TYPED_ACCENT))

    def _similar(self, spellings: pl.DataFrame) -> pl.DataFrame:
        """A reading that is doubtful itself is not stretched any further."""
        spellings = spellings.filter(penalty=0)
        similar = SimilarNames(spellings["plain"])
        found = self._names.search(similar.may_hold, similar.pick, is_needed=len(spellings) > 0)
        known = self._names.equal_to(found["mistyped"]).filter(pl.col("language_rank") != OTHER_LANGUAGE)["folded"]
        is_name = pl.col("mistyped").is_in(known.implode()).fill_null(False)
        found = found.with_columns(points=_POINTS + is_name * points.TYPO_IS_A_NAME)
        return _candidates(spellings.join(found.drop("name", "mistyped"), on="plain"))

    def _holders(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Returns the entities that have a row's identifier. One with an unlike name is a candidate, and no more."""
        if not self._hints:
            return pl.DataFrame(schema=_CANDIDATES)
        held = [rows.join(hint.holders, left_on=name, right_on="cell") for name, hint in self._hints.items()]
        found = pl.concat(some.select("row", "typed", "id", "set") for some in held)
        found = pl.concat(with_details(self._catalog, found, self._chain, ["label"]))
        typed, labels = (fold(found[name].fill_null("")).to_list() for name in ("typed", "label"))
        resemblance = pl.Series(process.cpdist(typed, labels, scorer=fuzz.WRatio) if typed else [], dtype=pl.Float32)
        is_unlike = pl.col("typed").is_not_null() & pl.col("label").is_not_null() & (resemblance < _LEAST_RESEMBLANCE)
        found = found.with_columns(name_points=is_unlike * points.OTHER_NAME, is_label=False)
        return found.select(*_CANDIDATES).cast(_CANDIDATES)

    def _weighed(self, rows: pl.DataFrame, candidates: pl.DataFrame) -> pl.DataFrame:
        """Keeps the candidates that meet the conditions, and adds `points` and `fits_all_hints`."""
        candidates = meeting(self._catalog, self._conditions, _best_of_each(candidates, "name_points"))
        if self._conditions.instance_of is None and self._conditions.ids is None:  # A sheet hardly means these.
            is_page = is_disambiguation_page(self._catalog, candidates["id"])
            candidates = candidates.filter(~is_page, ~pl.col("id").str.starts_with("P"))
        candidates = candidates.with_columns(points="name_points", fits_all_hints=True)
        for name, hint in self._hints.items():
            candidates = candidates.join(rows.select("row", cell=name), on="row")
            weighed = hint.weigh(candidates.select("cell", "id").drop_nulls().unique()).rename({"points": "worth"})
            worth = pl.col("worth").fill_null(0).cast(pl.Int32)
            candidates = candidates.join(weighed, on=["cell", "id"], how="left").with_columns(
                _POINTS + worth, pl.col("fits_all_hints") & (pl.col("cell").is_null() | (worth > 0))
            )
            candidates = candidates.drop("cell", "worth")
        return candidates

    def _decided(self, candidates: pl.DataFrame) -> pl.DataFrame:
        """Returns a row for each that has candidates. Fame orders the rivals, and never decides between them."""
        by_name = pl.col("name_points")
        # To be the only one of several namesakes that no hint rules out is not enough. The row may be of yet another.
        is_supported = (by_name < _POINTS) | (_is_near_best(by_name) & (_is_near_best(by_name).sum().over("row") == 1))
        rivals = _best_of_each(candidates, "points").with_columns(may_be_sure=is_supported & (by_name >= 0))
        rivals = rivals.filter(_is_near_best(_POINTS), _POINTS >= points.LEAST_FOR_CANDIDATE)
        is_sure = (pl.len().over("row") == 1) & (_POINTS >= points.LEAST_FOR_MATCH) & pl.col("may_be_sure")
        score = (1 - 2 ** (-_POINTS / 2)).round(2)
        sure = rivals.filter(is_sure).select("row", "id", "set", score=score, status=pl.lit(MATCHED))
        unsure = pl.concat(with_details(self._catalog, rivals.filter(~is_sure), self._chain, ["sitelinks"]))
        order = [-_POINTS, ~pl.col("is_label"), -pl.col("sitelinks"), pl.col("id").str.len_bytes(), pl.col("id")]
        by_row = unsure.sort(order, nulls_last=True).group_by("row")
        listed = by_row.agg(score=score.max(), status=pl.lit(AMBIGUOUS), candidates=pl.col("id").head(MOST_CANDIDATES))
        return pl.concat([sure, listed], how="diagonal")


def _candidates(found: pl.DataFrame) -> pl.DataFrame:
    """Takes names with their `points` and the `penalty` of their spelling."""
    is_foreign = pl.col("language_rank") == OTHER_LANGUAGE
    is_short = pl.col("folded").str.contains(r"^\p{Latin}{1,3}$")
    if_foreign = pl.when(is_short).then(points.SHORT_IN_OTHER_LANGUAGE).otherwise(points.OTHER_LANGUAGE)
    found = found.with_columns(name_points=_POINTS + pl.col("penalty") + is_foreign * if_foreign)
    return found.select(*_CANDIDATES).cast(_CANDIDATES)


def _is_near_best(worth: pl.Expr) -> pl.Expr:
    return worth.max().over("row") - worth < points.LEAST_LEAD


def _best_of_each(candidates: pl.DataFrame, column: str) -> pl.DataFrame:
    """Keeps one row for each row of the sheet and entity."""
    return candidates.sort(column, "is_label", descending=True).unique(["row", "id"], keep="first")
