# The least that answers questions in English, and can be kept current with --config source=changes.
# It has no scholarly works, lexemes or references.
source: latest
# Wikimedia's server needs a way to reach you. Fill this in, or give it after --config.
# contact: YOUR_ADDRESS
sets: [main]
tables: [entities, labels, descriptions, aliases, links, triples, qualifiers, names, redirects]
languages: [en]
sites: [enwiki]
