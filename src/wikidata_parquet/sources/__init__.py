"""Where entities come from. source.py has the interface, and choice.py lists the kinds of source."""
