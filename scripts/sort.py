from wikidata_parquet.build import jobs
from wikidata_parquet.build.sort import sort

jobs.run(snakemake.params.build, sort, snakemake.wildcards.task)
