from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.plan_parts import plan_parts

jobs.run(snakemake.params.build, plan_parts)
