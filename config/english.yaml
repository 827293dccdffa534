# Every statement, with only the English (and `mul`) terms and the links to English Wikipedia.
source: latest
languages: [en]
sites: [enwiki]
