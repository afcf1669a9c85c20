"""Plain data as bytes, with no pickle, so that bytes from a student's process are safe to read.

Plain data is None, booleans, numbers, text, bytes, numeric arrays and NumPy scalars, and lists, tuples and dicts
of those. Each value is a one-byte tag, an eight-byte count, and its content.
"""

import math
import re
import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from kernellab.errors import KernellabError

MAX_DEPTH = 200
MAX_VALUES = 2_000_000  # an array counts as a few

_MAGIC = b"KLW1"
_HEAD = struct.Struct("<cQ")
_LENGTH = struct.Struct("<Q")
_DTYPE = re.compile(r"[<>|][biufc]\d{1,2}")


class WireError(KernellabError):
    """A value that isn't plain data, or bytes that aren't an encoded value."""


def encode(value: Any) -> bytes:
    """The bytes of a value. Raises WireError unless it is plain data."""
    return b"".join([_MAGIC, *_encoded(value, 0)])


def decode(data: bytes | bytearray) -> Any:
    """The value that `encode` was given. Raises WireError for any other bytes."""
    reader = _Reader(data)
    try:
        if reader.take(len(_MAGIC)) != _MAGIC:
            raise ValueError("unknown format")
        value = reader.value(0)
        if reader.rest:
            raise ValueError("bytes after the end")
    except (ValueError, TypeError, OverflowError, struct.error) as error:
        raise WireError(f"unreadable data: {error}") from None
    return value


def write_frame(stream: IO[bytes], data: bytes) -> None:
    """Write `data` to an unbuffered stream, after its length in eight bytes, little-endian."""
    for part in (_LENGTH.pack(len(data)), data):
        rest = memoryview(part)
        while rest:
            rest = rest[stream.write(rest) :]


def read_frame(stream: IO[bytes], limit: float = math.inf) -> bytearray:
    """Read one frame from an unbuffered stream, and not a byte more. Raises EOFError at its end."""
    (length,) = _LENGTH.unpack(_read_exactly(stream, _LENGTH.size))
    if length > limit:
        raise WireError(f"a message of {length:,} bytes is over the limit of {limit:,}")
    return _read_exactly(stream, length)


def _read_exactly(stream: IO[bytes], length: int) -> bytearray:
    data = bytearray()
    while len(data) < length:
        chunk = stream.read(min(length - len(data), 1 << 16))
        if not chunk:
            raise EOFError
        data += chunk
    return data


def _encoded(value: Any, depth: int) -> Iterator[bytes]:
    if depth > MAX_DEPTH:
        raise WireError(f"data is nested more than {MAX_DEPTH} deep")
    if isinstance(value, str):
        yield from _blob(b"s", value.encode("utf-8", "surrogatepass"))
    elif isinstance(value, bytes | bytearray):
        yield from _blob(b"y", bytes(value))
    elif isinstance(value, np.ndarray | np.generic):
        if not _DTYPE.fullmatch(value.dtype.str):
            raise WireError(f"an array of dtype {value.dtype} isn't plain data")
        yield _HEAD.pack(b"a" if isinstance(value, np.ndarray) else b"g", 3)
        for part in (value.dtype.str, value.shape, np.asarray(value).tobytes()):
            yield from _encoded(part, 0)
    elif value is None:
        yield _HEAD.pack(b"n", 0)
    elif isinstance(value, bool):
        yield _HEAD.pack(b"b", value)
    elif isinstance(value, int):
        yield from _blob(b"i", value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True))
    elif isinstance(value, float):
        yield from _blob(b"f", struct.pack("<d", value))
    elif isinstance(value, complex):
        yield from _blob(b"c", struct.pack("<dd", value.real, value.imag))
    elif isinstance(value, list | tuple):
        yield _HEAD.pack(b"l" if isinstance(value, list) else b"t", len(value))
        for item in value:
            yield from _encoded(item, depth + 1)
    elif isinstance(value, dict):
        yield _HEAD.pack(b"d", len(value))
        for key, item in value.items():
            yield from _encoded(key, depth + 1)
            yield from _encoded(item, depth + 1)
    else:
        raise WireError(f"a {type(value).__name__} isn't plain data (arrays, numbers, text, lists, tuples or dicts)")


def _blob(tag: bytes, content: bytes) -> tuple[bytes, bytes]:
    return _HEAD.pack(tag, len(content)), content


class _Reader:
    def __init__(self, data: bytes | bytearray) -> None:
        self.rest = memoryview(data)
        self.values = 0

    def take(self, length: int) -> memoryview:
        if length > len(self.rest):
            raise ValueError("it ends early")
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken

    def head(self) -> tuple[bytes, int]:
        return _HEAD.unpack(self.take(_HEAD.size))

    def value(self, depth: int) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise ValueError(f"more than {MAX_VALUES:,} values")
        if depth > MAX_DEPTH + 2:  # an array's shape lies two levels below it
            raise ValueError(f"nested more than {MAX_DEPTH} deep")
        tag, count = self.head()
        match tag:
            case b"n":
                return None
            case b"b":
                return bool(count)
            case b"i":
                return int.from_bytes(self.take(count), "little", signed=True)
            case b"f":
                return struct.unpack("<d", self.take(count))[0]
            case b"c":
                return complex(*struct.unpack("<dd", self.take(count)))
            case b"s":
                return str(self.take(count), "utf-8", "surrogatepass")
            case b"y":
                return bytes(self.take(count))
            case b"l" | b"t":
                items = [self.value(depth + 1) for _ in range(count)]
                return items if tag == b"l" else tuple(items)
            case b"d":
                return {self.value(depth + 1): self.value(depth + 1) for _ in range(count)}
            case b"a":
                return self.array(depth)
            case b"g":
                return self.array(depth).reshape(())[()]
        raise ValueError(f"unknown tag {tag!r}")

    def array(self, depth: int) -> np.ndarray:
        dtype, shape = self.value(depth + 1), self.value(depth + 1)
        if not _DTYPE.fullmatch(dtype):
            raise ValueError("an array that isn't numeric")
        _, length = self.head()
        return np.frombuffer(self.take(length), dtype).reshape(shape).copy()
