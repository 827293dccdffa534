from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.fetch import fetch

jobs.run(snakemake.params.build, fetch, snakemake.wildcards.wave)
