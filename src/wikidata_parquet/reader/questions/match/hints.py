"""Weighs the other cells of a row, such as a year or a country, against the statements of its candidates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import islice

import polars as pl

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.folding import fold
from wikidata_parquet.reader.access.id_sets import id_set
from wikidata_parquet.reader.access.statements import (
    ENTITY,
    Search,
    available_statement_datasets,
    cheapest_dataset,
    statement_datasets,
    statements,
)
from wikidata_parquet.reader.database.database import Database
from wikidata_parquet.reader.lists.written_ids import id_in, parse_property
from wikidata_parquet.reader.questions.conditions import SUBCLASS_OF, require_known
from wikidata_parquet.reader.questions.identifiers import TEXT_TYPES, Identifiers
from wikidata_parquet.reader.questions.match import points
from wikidata_parquet.reader.questions.match.dates import TypedDate, read_date
from wikidata_parquet.reader.questions.queries import EXACT, as_spellings
from wikidata_parquet.reader.values.names import NameIndex
from wikidata_parquet.reader.values.value_types import property_types

_DEMONYM = "P1549"
# A value also agrees with the places that it lies in, its country, and the classes above it.
_BROADER = ("P131", "P17", SUBCLASS_OF)
_MOST_STEPS_UP = 6

_VALUES = """
    SELECT DISTINCT id, {columns} FROM ({statements})
    WHERE property IN ({properties}) AND value_type IN ({types}) AND {rank}
        AND id IN (SELECT unnest(string_split($ids, ' ')))
"""
# A Julian day agrees both as it is written and as it is converted.
_DAYS = """
    unnest([
        {'year_': to_year(time), 'month_': month(to_date(time)), 'day_': day(to_date(time))},
        {'year_': internal.written_year(time), 'month_': time.month::BIGINT, 'day_': time.day::BIGINT}
    ], recursive := true), time.precision >= 11 AS is_day
"""
_CELL_AND_ID = pl.Schema({"cell": pl.String(), "id": pl.String()})


class Hint(ABC):
    """One column of hints. It is made from the distinct cells that are not blank."""

    understood: pl.Series  # the cells that say something; the others count as blank
    complaint = ""  # about a cell that is not understood
    is_strict = False  # whether it is an error if no cell is understood
    holders = pl.DataFrame(schema={**_CELL_AND_ID, "set": pl.String()})  # the entities that a cell alone points to

    def __init__(self, database: Database, property_: str, chosen_set: str | None) -> None:
        self._database, self._catalog, self._property = database, database.catalog, property_
        self._datasets = statement_datasets(self._catalog, chosen_set)

    @abstractmethod
    def weigh(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Takes distinct pairs of an understood `cell` and an `id`. Returns those that count, with their `points`."""

    def _values(self, ids: pl.Series, columns: str, types: Sequence[str], *, upwards: bool = False) -> pl.DataFrame:
        """Returns `id` and these columns of the statements of the property or, `upwards`, of the broader entities."""
        search = Search(properties=_BROADER if upwards else [self._property], ids=id_set(ids))
        datasets = available_statement_datasets(self._catalog) if upwards else self._datasets
        datasets = [cheapest_dataset(self._catalog, dataset, search) for dataset in datasets]
        select = _VALUES.format(
            columns=columns,
            statements=self._database.views.statements(datasets, search.ids),
            properties=", ".join(f"'{name}'" for name in search.properties or ()),
            types=", ".join(f"'{name}'" for name in types),
            rank="truthy" if upwards else "rank IS DISTINCT FROM 'deprecated'",
        )
        return self._database.frame(select, {"ids": ids.unique().str.join(" ").item()})


class _TimeHint(Hint):
    complaint = "is no year or date such as 1952 or 1952-03-11"
    is_strict = True

    def __init__(self, database: Database, property_: str, chosen_set: str | None, cells: pl.Series) -> None:
        super().__init__(database, property_, chosen_set)
        dates = [(cell, *date) for cell in cells if (date := read_date(cell))]
        schema = {"cell": pl.String, **dict.fromkeys(TypedDate._fields, pl.Int64)}
        self._dates = pl.DataFrame(dates, schema, orient="row")
        self.understood = self._dates["cell"]

    def weigh(self, pairs: pl.DataFrame) -> pl.DataFrame:
        stored = self._values(pairs["id"], _DAYS, ["time"]).drop_nulls("year_")
        years_apart = (pl.col("year") - pl.col("year_")).abs()
        are_days = pl.col("is_day") & pl.col("day").is_not_null()
        worth = (
            pl.when(years_apart > 1)
            .then(points.OTHER_TIME)
            .when(years_apart == 1)
            .then(points.NEARLY_SAME_TIME)
            .when(are_days, month=pl.col("month_"), day=pl.col("day_"))
            .then(points.SAME_DAY)
            .when(are_days, (pl.col("month") > 1) | (pl.col("day") > 1))  # January 1 often stands for its year
            .then(points.NEARLY_SAME_TIME)
            .otherwise(points.SAME_YEAR)
        )
        return pairs.join(stored, on="id").join(self._dates, on="cell").group_by("cell", "id").agg(points=worth.max())


