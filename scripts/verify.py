from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.verify import verify

jobs.run(snakemake.params.build, verify, snakemake.wildcards.group)
