from wikidata_parquet.build import jobs
from wikidata_parquet.build.transfer import fetch

jobs.run(snakemake.params.build, fetch, snakemake.wildcards.wave)
