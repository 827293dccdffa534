from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.promote import delete_work, promote

jobs.run(snakemake.params.build, promote, tidy=delete_work)
