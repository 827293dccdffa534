from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.upload import upload

jobs.run(snakemake.params.build, upload, snakemake.wildcards.group)
