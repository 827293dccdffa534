from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.plan_parts import plan_parts

jobs.run(snakemake.params.build, plan_parts)
