from wikidata_parquet.build import jobs
from wikidata_parquet.build.publish import delete_wave, publish

jobs.run(snakemake.params.build, snakemake.rule, snakemake.wildcards.wave, publish, tidy=delete_wave)
