from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.steps.merge import delete_chunks, merge

jobs.run(snakemake.params.build, merge, snakemake.wildcards.group, tidy=delete_chunks, threads=snakemake.threads)
