"""The words in which tables.py declares a table.

Arrow is not imported here or there, because most jobs of a build would spend longer on that import than on their work.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from wikidata_parquet.errors import UserError
from wikidata_parquet.format.kinds import ITEM, Kind, SubEntityKind

ColumnType: TypeAlias = "str | ListOf | StructOf"  # a string is Arrow's name of a type, or `timestamp`
Encoding = Literal["DICTIONARY", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BINARY_PACKED"]

FORMAT_VERSION = 2  # of releases

_WORK_COLUMNS = {"batch", "details", "ordinal"}


@dataclass(frozen=True)
class ListOf:
    item: ColumnType

    def __str__(self) -> str:
        return f"list of {self.item}"


@dataclass(frozen=True)
class StructOf:
    fields: Mapping[str, ColumnType]

    def __str__(self) -> str:
        return "struct"


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    meaning: str
    encoding: Encoding = "DICTIONARY"
    since: int = 1  # the first release format that has the column
    field: str | None = None  # of the JSON that it holds, in a table with a row for each entity or sub-entity


@dataclass(frozen=True)
class FromEntities:
    """The rows come from one field of the JSON of each entity of a kind, and of each of its sub-entities.

    Without a field, there is one row for each entity or, if `sub_entity` is given, for each of those.
    """

    field: str | None = None
    kind: Kind = ITEM
    sub_entity: SubEntityKind | None = None


@dataclass(frozen=True)
class FromTable:
    """The rows are computed from those of another table, while a chunk is converted.

    `rows` turns an Arrow record batch of some entities into one that has the new table's columns, and perhaps more. It
    must give an entity the same rows, with its id, whatever else is in the batch. `id` is an integer (see ids.py), and
    snaks are in the new table's `work_form`. Without `rows`, the new table has all rows of the other.

    Daily changes have no datatypes, and one can change without an edit. So an update derives a table of statements
    anew from all of them, unless `rows` is declared to ignore datatypes. It may still pass them on in compact snaks.
    """

    table: "Table"
    rows: Callable[[Any], Any] | None = None
    ignores_datatypes: bool = False
    is_tested: bool = False  # if so, a build does not spend half a second on trying `rows` first
    needs_refs: bool = True  # whether `rows` is given the references, which are costly to expand


@dataclass(frozen=True)
class FromTerms:
    """There is a row for each id and distinct text among the terms of other tables: `id`, `folded` and `name`.

    Each further column lists the languages in which some of those tables have that text.
    """

    columns: Mapping[str, tuple["Table", ...]]


@dataclass(frozen=True)
class MentionedRows:
    """The rows of another table, from both sets, for the entities that a set's statements mention. One row for each."""

    table: "Table"
    statements: "Table"


@dataclass(frozen=True)
class FromRedirects:
    """The rows are the ids that turn out to be redirects, once all occurrences of each id have been compared."""


@dataclass(frozen=True, kw_only=True, eq=False)
class WorkForm:
    """The columns that a table has until it is published, if others are cheaper to sort and store.

    `expand` turns a record batch into one with the published columns, and `compact` undoes that.
    """

    name: str
    expand: Callable[[Any], Any] = lambda rows: rows
    compact: Callable[[Any], Any] = lambda rows: rows
    needs_columns: tuple[str, ...] = ()  # side by side, and in this order
    dictionary_columns: tuple[str, ...] = ()  # at any depth; they are dictionaries in memory too
    sort_seconds_per_byte: float = 7e-9  # only its proportion to that of other forms matters much


