"""The layer explorer: Python records the samples, and plain JavaScript in `static/` shows them."""
