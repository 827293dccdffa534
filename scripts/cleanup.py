from wikidata_parquet.build.steps import jobs
from wikidata_parquet.build.steps.cleanup import cleanup, delete_staging

jobs.run(snakemake.params.build, cleanup, snakemake.wildcards.group, tidy=delete_staging)
