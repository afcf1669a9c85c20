"""Turns a graph into a plan: which kernels run, in what order, and on which addresses."""
