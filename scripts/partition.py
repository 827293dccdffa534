from wikidata_parquet.build import jobs
from wikidata_parquet.build.partition import partition

jobs.run(snakemake.params.build, snakemake.rule, snakemake.wildcards.chunk, partition)
