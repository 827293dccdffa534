from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.pull import pull

jobs.run(snakemake.params.build, pull, snakemake.wildcards.chunk)
