from wikidata_parquet.build import jobs
from wikidata_parquet.build.transfer import fetch

jobs.run(snakemake.params.build, snakemake.rule, snakemake.wildcards.wave, fetch)
