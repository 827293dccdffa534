# The settings, at their defaults. README.md in this folder explains each.
# Change them here, in a file of your own (--configfile), or with --config KEY=VALUE.

source: sample
excerpt: false
base: null
until: null
redirects: auto
dumps_url: https://dumps.wikimedia.org/wikidatawiki/entities
changes_url: null
api_url: https://www.wikidata.org/w/api.php
contact: null

release: null
destination: published
name: wikidata
private: true
promote: true

sets: all
tables: all
languages: all
sites: all
limit_chunks: null

chunk_mb: auto
group_target_count: 30
group_min_gb: 1
group_max_gb: 25
groups_on_disk: 3
group_store: destination
keep_group_files: auto
keep_min_free_gb: 150
part_mb: 500

bad_entities: stop
max_bad_percent: 1
ignore_fields: []
