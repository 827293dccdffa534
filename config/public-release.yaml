# The newest dump, whole, as public datasets on the Hub. Add --config destination=hf://OWNER.
source: latest
# Wikimedia's server needs a way to reach you. Fill this in, or give it after --config.
# contact: YOUR_ADDRESS
private: false
# Each byte is uploaded once, in few commits. The work folder then holds the whole release.
group_store: local
