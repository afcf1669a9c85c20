import contextlib
import io
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from kernellab.runner import wire

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
dtypes = hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.unsigned_integer_dtypes() | hnp.floating_dtypes()
arrays = hnp.arrays(dtypes, hnp.array_shapes(min_dims=0, min_side=0, max_side=3))
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.complex_numbers() | st.text() | st.binary()
values = st.recursive(
    scalars | arrays | arrays.map(np.transpose) | dtypes.flatmap(hnp.from_dtype),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=6,
)


@seeded
@given(values)
def test_plain_data_comes_back_the_same(value):
    back = wire.decode(wire.encode(value))
    assert type(back) is type(value)
    assert repr(back) == repr(value)
    assert wire.encode(back) == wire.encode(value)


@seeded
@given(values, st.data())
def test_damaged_bytes_give_data_or_a_wire_error(value, data):
    damaged = bytearray(wire.encode(value))
    with pytest.raises(wire.WireError):
        wire.decode(damaged[: data.draw(st.integers(0, len(damaged) - 1))])
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(wire.WireError):
        wire.encode(wire.decode(damaged))


def test_a_decoded_array_is_ready_for_a_kernel():
    array = wire.decode(wire.encode(np.arange(6.0).reshape(2, 3).T))
    assert array.flags.c_contiguous and array.flags.writeable and array.flags.aligned


@pytest.mark.parametrize("value", [{1}, print, np.array([None]), np.array(["text"]), [range(3)]])
def test_what_is_not_plain_data_is_refused(value):
    with pytest.raises(wire.WireError, match="isn't plain data"):
        wire.encode(value)


def test_a_list_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(wire.WireError, match="nested"):
        wire.encode(loop)


MAGIC, ONE_ITEM = wire.encode([None])[:4], wire.encode([None])[4:13]


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps([1]),
        MAGIC + ONE_ITEM * 100_000,
        MAGIC + b"l" + b"\xff" * 8,
        wire.encode(np.zeros(1)).replace(b"<f8", b"|O8"),
        wire.encode(1) + b"more",
    ],
    ids=["pickle", "deep", "endless list", "object array", "trailing"],
)
def test_hostile_bytes_are_refused(data):
    with pytest.raises(wire.WireError):
        wire.decode(data)


def test_a_frame_over_the_limit_is_not_read():
    stream = io.BytesIO()
    wire.write_frame(stream, bytes(100))
    stream.seek(0)
    with pytest.raises(wire.WireError, match="over the limit"):
        wire.read_frame(stream, 99)
