"""Reads and writes releases, in a folder or on the Hugging Face Hub. `location.py` chooses between the two.

There are three interfaces, and each has a `folder_` and a `hub_` module that implements it:

- a `Repo` is one table of one set of a published release, to read;
- a `Destination` holds releases, and one of them is the newest;
- a `Store` takes the files of one new release, until `publishing.py` publishes them.

Only the `hub_` modules import the Hub's client, which is slow to import.
"""
