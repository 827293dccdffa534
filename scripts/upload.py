from wikidata_parquet.build import jobs
from wikidata_parquet.build.transfer import upload

jobs.run(snakemake.params.build, upload, snakemake.wildcards.group)
