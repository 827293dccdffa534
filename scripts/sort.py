from wikidata_parquet.build import jobs, lean

with lean.imports():
    from wikidata_parquet.build.sort import sort

jobs.run(snakemake.params.build, sort, snakemake.wildcards.task)
