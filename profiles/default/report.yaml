# With any metadata, Snakemake's report opens on rules/captions/workflow.rst and not on the graph of rules.
# The value is empty because Snakemake shows a text together with the internals of docutils.
Details are under Results: []
