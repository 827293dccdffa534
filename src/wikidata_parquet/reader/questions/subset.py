"""Compiles conditions to one SQL query. All that a user has typed goes into its parameters."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from decimal import Decimal

import polars as pl
import pyarrow as pa

from wikidata_parquet.errors import UserError
from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.id_sets import Ids, id_set, without
from wikidata_parquet.reader.access.parts import PartRef, parts_with
from wikidata_parquet.reader.access.statements import (
    ENTITY,
    Ranks,
    Search,
    cheapest_dataset,
    statement_datasets,
)
from wikidata_parquet.reader.database.database import BOUNDED, FEW_VALUES, Database
from wikidata_parquet.reader.lists.written_ids import id_in, parse_property
from wikidata_parquet.reader.questions.conditions import INSTANCE_OF, Conditions, require_known, require_use_by_items
from wikidata_parquet.reader.questions.identifiers import Identifiers
from wikidata_parquet.reader.values.typed_values import Values, parse_values

_PIECE_IDS = 1_000_000
# A number as `_digits` writes it.
_DIGITS = r"regexp_replace(regexp_replace(value, '^(?:\+|(-))?0*(\d)', '\1\2'), '(\.\d*[1-9])0+$|\.0*$', '\1')"


def matching(catalog: Catalog, conditions: Conditions) -> Iterator[Ids]:
    """Yields the ids that meet the conditions, in ascending pieces. A mistake is raised at once, by this call."""
    database = Database(catalog, **BOUNDED)
    query = SubsetQuery(database, conditions)

    def pieces() -> Iterator[Ids]:
        with closing(database):
            for rows in database.batches(query.sql, _PIECE_IDS, query.parameters):
                yield rows["id"].cast(pa.string())

    return pieces()


class SubsetQuery:
    """Its `sql` selects the `id` of each entity that meets the conditions, in their order."""

    def __init__(self, database: Database, conditions: Conditions) -> None:
        if conditions.are_empty:
            raise UserError("this needs a condition: a class, a property, a value, a sitelink, a list of ids or a set.")
        self._database, self._catalog, self._conditions = database, database.catalog, conditions
        self.parameters: dict[str, object] = {}
        first, *others = list(self._required()) or [self._candidates()]
        chosen = f"SELECT DISTINCT id FROM ({first})" + "".join(f" SEMI JOIN ({one}) USING (id)" for one in others)
        if conditions.not_instance_of is not None:
            chosen += f" ANTI JOIN ({self._instances(conditions.not_instance_of)}) USING (id)"
        self.sql = f"{chosen} ORDER BY id"

    def _parameter(self, value: object) -> str:
        self.parameters[name := f"p{len(self.parameters)}"] = value
        return f"${name}"

    def _id_list(self, ids: Sequence[str] | Ids) -> str:
        """Millions of ids are passed far faster as one text than as a list."""
        joined = pl.Series(ids, dtype=pl.String).str.join(" ").item()
        return f"string_split({self._parameter(joined)}, ' ')" if len(ids) else "[]::VARCHAR[]"

    def _required(self) -> Iterator[str]:
        conditions, catalog = self._conditions, self._catalog
        for typed_name, typed_values in conditions.properties.items():
            require_known(catalog, [name := parse_property(typed_name)])
            if conditions.ids is None:
                require_use_by_items(catalog, name)
            values = None if typed_values is None else parse_values(catalog, name, typed_values)
            if values and values.value_type is None:
                yield self._with_text(name, values.texts)
            else:
                yield self._subjects(name, self._has_value(values) if values else "true")
        if conditions.points_to is not None:
            yield self._subjects(None, self._is_one_of(self._entities(conditions.points_to)))
        if conditions.instance_of is not None:
            yield self._instances(conditions.instance_of)
        if conditions.sitelinks is not None:
            sites = catalog.known_keys("site", conditions.sitelinks)
            yield self._ids_in("links", catalog.parts(catalog.datasets("links", conditions.set), sites))

    def _candidates(self) -> str:
        """Selects the entities to choose among, where no condition asks for a statement or a link."""
        ids, chosen_set = self._conditions.ids, self._conditions.set
        if ids is None:
            return self._ids_in("entities", self._catalog.parts(self._catalog.datasets("entities", chosen_set)))
        return f"SELECT unnest({self._id_list(without(ids, self._catalog.absent(ids, chosen_set)))}) AS id"

    def _ids_in(self, table: str, parts: Sequence[PartRef]) -> str:
        rows = self._database.views.rows(table, list(parts_with(parts, self._conditions.ids)))
        return f"SELECT id FROM ({rows}) WHERE {self._is_listed()}"

    def _is_listed(self) -> str:
        ids = self._conditions.ids
        return "true" if ids is None else f"id IN (SELECT unnest({self._id_list(ids)}))"

    def _subjects(self, property_: str | None, test: str) -> str:
        """Selects the ids that have a statement of the property, or of any, that passes the test."""
        conditions, catalog = self._conditions, self._catalog
        datasets = statement_datasets(catalog, conditions.set, conditions.ids)
        if conditions.ids is not None and len(conditions.ids) <= FEW_VALUES:
            search = Search(properties=[property_] if property_ else None, ids=conditions.ids)
            datasets = [cheapest_dataset(catalog, dataset, search) for dataset in datasets]
        tests = [test, "truthy" if conditions.truthy else "rank IS DISTINCT FROM 'deprecated'", self._is_listed()]
        if property_:
            tests.append(f"property = {self._parameter(property_)}")
        statements = self._database.views.statements(datasets, conditions.ids)
        return f"SELECT id FROM ({statements}) WHERE {' AND '.join(tests)}"

    def _with_text(self, property_: str, texts: Sequence[str]) -> str:
        """Text has no meaning to work out. It is a key, and our look-up reads a tenth of what DuckDB would."""
        conditions = self._conditions
        ranks: Ranks = "truthy" if conditions.truthy else "not deprecated"
        datasets = statement_datasets(self._catalog, conditions.set, conditions.ids)
        identifiers = Identifiers(self._catalog, datasets, property_, Search(ids=conditions.ids, ranks=ranks))
        spellings = pl.DataFrame({"text": texts}, {"text": pl.String}).with_row_index("query")
        found = identifiers.holders(spellings, any_case=False)
        return f"SELECT unnest({self._id_list(id_set(found['id']))}) AS id"

    def _entities(self, typed: Sequence[str]) -> list[str]:
        require_known(self._catalog, ids := self._catalog.resolve(typed))
        return ids

    def _is_one_of(self, ids: Sequence[str]) -> str:
        return f"value_type = '{ENTITY}' AND value IN (FROM internal.with_merged({self._id_list(ids)}))"

    def _instances(self, typed: Sequence[str]) -> str:
        classes = self._entities(typed)
        if not self._conditions.subclasses:
            return self._subjects(INSTANCE_OF, self._is_one_of(classes))
        self._database.define_classes()
        tree = f"internal.class_tree({self._id_list(classes)}, {self._parameter(self._conditions.truthy)})"
        return self._subjects(INSTANCE_OF, f"value_type = '{ENTITY}' AND value IN (FROM {tree})")

    def _has_value(self, values: Values) -> str:
        if values.value_type == ENTITY:  # the id of an entity schema or a media file is of no entity of a release
            others = [text for text in values.texts if not id_in(text)]
            return self._is_one_of(self._entities([text for text in values.texts if text not in others]) + others)
        tests = [*map(self._is_amount, values.amounts), *map(self._is_within, values.dates)]
        if values.texts:
            tests.append(f"value IN ({', '.join(map(self._parameter, values.texts))})")
        return f"value_type = {self._parameter(values.value_type)} AND ({' OR '.join(tests) or 'false'})"

    def _is_amount(self, amount: Decimal) -> str:
        """Two long amounts can share a double, so the digits of one that needs no conversion are compared too."""
        is_equal = f"standard_amount(quantity) = {self._parameter(float(amount))}"
        if len(amount.as_tuple().digits) <= 15:
            return is_equal
        has_digits = f"{_DIGITS} = {self._parameter(_digits(amount))}"
        return f"({is_equal} AND (internal.factor(quantity.unit) <> 1 OR {has_digits}))"

    def _is_within(self, date: dict[str, int]) -> str:
        year = date["year"]
        tests = [f"to_year(time) = {self._parameter(year)}"]
        for unit in date.keys() - {"year"}:
            tests.append(f"time.{unit} IS NOT NULL AND {unit}(to_date(time)) = {self._parameter(date[unit])}")
        if 1000 < year < 9998:  # this lets DuckDB skip row groups. Old dumps pad years with zeros, or have no sign.
            low, high = self._parameter(f"+{year - 1}"), self._parameter(f"+{year + 2}")
            tests.append(f"(value < '+0001' OR value BETWEEN {low} AND {high} OR value >= '0')")
        return f"({' AND '.join(tests)})"


def _digits(amount: Decimal) -> str:
    """Writes a number without an exponent, a plus sign, or any zero that does not count."""
    text = f"{amount:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
