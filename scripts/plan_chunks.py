from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.plan_chunks import plan_chunks

jobs.run(snakemake.params.build, plan_chunks)
