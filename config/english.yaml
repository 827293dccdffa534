# Every statement, with only the English (and `mul`) terms and the links to English Wikipedia.
source: latest
# Wikimedia's server needs a way to reach you. Fill this in, or give it after --config.
# contact: YOUR_ADDRESS
languages: [en]
sites: [enwiki]
