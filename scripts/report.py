from wikidata_parquet.build import jobs
from wikidata_parquet.watch.report import report

jobs.run(snakemake.params.build, report, recorded=False)
