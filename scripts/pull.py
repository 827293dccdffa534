from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.pull import pull

jobs.run(snakemake.params.build, pull, snakemake.wildcards.chunk)
