from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    from wikidata_parquet.build.watch.report import report

jobs.run(snakemake.params.build, report, recorded=False)