class _EntityHint(Hint):
    complaint = "is neither an id nor a name that the release has"

    def __init__(
        self, database: Database, property_: str, chosen_set: str | None, cells: pl.Series, names: NameIndex
    ) -> None:
        super().__init__(database, property_, chosen_set)
        whole = cells.to_frame("cell").with_columns(text="cell")
        self._meant = self._entities(whole, names)
        others = whole.join(self._meant, on="cell", how="anti")  # A cell may list several.
        pieces = others.with_columns(pl.col("text").str.extract_all(r"[^;|,]+")).explode("text").drop_nulls()
        self._meant = pl.concat([self._meant, self._entities(pieces.filter(pl.col("text") != pl.col("cell")), names)])
        self.understood = self._meant["cell"].unique()
        self._broader = pl.DataFrame(schema={"value": pl.String, "broader": pl.String})
        self._climbed = pl.Series(dtype=pl.String)

    def _entities(self, texts: pl.DataFrame, names: NameIndex) -> pl.DataFrame:
        """Returns each `cell` with every `value` that its text can mean: by id, by name, or as "French" does."""
        texts = texts.with_columns(value=pl.Series(list(map(id_in, texts["text"])), dtype=pl.String))
        ids, words = texts.drop_nulls("value"), texts.filter(pl.col("value").is_null())
        ids = ids.select("cell", value=pl.Series(self._catalog.resolve(ids["value"]), dtype=pl.String))
        words = words.with_columns(folded=fold(words["text"])).with_row_index("query")
        named = words.join(names.equal_to(words["folded"]), on="folded")
        demonyms = Identifiers(self._catalog, available_statement_datasets(self._catalog), _DEMONYM)
        peoples = words.join(demonyms.holders(as_spellings(words["text"])), on="query")
        return pl.concat([ids, *(rows.select("cell", value="id") for rows in (named, peoples))]).unique()

    def weigh(self, pairs: pl.DataFrame) -> pl.DataFrame:
        stored = self._values(pairs["id"], "resolve(value) AS value", [ENTITY])
        rows = pairs.join(stored, on="id")
        asked = rows.select("cell", "value").unique()
        agreeing = rows.join(self._within(asked), on=["cell", "value"], how="semi").select("cell", "id")
        return _best(agreeing.with_columns(points=points.SAME_VALUE), rows.with_columns(points=points.OTHER_VALUE))

    def _within(self, asked: pl.DataFrame) -> pl.DataFrame:
        """Keeps the pairs of `cell` and `value` in which the value is what the cell means, or lies within that."""
        found, reached = [], asked.with_columns(reached="value")
        for step in range(_MOST_STEPS_UP + 1):
            found.append(reached.join(self._meant.rename({"value": "reached"}), on=["cell", "reached"], how="semi"))
            reached = reached.join(found[-1], on=["cell", "value"], how="anti")
            if step < _MOST_STEPS_UP and len(reached):
                reached = reached.join(self._above(reached["reached"]), left_on="reached", right_on="value")
                reached = reached.filter(pl.col("broader") != pl.col("reached"))
                reached = reached.select("cell", "value", reached="broader").unique()
        return pl.concat(found)

    def _above(self, ids: pl.Series) -> pl.DataFrame:
        if len(new := ids.filter(~ids.is_in(self._climbed.implode())).unique()):
            edges = self._values(new, "resolve(value) AS broader", [ENTITY], upwards=True).rename({"id": "value"})
            self._broader, self._climbed = pl.concat([self._broader, edges]), pl.concat([self._climbed, new])
        return self._broader


class _TextHint(Hint):
    """An external identifier belongs to one entity. Other text, such as a postal code, may be shared by many."""

    def __init__(self, database: Database, property_: str, chosen_set: str | None, cells: pl.Series) -> None:
        super().__init__(database, property_, chosen_set)
        self.understood = cells
        search = Search(properties=[property_], value_types=TEXT_TYPES, ranks="any")
        uses = islice(statements(self._catalog, self._datasets, search, ["datatype"]), 1)
        found = Identifiers(self._catalog, self._datasets, property_).holders(as_spellings(cells))
        self._agreeing = found.select("id", pl.col("set").cast(pl.String), "match", cell=cells.gather(found["query"]))
        self._is_identifier = any("external-id" in rows["datatype"] for rows in uses)
        if self._is_identifier:  # In another letter case, it may be another entity's.
            self.holders = self._agreeing.filter(match=EXACT).select(self.holders.columns).unique()

    def weigh(self, pairs: pl.DataFrame) -> pl.DataFrame:
        same = pairs.join(self.holders, on=["cell", "id"], how="semi").with_columns(points=points.SAME_IDENTIFIER)
        alike = pairs.join(self._agreeing, on=["cell", "id"], how="semi").with_columns(points=points.SAME_VALUE)
        with_values = self._values(pairs["id"], "true AS has_value", TEXT_TYPES)
        other = pairs.join(with_values, on="id", how="semi")
        other = other.with_columns(points=points.OTHER_IDENTIFIER if self._is_identifier else points.OTHER_VALUE)
        taken = pairs.join(self.holders, on="cell", how="semi").join(with_values, on="id", how="anti")
        return _best(same, alike, other, taken.with_columns(points=points.IDENTIFIER_OF_ANOTHER))


def _best(*weighed: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(rows.select("cell", "id", "points") for rows in weighed).group_by("cell", "id").max()


def read_hint(database: Database, typed: str, chosen_set: str | None, cells: pl.Series, chain: Sequence[str]) -> Hint:
    """The property's type decides how the cells are read."""
    catalog = database.catalog
    require_known(catalog, [property_ := parse_property(typed)])
    value_type = property_types(catalog, [property_]).get(property_, "string")
    if value_type == "time":
        return _TimeHint(database, property_, chosen_set, cells)
    if value_type == ENTITY:
        names = NameIndex(catalog, chain, None, any_language=True, with_mentioned=True)
        return _EntityHint(database, property_, chosen_set, cells, names)
    if value_type in TEXT_TYPES:
        return _TextHint(database, property_, chosen_set, cells)
    holds = "amounts" if value_type == "quantity" else "coordinates"
    raise UserError(f"{property_} holds {holds}. A hint must be a date, an entity, an identifier or other text.")
