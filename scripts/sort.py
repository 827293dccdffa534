from wikidata_parquet.build.steps import job_environment, jobs

with job_environment.imports():
    import polars  # noqa: F401, as the checksum would import it later, and more slowly

    from wikidata_parquet.build.steps.sort import sort

jobs.run(snakemake.params.build, sort, snakemake.wildcards.task)
