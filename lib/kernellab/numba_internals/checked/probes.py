"""Emits the LLVM instructions that describe one access to the monitor and call it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils

from kernellab.numba_internals.checked import monitor as m

WORD = llvm.IntType(64)
_MONITOR = llvm.FunctionType(WORD, [WORD.as_pointer()])
_END = (1 << 63) - 1


class OutOfBoundsError(Exception):
    """Raised by checked code instead of an access outside an array."""


@dataclass(frozen=True)
class AxisIndex:
    """How one axis is indexed. The numbers are Python's or LLVM's. The default is the whole axis."""

    kind: int = m.SLICE
    start: Any = 0
    stop: Any = _END
    step: Any = 1
    deliberate: int = 0


class Probe:
    def __init__(self, context: Any, builder: llvm.IRBuilder, site: int) -> None:
        self.context, self.builder, self.site = context, builder, site

    def mark(self) -> None:
        """Record the running line, for an exception or a hang."""
        self._store(m.SITE, self.site)

    def event(self, action: int, value: Any = 0) -> None:
        self._store(m.VALUE, value)
        self._call(action)

    def answer(self) -> Any:
        return self.builder.load(_address(m.VALUE))

    def access(self, action: int, kind: types.Array, value: Any, axes: list[AxisIndex]) -> None:
        """`axes` describes the first axes of the array; the rest are taken whole."""
        if kind.ndim <= m.MAX_NDIM:
            array = self._struct(kind, value)
            strides = cgutils.unpack_tuple(self.builder, array.strides)
            self._describe(action, kind, array, cgutils.unpack_tuple(self.builder, array.shape), strides, axes)

    def flat_access(self, action: int, kind: types.Array, value: Any, axis: AxisIndex) -> None:
        array = self._struct(kind, value)
        action = action if kind.layout == "C" else m.LOCATE  # only in C order does a flat position give an address
        self._describe(action, kind, array, [array.nitems], [array.itemsize], [axis])

    @contextmanager
    def each_index(self, kind: types.Array, value: Any) -> Iterator[AxisIndex]:
        """Emit a loop over an array of indices."""
        array = self._struct(kind, value)
        with cgutils.loop_nest(self.builder, cgutils.unpack_tuple(self.builder, array.shape), WORD) as position:
            pointer = cgutils.get_item_pointer(self.context, self.builder, kind, array, position)
            index = self.context.cast(self.builder, self.builder.load(pointer), kind.dtype, types.int64)
            yield AxisIndex(m.INDEX, index)

    def _struct(self, kind: types.Array, value: Any) -> Any:
        return self.context.make_array(kind)(self.context, self.builder, value)

    def _describe(
        self, action: int, kind: types.Array, array: Any, shape: list[Any], strides: list[Any], axes: list[AxisIndex]
    ) -> None:
        self._store(m.DATA, self.builder.ptrtoint(array.data, WORD))
        self._store(m.MEMINFO, self.builder.ptrtoint(array.meminfo, WORD))
        self._store(m.ITEMSIZE, array.itemsize)
        self._store(m.FLOATING, int(isinstance(kind.dtype, types.Float)))
        self._store(m.NDIM, len(shape))
        self._store(m.DELIBERATE, sum(axis.deliberate << 2 * number for number, axis in enumerate(axes)))
        for number, (extent, stride) in enumerate(zip(shape, strides, strict=True)):
            axis = axes[number] if number < len(axes) else AxisIndex()
            fields = {m.EXTENT: extent, m.STRIDE: stride, m.KIND: axis.kind, m.START: axis.start, m.STEP: axis.step}
            if axis.kind in (m.SLICE, m.RUN):
                fields[m.STOP] = axis.stop
            for field, content in fields.items():
                self._store(m.AXES + number * m.AXIS_WORDS + field, content)
        stop = self._call(action)
        with cgutils.if_unlikely(self.builder, self.builder.icmp_signed("!=", stop, WORD(0))):
            self.context.call_conv.return_user_exc(self.builder, OutOfBoundsError, ())

    def _call(self, action: int) -> Any:
        self.mark()
        self._store(m.ACTION, action)
        function = self.builder.inttoptr(WORD(m.monitor.address), _MONITOR.as_pointer())
        return self.builder.call(function, [_address(0)])

    def _store(self, word: int, content: Any) -> None:
        self.builder.store(WORD(content) if isinstance(content, int) else content, _address(word))


def _address(word: int) -> Any:
    return WORD(m.words.ctypes.data + word * m.words.itemsize).inttoptr(WORD.as_pointer())
