from wikidata_parquet.build import jobs
from wikidata_parquet.build.merge import delete_chunks, merge

jobs.run(snakemake.params.build, snakemake.rule, snakemake.wildcards.group, merge, tidy=delete_chunks)
