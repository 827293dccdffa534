"""What a release is: its declared tables, ids, manifests and cards."""
