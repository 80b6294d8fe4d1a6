"""Extracts the numbers and the mask from lists, masked arrays, and pandas and xarray objects.

It imports none of those libraries. If the user has not imported one, no argument can come from it.
"""

import collections
import itertools
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from gophax._core.arrays import Array, namespace

Masked: TypeAlias = tuple[Array, Array | None]  # the mask is None if nothing is masked

_LISTS = (list, tuple, collections.deque)
_SCALARS = (int, float, complex, str, np.generic)


def is_list_of_objects(value: object) -> bool:
    """Whether value is a list whose items must be converted one at a time.

    NumPy can read a list whole if its items, or those of its innermost lists, are all scalars or
    exactly `np.ndarray`s. Strings count as scalars, and are refused later by their dtype. Any other
    item makes this true, and so does a list that has both lists and other items at one depth.
    """
    if not isinstance(value, _LISTS):
        return False
    kinds = set(map(type, value))
    if kinds and all(issubclass(kind, _LISTS) for kind in kinds):
        return is_list_of_objects(list(itertools.chain.from_iterable(value)))
    return not all(kind is np.ndarray or issubclass(kind, _SCALARS) for kind in kinds)


def stacked(parts: Sequence[Masked], dtype: Any = None) -> Masked:
    """Stack arrays and their masks."""
    arrays = [x for x, _ in parts]
    whole = namespace(*arrays).stack(arrays, dtype=dtype)
    if all(mask is None for _, mask in parts):
        return whole, None
    return whole, np.stack([np.zeros(x.shape, bool) if m is None else m for x, m in parts])


def jax_dtype(items: Sequence[Any], arrays: Sequence[Array]) -> Any:
    """Return the dtype that JAX gives a list, whose items were converted to these arrays. Python's
    numbers are weakly typed: they take the precision of the other items."""
    pairs = zip(items, arrays, strict=True)
    types = [x.dtype.type(0).item() if _is_weak(item) else x for item, x in pairs]
    return namespace(*arrays).result_type(*types)


def _is_weak(value: Any) -> bool:
    if isinstance(value, _LISTS):
        return all(map(_is_weak, value))
    return type(value) in (bool, int, float, complex)


def unwrapped(value: Any) -> Masked:
    """Return the `np.ndarray` and the mask in anything that NumPy can read."""
    pandas = sys.modules.get("pandas")
    if value is np.ma.masked or (pandas and value is pandas.NA):
        return np.array(False), np.array(True)  # a bool promotes to any other item's dtype
    if pandas and isinstance(value, pandas.DataFrame) and value.size:
        return _from_frame(value)
    if pandas and hasattr(getattr(value, "dtype", None), "numpy_dtype"):
        column = pandas.array(value.data if hasattr(value, "dims") else value, copy=False)
        dtype = column.dtype.numpy_dtype
        x, mask = column.to_numpy(dtype, na_value=dtype.type(0)), column.isna()
    else:
        x = np.asanyarray(value)
        mask = np.ma.getmask(x)
    return np.asarray(x), mask if mask.dtype == bool and mask.any() else None


def _from_frame(frame: Any) -> Masked:
    if all(isinstance(dtype, np.dtype) and dtype.kind != "b" for dtype in frame.dtypes):
        return frame.to_numpy(), None
    # With booleans or pandas' own dtypes, `to_numpy` could give an array of Python objects.
    x, mask = stacked([unwrapped(column) for _, column in frame.items()])
    return x.T, None if mask is None else mask.T
