# Turn a Wikidata dump into sorted, verified Parquet tables. Settings: config/README.md.

from snakemake.utils import min_version

min_version("9.27")


configfile: Path(workflow.snakefile).parent / "config/config.yaml"


report: "rules/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/chunks.smk"
include: "rules/groups.smk"
include: "rules/finalise.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        under_way,
        next_checkpoint,
        # A rule without any input would always run.
        ancient(workflow.snakefile),
