from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.sort import sort

jobs.run(snakemake.params.build, sort, snakemake.wildcards.task)
