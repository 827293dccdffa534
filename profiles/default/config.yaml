# Snakemake finds this profile beside the Snakefile.
__use_yte__: true
__definitions__:
  - from pathlib import Path
  - from wikidata_parquet.build.commands import snakefile

scheduler: greedy
rerun-triggers: mtime
# A job that was killed just after it wrote its marker would otherwise stop the next run. Its work is not done again.
rerun-incomplete: true
# The path is computed because a relative one would be looked up in --directory.
report-metadata: ?str(Path(snakefile()).parent / "profiles/default/report.yaml")
