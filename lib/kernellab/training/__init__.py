"""Train a network on a student's kernels, and test a backward kernel against finite differences."""
