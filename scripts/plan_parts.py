from wikidata_parquet.build import jobs
from wikidata_parquet.build.plan_parts import plan_parts

jobs.run(snakemake.params.build, plan_parts)
