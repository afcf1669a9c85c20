"""The forms of pandas's values. It is imported only once one of them has to cross."""

import io
import pickle
from typing import Any

import numpy as np

from kernellab.errors import import_extra
from kernellab.runner.objects.forms import Form
from kernellab.runner.objects.remotes import place_of

pd = import_extra("pandas", "pandas")


def _column(values: Any) -> Any:
    """The elements of a series or an index."""
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def _fill_series(series: Any, parts: list[Any]) -> None:
    values, index, name = parts
    series._update_inplace(pd.Series(values, index, values.dtype))  # what pandas's own inplace=True does
    series.name = name


def _fill_frame(frame: Any, parts: list[Any]) -> None:
    index, names, *columns = parts
    numbered = {number: pd.Series(values, dtype=values.dtype) for number, values in enumerate(columns)}
    frame._update_inplace(pd.DataFrame(numbered, range(len(index))).set_axis(index).set_axis(names, axis="columns"))


def _index(values: Any, name: Any, frequency: str | None) -> Any:
    index = pd.Index(values, values.dtype, name=name, tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


class _Fingerprinter(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (int, (id(value),)) if place_of(value) else NotImplemented


def _content(value: Any) -> bytes:
    _Fingerprinter(data := io.BytesIO()).dump(value)
    return data.getvalue()


def _whole(parts: Any, build: Any, fill: Any = None) -> Form:
    return Form(parts, build, fill, content=_content, is_whole=True)


FORMS = {
    "DataFrame": _whole(
        lambda frame: [frame.index, frame.columns, *(_column(values) for _, values in frame.items())],
        lambda: pd.DataFrame(),
        _fill_frame,
    ),
    "Series": _whole(lambda series: [_column(series), series.index, series.name], lambda: pd.Series(), _fill_series),
    "RangeIndex": _whole(lambda index: [index.start, index.stop, index.step, None, False, index.name], pd.RangeIndex),
    "MultiIndex": _whole(
        lambda index: [list(index.levels), list(index.codes), list(index.names)],
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "Index": _whole(
        lambda index: [_column(index), index.name, index.freqstr if index.dtype.kind in "mM" else None], _index
    ),
    "Categorical": _whole(
        lambda values: [values.codes, values.categories, values.ordered],
        lambda codes, names, ordered: pd.Categorical.from_codes(codes, names, ordered),
    ),
    "ExtensionArray": _whole(lambda values: [list(values), str(values.dtype)], pd.array),
    "CategoricalDtype": _whole(lambda dtype: [dtype.categories, dtype.ordered], pd.CategoricalDtype),
    "ExtensionDtype": _whole(lambda dtype: [str(dtype)], pd.api.types.pandas_dtype),
    "Timestamp": _whole(
        lambda time: [time.asm8, time.tz and str(time.tz)],
        lambda utc, zone: pd.Timestamp(utc, tz="UTC").tz_convert(zone),
    ),
    "Timedelta": _whole(lambda span: [span.asm8], pd.Timedelta),
    "Period": _whole(lambda period: [str(period), period.freqstr], pd.Period),
    "Interval": _whole(lambda interval: [interval.left, interval.right, interval.closed], pd.Interval),
    "NAType": _whole(lambda _: [], lambda: pd.NA),
    "NaTType": _whole(lambda _: [], lambda: pd.NaT),
}


def form_name(value: Any) -> str | None:
    return next((kind.__name__ for kind in type(value).__mro__ if kind.__name__ in FORMS), None)
