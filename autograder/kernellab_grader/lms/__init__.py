"""Learning platforms: reading their downloads and sheets, and writing their uploads."""
