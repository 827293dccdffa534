from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.verify import verify

jobs.run(snakemake.params.build, verify, snakemake.wildcards.group)
