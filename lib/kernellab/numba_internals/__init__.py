"""All the code that depends on Numba's internals or on llvmlite, and so every difference between their versions.

None of them is promised to stay, so this is the folder to go through when Numba is upgraded.
"""
