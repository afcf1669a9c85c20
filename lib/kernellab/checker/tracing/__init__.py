"""What a wrong kernel computed, and the line to look at. The kernel itself runs in `runner/tracing`."""
