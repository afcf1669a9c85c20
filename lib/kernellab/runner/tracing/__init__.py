"""Runs a kernel uncompiled, in the child: on symbols, to see what it computes, or with small edits."""
