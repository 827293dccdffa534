from wikidata_parquet.build import jobs
from wikidata_parquet.build.plan_group import plan_group

jobs.run(snakemake.params.build, plan_group, snakemake.wildcards.round)
