"""Reads and writes releases, in a folder or on the Hugging Face Hub. `location.py` chooses between the two.

There are three interfaces, and `folder/` and `hub/` each implement them:

- a `Repo` is one table of one set of a published release, to read;
- a `Destination` holds releases, and one of them is the newest;
- a `Store` takes the files of one new release, until publishing.py publishes them.

The Hub's client is slow to import, so the modules that need it are imported only for a location on the Hub.
"""
