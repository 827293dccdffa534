from wikidata_parquet.build import jobs
from wikidata_parquet.build.promote import delete_work, promote

jobs.run(snakemake.params.build, promote, tidy=delete_work)
