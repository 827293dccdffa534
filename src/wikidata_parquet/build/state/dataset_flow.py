"""Says which datasets go through which steps of a build, and which are made from which."""

from functools import cached_property

from wikidata_parquet.build.state.records import Plan
from wikidata_parquet.format.datasets import SETS, Dataset, Selection
from wikidata_parquet.format.declaration import FromRedirects, FromTable, MentionedRows


class DatasetFlow:
    def __init__(self, selection: Selection, plan: Plan) -> None:
        self.published = selection.datasets
        self._added = plan.added_tables
        self._source, self._has_base = plan.source, bool(plan.header.update)

    def inputs_of(self, dataset: Dataset) -> list[Dataset]:
        """Returns the datasets from whose group files a published one is sorted."""
        origin = dataset.declaration.made_from
        if isinstance(origin, MentionedRows) and (
            self._has_base or not self._source.brings_mentioned(origin.table.entity_field)
        ):
            return [Dataset(name, origin.table.name) for name in SETS]
        return [dataset]

    @cached_property
    def chosen_by_mentions(self) -> list[Dataset]:
        """The datasets that take from their inputs only the entities that their set mentions."""
        return [dataset for dataset in self.published if self.inputs_of(dataset) != [dataset]]

    @cached_property
    def mentioning(self) -> set[Dataset]:
        """The datasets of statements whose mentions are needed."""
        origins = {dataset: dataset.declaration.made_from for dataset in self.chosen_by_mentions}
        return {Dataset(one.set, how.statements.name) for one, how in origins.items() if isinstance(how, MentionedRows)}

    @cached_property
    def finalised(self) -> list[Dataset]:
        """The datasets that finalise goes through: those that are published, and statements for their mentions."""
        return list(dict.fromkeys([*self.published, *sorted(self.mentioning)]))

    @cached_property
    def grouped(self) -> list[Dataset]:
        """The datasets that go through chunks and groups."""
        inputs = dict.fromkeys(needed for dataset in self.finalised for needed in self.inputs_of(dataset))
        late = [one for one in self.derived_anew if isinstance(one.declaration.made_from, FromTable)]
        return [one for one in inputs if one.declaration.made_from != FromRedirects() and one not in late]

    @cached_property
    def derived_anew(self) -> list[Dataset]:
        """The datasets that an update derives from all of their origin, as the base lacks them or datatypes change."""
        return [
            dataset
            for dataset in self.published
            if dataset.table in self._added or (self._has_base and dataset.declaration.depends_on_datatypes)
        ]
