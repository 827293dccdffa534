from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.plan_group import plan_group

jobs.run(snakemake.params.build, plan_group, snakemake.wildcards.round)
