"""Finds the statements outside a subset that say what its entities are instances and subclasses of."""

from contextlib import closing

from wikidata_parquet.reader.access.catalog import Catalog
from wikidata_parquet.reader.access.statements import available_statement_datasets
from wikidata_parquet.reader.database.database import BOUNDED, Database
from wikidata_parquet.reader.questions.conditions import Conditions
from wikidata_parquet.reader.questions.subset import SubsetQuery

_EDGES_ABOVE = """
    WITH RECURSIVE
        _edges AS MATERIALIZED (FROM internal.class_edges),
        _above(_member) AS (
            SELECT value FROM ({statements})
            WHERE property IN ('P31', 'P279') AND value_type = 'wikibase-entityid' AND id IN ({subset})
            UNION SELECT _class FROM _edges JOIN _above ON _id = _member
        )
    SELECT DISTINCT * FROM _edges WHERE _id IN (FROM _above) ORDER BY ALL
"""


def classes_above(source: Catalog, conditions: Conditions) -> list[tuple[str, str, bool]]:
    """Returns each as a class, its superclass, and whether the statement is truthy."""
    with closing(Database(source, **BOUNDED)) as database:
        if not database.knows_classes:
            return []
        database.define_classes()
        subset = SubsetQuery(database, conditions)
        statements = database.views.statements(available_statement_datasets(source))
        return database.frame(_EDGES_ABOVE.format(statements=statements, subset=subset.sql), subset.parameters).rows()
