# With any metadata, Snakemake's report opens on rules/captions/workflow.rst and not on the graph of rules.
More: Under Results, "Release" has each language and site and what was set aside, and "Build" shows how the work went.
