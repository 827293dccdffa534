from wikidata_parquet.build import jobs
from wikidata_parquet.build.promote import delete_work, promote

jobs.run(snakemake.params.build, snakemake.rule, None, promote, tidy=delete_work)
