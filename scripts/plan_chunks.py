from wikidata_parquet.build import jobs
from wikidata_parquet.build.plan_chunks import plan_chunks

jobs.run(snakemake.params.build, plan_chunks)
