"""Turns Numba's wall of text, when it refuses to compile, into the student's line and one sentence."""

import os
import re
import traceback
from typing import Any

import numpy as np
from numba.core import errors, ir
from numba.np import arrayobj

from kernellab.faults import Diagnosis, Fault
from kernellab.numba_internals.checked import sites
from kernellab.numba_internals.checked.compiler import record

_ALLOCATORS = ("empty", "zeros", "ones", "full", "reshape", "ndindex")
_DIVISION_HINT = "`/` always gives a float, even for 4 / 2. Use `//` between whole numbers, and otherwise int()."
_VECTOR_HINT = "A number isn't a vector. simd.broadcast(array, index) and simd.zeros(array) each make one."
_ROW_HINT = "Is an index missing on the right, so that it gives a row and not an element?"
_MASK = (
    "Numba takes a mask on one axis only, and this mask has several.",
    "Loop over the elements, or put the mask on a flat view of the array.",
)


def from_compiler(error: BaseException) -> bool:
    kinds = errors.NumbaError, errors.UnsupportedBytecodeError
    return isinstance(error, kinds) or any(error is raised for raised, _ in record.errors)


def unmatched_signature(text: str) -> tuple[str, str] | None:
    """The message and hint, if a TypeError's text says that a call fits none of the function's signatures."""
    if given := re.match(r"No matching definition for argument type\(s\) (.*)", text):
        message = f"None of the signatures that you gave Numba takes ({', '.join(map(_spoken, _split(given[1])))})."
        return message, "Add that signature, or leave them out and let Numba infer."
    return None


def typing_fault(error: BaseException, site: sites.Site | None) -> Fault:
    """A compile error as one sentence. `site` is used if the error names no line of the student's."""
    # A helper's error comes first, and its caller's only quotes it.
    cause, function = record.errors[0] if record.errors else (error, "")
    text = re.sub(r"\x1b\[[\d;]*m", "", str(cause))
    site = _compile_site(cause, text, function) or site
    message, hint = _MASK if _failed_on_a_mask(cause) else _sentence(text)
    return Fault(Diagnosis.TYPING_ERROR, message, hint, **sites.location(site))


def _compile_site(error: BaseException, text: str, function: str) -> sites.Site | None:
    loc: Any = getattr(error, "loc", None)
    locations = [(place.filename, place.line) for place in (loc, *_places_in_progress(error)) if place]
    locations += re.findall(r" (?:at|from) (.+) \((\d+)\)", text) + re.findall(r'File "(.+)", line (\d+)', text)
    locations += [(os.path.abspath(name), line) for name, line in locations]  # noqa: PTH100 (Numba shortens paths, with ..)
    return next((sites.Site(name, int(line), function) for name, line in locations if sites.is_students(name)), None)


def _places_in_progress(error: BaseException) -> list[ir.Loc]:
    """The statements that the compiler was at, innermost first. Numba adds a place only to errors of its own."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    held = (value for frame in reversed(frames) for value in frame.f_locals.values())
    return [value.loc for value in held if isinstance(value, ir.Inst)]


def _failed_on_a_mask(error: BaseException) -> bool:
    """A mask of several axes passes type inference, and then fails a bare assertion."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, AssertionError) and any(isinstance(it, arrayobj.BooleanArrayIndexer) for it in owners)


