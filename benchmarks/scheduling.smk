# The workflow with stand-ins for its jobs, to time Snakemake and the rounds of plan_group at full scale:
#
#   CHUNKS=13000 SECONDS_EACH=1 snakemake all -s benchmarks/scheduling.smk -d EMPTY_FOLDER -c 20 --scheduler greedy \
#     --resources mem_mb=64000
#
# plan_group is the real one. A chunk sleeps and claims 8 MB, and every other job only leaves its record and marker.

import os
import time

from wikidata_parquet import files
from wikidata_parquet.build.steps import plan_group
from wikidata_parquet.build.state.line_counts import LineCounts
from wikidata_parquet.build.state.records import PartitionSizes, PartsPlan, Processed, Promoted, Usage
from wikidata_parquet.build.state.work import Job
from wikidata_parquet.format.manifest import Counts
from wikidata_parquet.sources.source import Coverage

CHUNKS, SECONDS_EACH = int(os.environ.get("CHUNKS", 2000)), float(os.environ.get("SECONDS_EACH", 1))
if not Path("blank.json").exists():
    Path("blank.json").write_bytes(b"\n" * CHUNKS)
workflow.config_settings.overwrite_config.update(source="blank.json", chunk_mb=1e-6, group_min_gb=0.1)


include: "../Snakefile"


plan_group.check_space = lambda build, last: None


def process():
    time.sleep(SECONDS_EACH)
    nothing = files.FileDigest(path="", bytes=0, sha256="")
    return Processed(counts=LineCounts(), coverage=None, source_crc=0, table_files=[], id_files=[], slices_file=nothing)


def stand_in(path, basedir, input, output, params, wildcards, *others, **named):
    job, started = Job(Path(path).stem, *map(int, wildcards)), time.time()
    records = {
        "plan_chunks": lambda: build.plan,
        "process": process,
        "partition": lambda: PartitionSizes(
            bytes=8_000_000, coverage=Coverage(first_unit=8 * job.number, next_unit=8 * job.number + 8)
        ),
        "plan_group": lambda: plan_group.plan_group(build, job.number),
        "plan_parts": lambda: PartsPlan(waves=[], counts=Counts(0, 0, 0, 0, 0), settings=build.plan.header.settings),
        "promote": lambda: Promoted(location="nowhere", is_newest=True, rows=0, bytes=0),
    }
    files.write_record(work.record(job), records.get(job.rule, lambda: None)())
    for marker in output:
        files.write_json(Path(marker), Usage(started, time.time() - started, 0, 0))


script = stand_in
