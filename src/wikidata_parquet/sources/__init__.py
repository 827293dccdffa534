"""Where entities come from. source.py has the interface, finding.py lists the kinds, and each has a folder."""
