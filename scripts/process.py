from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.process import process

jobs.run(snakemake.params.build, process, snakemake.wildcards.chunk)
