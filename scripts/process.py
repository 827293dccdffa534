from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.process import process

jobs.run(snakemake.params.build, process, snakemake.wildcards.chunk)
