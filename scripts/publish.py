from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.steps.publish import delete_wave, publish

jobs.run(snakemake.params.build, publish, snakemake.wildcards.wave, tidy=delete_wave)
