"""A course on disk: making one, releasing its lessons, and packing them for students or for Gradescope."""
