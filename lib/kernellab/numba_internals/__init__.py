"""The only folder that imports Numba's internals or llvmlite, or touches their private attributes.

None of them is promised to stay, so this is the list to go through when Numba is upgraded. The rest of the code takes
them from here, and uses Numba's public names directly.
"""
