from wikidata_parquet.build import jobs
from wikidata_parquet.build.process import process

jobs.run(snakemake.params.build, process, snakemake.wildcards.chunk)
