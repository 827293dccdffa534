from wikidata_parquet.build import jobs, lean

with lean.imports():
    from wikidata_parquet.build.plan_parts import plan_parts

jobs.run(snakemake.params.build, plan_parts)
