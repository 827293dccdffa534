from wikidata_parquet.build import jobs
from wikidata_parquet.build.publish import delete_wave, publish

jobs.run(snakemake.params.build, publish, snakemake.wildcards.wave, tidy=delete_wave)
