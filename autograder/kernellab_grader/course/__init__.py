"""A course on disk: where its files are, its settings and its format."""
