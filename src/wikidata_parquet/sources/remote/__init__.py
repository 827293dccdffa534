"""Files on Wikimedia's dump server and its mirrors: how they are found, pinned and downloaded."""
