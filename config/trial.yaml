# The start of the newest dump, in a few minutes. It is published as {date}-trial.
source: latest
limit_chunks: 4
chunk_mb: 16
