from wikidata_parquet.build import jobs
from wikidata_parquet.build.partition import delete_pulled, partition

jobs.run(snakemake.params.build, partition, snakemake.wildcards.chunk, tidy=delete_pulled)
