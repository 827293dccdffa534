# Snakemake finds this profile beside the Snakefile.
scheduler: greedy
rerun-triggers: mtime
