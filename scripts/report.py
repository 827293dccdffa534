from wikidata_parquet.build.steps import jobs, lean

with lean.imports():
    from wikidata_parquet.build.watch.report import report

jobs.run(snakemake.params.build, report, recorded=False)
