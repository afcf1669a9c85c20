"""What NumPy's functions and array methods do to the numbers in an array, by name."""

# These allocate, describe or view an array, and never look at its numbers.
DESCRIBES = {
    *("empty", "empty_like", "zeros", "zeros_like", "ones", "ones_like", "full", "full_like"),
    *("shape", "ndim", "size", "result_type", "can_cast", "iscomplexobj", "isrealobj", "isscalar"),
    *("may_share_memory", "shares_memory", "ndindex", "ndenumerate", "nditer"),
    *("reshape", "ravel", "view", "transpose", "permute_dims", "matrix_transpose", "swapaxes", "moveaxis", "rollaxis"),
    *("squeeze", "expand_dims", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_to", "broadcast_arrays"),
    *("flip", "fliplr", "flipud", "rot90", "split", "array_split", "hsplit", "vsplit", "dsplit", "unstack"),
    *("as_strided", "sliding_window_view", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "require"),
}
# These write to their first argument.
OVERWRITES = {"fill", "copyto", "fill_diagonal", "put", "putmask", "place"}
# These copy numbers from place to place, or only inspect them.
MOVES = {
    *("array", "copy", "astype", "flatten", "item", "pad", "tile", "repeat", "roll", "resize", "take"),
    *("concatenate", "concat", "stack", "hstack", "vstack", "dstack", "column_stack", "block"),
    *("append", "insert", "delete", "isnan", "isinf", "isfinite", "array2string", "array_repr", "array_str"),
}
# Of the above, these give a view with its elements in another order, and these a copy.
REORDERS = {"T", "transpose", "permute_dims", "swapaxes", "moveaxis", "rollaxis", "as_strided", "broadcast_to"}
GATHERS = {"tile", "repeat", "roll", "resize", "take", "stack", "dstack", "column_stack"}
# These copy an array unless its elements are in order already.
STRAIGHTENS = {"ascontiguousarray", "require", "ravel", "reshape"}
REORDERED_COPY = "NumPy's copy of a transpose"


def computes(name: str) -> bool:
    return name not in DESCRIBES and name not in OVERWRITES and name not in MOVES
