from wikidata_parquet.build import jobs
from wikidata_parquet.build.transfer import upload

jobs.run(snakemake.params.build, snakemake.rule, snakemake.wildcards.group, upload)
