# The start of the newest dump, in a few minutes. It is published as {date}-trial.
source: latest
# Wikimedia's server needs a way to reach you. Fill this in, or give it after --config.
# contact: YOUR_ADDRESS
limit_chunks: 4
chunk_mb: 16
