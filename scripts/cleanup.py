from wikidata_parquet.build import jobs
from wikidata_parquet.build.transfer import cleanup, delete_staging

jobs.run(snakemake.params.build, snakemake.rule, snakemake.wildcards.group, cleanup, tidy=delete_staging)
