from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.upload import upload

jobs.run(snakemake.params.build, upload, snakemake.wildcards.group)