def _sentence(text: str) -> tuple[str, str]:
    if found := re.search(r"Untyped global name '(\w+)':.*<class '([\w.]+)'>", text):
        name, kind = found.groups()
        if kind == "function" and hasattr(np, name):
            return _lacks(f"{name}()")
        if kind == "function":
            return f"{name} is a plain Python function, which compiled code can't call.", f"Put @njit on {name} too."
        if "numpy" in kind or "builtin" in kind:
            return _lacks(f"{name}()")
        return f"Compiled code can't use the global {name}, which is a {kind}.", "Use a tuple, an array or an argument."
    if found := re.search(r"The use of a .* type, assigned to variable '(\w+)' in globals", text):
        return f"Compiled code can't use the global list {found[1]}.", "Use a tuple, an array or an argument."
    if "opcode (IMPORT_" in text:
        return "Compiled code can't import.", "Move the import above the function."
    if found := re.search(r"NameError: name '(\w+)' is not defined", text):
        return undefined(found[1])
    if found := re.search(r"(?:of type|parameters \(|>>> \w+\()\s*BoundFunction\(array\.(\w+) ", text):
        hint = f"Write `.{found[1]}()`, with brackets: on this line, or where this function is called."
        return f".{found[1]} is used without being called.", hint
    if found := re.search(r"Use of unsupported NumPy function '(?:numpy\.)?([\w.]+)'", text):
        return _lacks(f"np.{found[1]}")
    if found := re.search(r"Unknown attribute '(\w+)' of type (.+)", text):
        if module := re.match(r"Module\(<module '([\w.]+)'", found[2]):
            return _lacks(f"{module[1].replace('numpy', 'np')}.{found[1]}")
        return f"In compiled code, {_spoken(found[2])} has no .{found[1]}.", ""
    if found := re.search(r"Cannot unify (.+) and (.+) for '([^'.]+)", text):
        first, second = _spoken(found[1]), _spoken(found[2])
        name = "This value" if found[3].startswith("$") else f"The variable {found[3]}"
        hint = "A compiled variable keeps one type. Use a second name"
        hint += ", or see whether an index is missing." if "array" in first + second else "."
        hint = _VECTOR_HINT if _mixes_vector_and_number([found[1], found[2]]) else hint
        return f"{name} is {first} in one place and {second} in another.", hint
    if found := re.search(r"Can't unify return type from the following types: (.+)", text):
        kinds = " and ".join(map(_spoken, _split(found[1])))
        return f"Your function returns {kinds} on different paths.", "Every return must give the same type."
    if found := re.search(r"failed to unpack (.+)|wrong tuple length for .*expected (\d+), got (\d+)", text):
        counts = f" into {found[2]} names, but it has {found[3]}" if found[2] else ", but that isn't a tuple that long"
        return f"This line unpacks a value{counts}.", "How many axes does the array have?"
    if found := re.search(r" >>> (\w+)\((.*)\)\s*$", text, re.MULTILINE):
        return _no_implementation(found[1].removeprefix("array_"), _split(found[2]), text)
    if found := re.search(r"Invalid use of (.+) with parameters \((.*)\)", text):
        name = re.search(r"array\.(\w+)|function (\w+)|class '(\w+)'", found[1])
        if not name:
            return f"This line calls {_spoken(found[1])} as if it were a function.", "Did you mean [ ] for ( )?"
        return _no_implementation(name[name.lastindex or 0], _split(found[2]), text)
    if re.search(r"Unsupported array index type float|float\d+.* cannot be (safely cast|interpreted)", text):
        return "A float is used where a whole number is needed.", _DIVISION_HINT
    if re.search(r"BoundFunction\(array\.reshape", text) and "supports contiguous" not in text:
        return "reshape() needs whole numbers, and was given a float or a list.", _DIVISION_HINT
    if "reshape() supports contiguous array only" in text:
        return "Numba can reshape only a contiguous array.", "Take a .copy() of the slice or transpose first."
    if found := re.search(r"unexpected keyword argument '(\w+)'|unsupported keyword", text):
        return f"Numba's version of this call lacks the argument {found[1] or 'that you named'}.", "Write it as a loop."
    for line in text.splitlines():
        if line.strip() and not line.startswith(("Failed in ", "Resolution failure")):
            return f"Numba can't compile this line: {line.strip(' -')[:200].rstrip('.')}.", ""
    return "Numba accepts the types on this line, but has no code for this form of it.", "Write it as a loop."


