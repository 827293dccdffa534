# snakemake --profile profiles/slurm, from a folder that all nodes share. See docs/running.md.
executor: slurm
jobs: 100
latency-wait: 60
default-resources:
  runtime: 60
