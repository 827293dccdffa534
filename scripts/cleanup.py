from wikidata_parquet.build import jobs
from wikidata_parquet.build.transfer import cleanup, delete_staging

jobs.run(snakemake.params.build, cleanup, snakemake.wildcards.group, tidy=delete_staging)
