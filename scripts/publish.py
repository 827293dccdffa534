from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.publish import delete_wave, publish

jobs.run(snakemake.params.build, publish, snakemake.wildcards.wave, tidy=delete_wave)
