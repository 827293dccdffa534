from wikidata_parquet.build import jobs, lean

with lean.imports():
    from wikidata_parquet.build.process import process

jobs.run(snakemake.params.build, process, snakemake.wildcards.chunk)
