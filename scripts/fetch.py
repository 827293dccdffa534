from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.fetch import fetch

jobs.run(snakemake.params.build, fetch, snakemake.wildcards.wave)
