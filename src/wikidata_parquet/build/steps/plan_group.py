"""Cuts the next group if enough chunks are measured, and admits more chunks."""

from functools import cache

from wikidata_parquet.build.state.context import Build
from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.build.state.quarantine import check_bad_share
from wikidata_parquet.build.state.records import PartitionSizes, Processed, Round
from wikidata_parquet.build.state.rounds import next_round
from wikidata_parquet.build.state.space import check_space
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.build.steps.jobs import log


def plan_group(build: Build, number: int) -> Round:
    @cache
    def sizes(chunk: int) -> PartitionSizes:
        return build.records.read(Job("partition", chunk), PartitionSizes, f"chunk {chunk}")

    last = build.records.round_before(number)
    result = next_round(build.plan, build.settings, build.cores, last, sizes)
    # Only when the number of chunks has doubled, so that all rounds together read each record a few times at most.
    if result.measured.bit_length() > last.measured.bit_length() and result.measured < build.plan.chunks:
        records = (
            build.records.read(Job("process", n), Processed, f"chunk {n}") for n in build.work.numbers("process")
        )
        check_bad_share(build, sum((record.counts for record in records), LineCounts()), is_whole=False)
    log.info("%s", result)
    check_space(build, result)
    return result
