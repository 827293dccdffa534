from wikidata_parquet.build import jobs
from wikidata_parquet.build.pull import pull

jobs.run(snakemake.params.build, pull, snakemake.wildcards.chunk)