PLAIN = WorkForm(name="plain columns")


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    name: str
    meaning: str
    columns: tuple[Column, ...]  # `id` comes first
    made_from: FromEntities | FromTable | FromTerms | MentionedRows | FromRedirects
    key: str | None = None  # the column that partitions the table into folders: `language` or `site`
    order: tuple[str, ...] = ("id",)  # it ends in `id`; rows that tie keep the order of the source
    statistics: tuple[str, ...] = ("id",)  # the columns by which readers can skip row groups
    row_group_rows: int | None = None  # by default few, so that looking up an id is cheap
    row_group_bytes_factor: int = 1  # how many times the usual bytes a row group may have in memory
    largest_part_mb: float = math.inf  # a limit below the setting `part_mb`
    largest_part_rows: float = math.inf
    work_form: WorkForm = PLAIN
    key_index: str | None = None  # the column of `entities` that lists each entity's keys in this table
    has_mul: bool = False  # whether the language `mul` stands in for others
    label_column: str | None = None  # the list of terms that stands in for the label of a row's id
    size_share: float = 0.02  # of a whole release, for the forecast of disk space
    since: int = 1  # the first release format that has the table
    sets: tuple[str, ...] = ("main", "scholarly")  # the sets that have the table
    optional: bool = False  # whether it exists only where the source gives it

    def __post_init__(self) -> None:
        if mistake := next(_mistakes(self), None):
            raise refused_declaration(self, mistake)

    @property
    def root(self) -> "Table":
        """The table that this one is derived from, perhaps through others. A table that is not derived is its own."""
        return self.made_from.table.root if isinstance(self.made_from, FromTable) else self

    @property
    def roots(self) -> tuple["Table", ...]:
        """The tables whose rows it takes to make this one: its `root`, or the tables of its terms."""
        if isinstance(self.made_from, FromTerms):
            return tuple(table for tables in self.made_from.columns.values() for table in tables)
        return (self.root,)

    @property
    def lists_chosen_languages(self) -> bool:
        """Whether a choice of `languages` narrows its lists of languages, as it does the tables of its terms."""
        return isinstance(self.made_from, FromTerms) and self.roots[0].key == "language"

    @property
    def depends_on_datatypes(self) -> bool:
        """Whether it is derived from statements in a way that a change of datatypes cannot be applied to."""
        how = self.made_from
        if not isinstance(how, FromTable) or self.root.work_form is PLAIN:
            return False
        holds_datatypes = self.work_form is PLAIN and not {"datatype", "qualifiers", "refs"}.isdisjoint(
            self.column_names
        )
        return how.table.depends_on_datatypes or holds_datatypes or bool(how.rows and not how.ignores_datatypes)

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def entity_field(self) -> str | None:
        """The field of an entity's JSON that this table holds."""
        return self.made_from.field if isinstance(self.made_from, FromEntities) else None

    @property
    def kind(self) -> Kind | None:
        """The kind of entity whose JSON gives the rows. None for a table that is made anew."""
        if isinstance(self.made_from, FromTable | FromTerms):
            return self.roots[0].kind
        return self.made_from.kind if isinstance(self.made_from, FromEntities) else None

    @property
    def sub_entity(self) -> SubEntityKind | None:
        """The kind of sub-entity that this table has a row for each of."""
        return self.made_from.sub_entity if isinstance(self.made_from, FromEntities) else None

    @property
    def lists_entities(self) -> bool:
        """Whether it has one row for each entity of its kind, with the revision."""
        return isinstance(self.made_from, FromEntities) and not self.entity_field and not self.sub_entity

    @property
    def is_made_anew(self) -> bool:
        """Whether an update must work out all rows again, because they depend on other entities than their own."""
        return isinstance(self.made_from, MentionedRows | FromRedirects) or self.depends_on_datatypes

    def part_bytes(self, part_mb: float) -> float:
        return min(part_mb, self.largest_part_mb) * 1e6


def refused_declaration(table: Table, mistake: str) -> UserError:
    return UserError(f"the table {table.name} cannot be declared so: {mistake}. See format/declaration.py.")


def _mistakes(table: Table) -> Iterator[str]:
    names, types = table.column_names, {column.name: column.type for column in table.columns}
    if not re.fullmatch(r"[a-z][a-z0-9_]*", table.name):
        yield "its name must be of small letters, digits and _"
    if names[:1] != ["id"] or len(types) < len(names) or _WORK_COLUMNS.intersection(names):
        yield f"its columns must start with id, differ in name, and be none of {', '.join(sorted(_WORK_COLUMNS))}"
    if table.key and (table.key not in ("language", "site") or types.get(table.key) != "string"):
        yield "its `key` must be its column language or site. To find rows by another column, put that into `order`"
    if (
        table.order[-1:] != ("id",)
        or table.key in table.order
        or any(types.get(one) != "string" for one in table.order)
    ):
        yield "its `order` must be of its string columns, without the key, and end in id"
    if any(not isinstance(types.get(name), str) for name in table.statistics):
        yield "its `statistics` must be of its columns that are not nested"
    if " ".join(table.work_form.needs_columns) not in " ".join(names):
        yield f"{table.work_form.name} need the columns {', '.join(table.work_form.needs_columns)}, in that order"
    if isinstance(table.made_from, FromTable):
        yield from _mistakes_in_deriving(table, table.made_from)


def _mistakes_in_deriving(table: Table, how: FromTable) -> Iterator[str]:
    origin = how.table
    if not origin.kind:
        yield f"{origin.name} is not made from single entities, so no table can be derived from it"
    if isinstance(origin.made_from, FromTerms):
        yield f"derive it from {' or '.join(root.name for root in origin.roots)}, as {origin.name} is"
    if table.key not in (None, origin.key):
        yield f"its `key` must be that of {origin.name}"
    if table.work_form not in (PLAIN, origin.work_form):
        yield f"{origin.name} has no {table.work_form.name}"
    if table.optional != origin.optional or not set(table.sets) <= set(origin.sets):
        yield f"it must have the `optional` and the `sets` of {origin.name}"
    if not how.rows and (lacking := set(table.column_names) - set(origin.column_names)):
        yield f"{origin.name} has no column {min(lacking)}, and there is no function `rows` to make it"
