"""Reads and writes releases, in a folder or on the Hugging Face Hub. `location.py` chooses between the two.

There are three interfaces, and each is implemented for a folder and for the Hub:

- a `Repo` is one table of one set of a published release, to read (folder_repo.py, hub_pinned.py);
- a `Destination` holds releases, and one of them is the newest (folder_destination.py, hub_destination.py);
- a `Store` takes the files of one new release, until publishing.py publishes them (folder.py, hub.py).

The Hub's client is slow to import, so the modules that need it are imported only for a location on the Hub.
"""
