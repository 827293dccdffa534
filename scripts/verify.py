from wikidata_parquet.build import jobs
from wikidata_parquet.build.transfer import verify

jobs.run(snakemake.params.build, verify, snakemake.wildcards.group)