def _no_implementation(name: str, arguments: list[str], text: str) -> tuple[str, str]:
    first = arguments[0] if arguments else ""
    if name in ("getitem", "setitem", "static_getitem", "static_setitem"):
        return _bad_subscript(arguments)
    if name in _ALLOCATORS and first.startswith(("list", "reflected list", "LiteralList")):
        return f"The shape given to {name}() is a list, and Numba needs a tuple.", "Write (a, b), not [a, b]."
    shape = ", ".join(arguments) if name in ("reshape", "ndindex") else first
    if name in _ALLOCATORS and "float" in shape and "array" not in shape:
        return f"The shape given to {name}() has a float in it.", _DIVISION_HINT
    if name in _ALLOCATORS[:3] and len(arguments) > 1 and re.match(r"u?int|Literal\[int", arguments[1]):
        return f"{name}() takes its shape as one tuple.", f"Write np.{name}((a, b)), with two pairs of brackets."
    if name in ("iadd", "isub", "imul", "itruediv") and "array(" not in first and "array(" in arguments[-1]:
        message = f"A variable that is {_spoken(first)} would change type here, to {_spoken(arguments[-1])}."
        return message, _ROW_HINT
    if name in ("range", "prange", "slice") and any(argument.startswith("float") for argument in arguments):
        return f"A bound of this {name} is a float.", _DIVISION_HINT
    if name in ("range", "prange") and "Tuple" in ", ".join(arguments):
        hint = "A shape is a tuple. Which of its entries do you mean?"
        return f"This {name} is given a tuple, and needs a number.", hint
    if found := re.search(r"unexpected keyword argument '(\w+)'", text):
        return f"Numba's {name}() lacks the argument {found[1]}.", "Write that part as a loop."
    if found := re.search(r"(simd\.\w+ takes a one-dimensional.*), not (.+)", text):
        return f"{found[1]}, not {_spoken(found[2])}.", "Which row of it do you mean?"
    message = f"Numba has no {name}() for {' and '.join(map(_spoken, arguments)) or 'no arguments'}."
    if _mixes_vector_and_number(arguments) and not name.startswith("store"):
        return message, _VECTOR_HINT
    if name in ("dot", "matmul") and len(set(re.findall(r"array\((\w+)", ", ".join(arguments)))) > 1:
        return message, "Both arrays need the same dtype. Which of them did you allocate without one?"
    if "array(" in ", ".join(arguments):
        return message, "Is an index missing, so that a row stands where you meant an element?"
    return message, ""


def _mixes_vector_and_number(kinds: list[str]) -> bool:
    spoken = set(map(_spoken, kinds))
    return bool(spoken & {"a float32 vector", "a float64 vector"}) and bool(spoken & {"a float", "an integer"})


def _bad_subscript(arguments: list[str]) -> tuple[str, str]:
    target, index, *value = arguments
    if re.search(r"float\d+", index):
        return "An index on this line is a float.", _DIVISION_HINT
    if re.search(r"array\(bool, (?!1d)", index):
        return _MASK
    array = re.search(r"array\(\w+, (\d+)d", target)
    if not array:
        if "Tuple" in target and value:
            return "This line assigns to an item of a tuple, which can't change.", ""
        return f"This line indexes {_spoken(target)}.", "Is there one index too many?"
    if value and target.startswith("readonly"):
        message = "This line writes to an array that is read-only, as every global is in compiled code."
        return message, "Allocate it inside the function."
    items = re.fullmatch(r"(?:Uni)?Tuple\((.*?)(?: x (\d+))?\)", index)
    count = int(items[2] or len(_split(items[1]))) if items else 1
    indices = f"{count} {'index' if count == 1 else 'indices'}"
    if count > int(array[1]):
        return f"This line gives {indices} to {_spoken(target)}.", "Give one index for each axis."
    if value:
        return f"This line stores {_spoken(value[0])} in {_spoken(target)}, at {indices}.", _ROW_HINT
    return f"Numba can't index {_spoken(target)} with {_spoken(index)}.", "Write that part as a loop."


def undefined(name: str) -> tuple[str, str]:
    hint = "Check its spelling, and run the cell that defines it. A helper from another lesson must be pasted too."
    return f"The name {name} isn't defined.", hint


def _lacks(name: str) -> tuple[str, str]:
    return f"Numba can't compile {name}.", "Write that part as a loop, or with a NumPy function that Numba supports."


def _split(kinds: str) -> list[str]:
    """Split a list of Numba's types at the commas that lie outside brackets."""
    parts, depth = [""], 0
    for character in kinds:
        depth += (character in "([<") - (character in ")]>")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _spoken(kind: str) -> str:
    if array := re.match(r"(?:\w+=)?(?:readonly )?array\((\w+), (\d+)d", kind):
        return f"a {array[2]}-D {array[1]} array"
    if vector := re.match(r"vector\(\d+ x (\w+)", kind):
        return f"a {vector[1]} vector"
    for pattern, words in (
        (r"u?int\d+|(Integer)?Literal\[int", "an integer"),
        (r"float\d+", "a float"),
        (r"bool|Literal\[bool", "a boolean"),
        (r"(Uni)?Tuple", "a tuple"),
        (r"(reflected )?list", "a list"),
        (r"none", "None"),
    ):
        if re.match(pattern, kind):
            return words
    return kind[:60]
