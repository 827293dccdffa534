from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.promote import delete_work, promote

jobs.run(snakemake.params.build, promote, tidy=delete_work)
