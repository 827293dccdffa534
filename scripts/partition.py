from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.partition import delete_pulled, partition

jobs.run(snakemake.params.build, partition, snakemake.wildcards.chunk, tidy=delete_pulled)
