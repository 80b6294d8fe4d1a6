"""Validates and converts the arguments of every public function, and formats their errors.

A validated array is a JAX array, or an `np.ndarray` in native byte order. In every function
here, `where` names the public function, as in "linalg.solve", and `name` names its argument.
"""

import functools
import inspect
import itertools
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from gophax._core import containers, labels
from gophax._core.arrays import (
    HOST_TYPES,
    JAX_TYPES,
    Array,
    Shape,
    canonical,
    is_jax,
    is_scipy,
    is_sparse,
    is_symbolic,
    jitted,
    kind_of,
    namespace,
)

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Kinds(NamedTuple):
    """The dtypes that an argument may have."""

    letters: str  # as in `dtype.kind`
    words: str  # for error messages
    native: frozenset[np.dtype[Any]]  # the dtypes that need no conversion


def _kinds(letters: str, words: str) -> Kinds:
    dtypes = map(np.dtype, "?bhilqBHILQefdFD")
    return Kinds(letters, words, frozenset(dtype for dtype in dtypes if dtype.kind in letters))


NUMBERS = _kinds("biufc", "numbers, of at most double precision")
REALS = _kinds("biuf", "real, of at most 64 bits")
INTEGERS = _kinds("iu", "integers")
BOOLEANS = _kinds("b", "booleans")

_NDARRAY = np.ndarray  # looking it up in `np` at each call is slower


class Range(NamedTuple):
    """An interval that an argument must lie in."""

    words: str
    holds: Callable[[Array], Array]


NOT_NEGATIVE = Range("at least 0", lambda x: x >= 0)
POSITIVE = Range("above 0", lambda x: x > 0)
FINITE_NOT_NEGATIVE = Range("finite and at least 0", lambda x: (x >= 0) & (x < np.inf))
FINITE_POSITIVE = Range("finite and above 0", lambda x: (x > 0) & (x < np.inf))
PROBABILITY = Range("from 0 to 1", lambda x: (x >= 0) & (x <= 1))


# Errors. Each says what was passed, what is wanted and, where it helps, what to do.


def wrong_type(where: str, name: str, found: object, wanted: str, hint: str = "") -> TypeError:
    return TypeError(_message(where, f"{name} is {found}", wanted, hint))


def wrong_value(where: str, name: str, found: object, wanted: str, hint: str = "") -> ValueError:
    return ValueError(_message(where, f"{name} is {found}", wanted, hint))


def wrong_shape(where: str, name: str, shape: Shape, wanted: str, hint: str = "") -> ValueError:
    return ValueError(_message(where, f"{name} has the shape {shape}", wanted, hint))


def wrong_shapes(where: str, shapes: Mapping[str, Shape], wanted: str) -> ValueError:
    found = " and ".join(f"{name} has the shape {shape}" for name, shape in shapes.items())
    return ValueError(f"gophax.{where}: {found}, but they must {wanted}.")


def _message(where: str, found: str, wanted: str, hint: str) -> str:
    return f"gophax.{where}: {found}, but must be {wanted}. {hint}".rstrip()


def _first(name: str, where_true: Array) -> tuple[str, tuple[Any, ...]]:
    """Return the first true element, as text such as "a[1, 2]" and as an index."""
    place = np.unravel_index(where_true.argmax(), where_true.shape)
    return f"{name}[{', '.join(map(str, place))}]" if place else name, place


# Dense arrays.


def array(where: str, name: str, value: Any, kinds: Kinds = NUMBERS) -> Array:
    """Return value as a dense array. Raise if any of it is masked."""
    if (type(value) is _NDARRAY or type(value) in JAX_TYPES) and value.dtype in kinds.native:
        return value
    x, mask = maskable(where, name, value, kinds)
    if mask is not None:
        hint = "A mask has no meaning here: fill or drop the masked entries."
        raise wrong_value(where, _first(name, mask)[0], "masked", "a number", hint)
    return x


def maskable(where: str, name: str, value: Any, kinds: Kinds) -> containers.Masked:
    """Return value as a dense array, and its mask or None. The caller must honour the mask."""
    x, mask = value, None
    if (type(x) is not np.ndarray and type(x) not in JAX_TYPES) or x.dtype not in NUMBERS.native:
        x, mask = _convert(where, name, value)
    if kinds is INTEGERS and x.size == 0 and kind_of(x.dtype) == "f":
        x = x.astype(np.int32)  # NumPy makes [] a float64 array
    require_kind(where, name, x, kinds)
    return x, mask


def _convert(where: str, name: str, value: Any) -> containers.Masked:
    if is_sparse(value):
        function = "graph.edge_list" if name in ("weights", "edges") else "sparse.todense"
        found = f"a sparse {type(value).__name__}"
        raise wrong_type(where, name, found, "dense", f"Convert it with gophax.{function}.")
    if containers.is_list_of_objects(value):
        x, mask = _from_list(where, name, value)
    elif not isinstance(value, (list, tuple)) and is_jax(value):
        x, mask = value, None
    else:
        try:
            x, mask = containers.unwrapped(value)
        except (TypeError, ValueError) as error:
            wrong = wrong_type if isinstance(error, TypeError) else wrong_value
            found = f"a {type(value).__name__} that NumPy cannot read"
            raise wrong(where, name, found, "an array", str(error)) from None
    if isinstance(x, np.ndarray) and not x.dtype.isnative:
        x = x.astype(x.dtype.newbyteorder("="))
    if kind_of(x.dtype) in INTEGERS.letters and x.dtype not in NUMBERS.native:
        x = x.astype(np.int8)  # few operations take sub-byte integers such as int4
    return x, mask


def _from_list(where: str, name: str, items: Sequence[Any]) -> containers.Masked:
    labels.require_stackable(where, name, items)
    parts = [_convert(where, name, item) for item in items]
    if len({x.shape for x, _ in parts}) > 1:
        raise wrong_value(where, name, "a ragged list", "an array")
    for x, _ in parts:
        require_kind(where, name, x, NUMBERS)
    arrays = [x for x, _ in parts]
    if not is_jax(*arrays):
        return containers.stacked(parts)
    dtype = containers.jax_dtype(items, arrays)
    floats = kind_of(dtype) in "fc"
    parts = [(narrowed(where, name, x, to_float=floats), mask) for x, mask in parts]
    return containers.stacked(parts, dtype)


def real(where: str, name: str, value: Any) -> Array:
    """Return value as a real array, or a Python number as a float, which is weakly typed."""
    return float(value) if type(value) in (float, int, bool) else array(where, name, value, REALS)


def scalar(where: str, name: str, value: Any) -> Array:
    """Return one real number, which may be traced, as an array with no axes."""
    x = np.array(value) if type(value) is float else array(where, name, value, REALS)
    if x.ndim:
        raise wrong_shape(where, name, x.shape, "a scalar")
    return x


def require_kind(where: str, name: str, x: Any, kinds: Kinds) -> None:
    if kind_of(x.dtype) not in kinds.letters:
        raise wrong_type(where, name, x.dtype, kinds.words)


def require_range(where: str, name: str, x: Array, wanted: Range, *, nan: bool = False) -> None:
    """Raise for the first element of a NumPy array that is out of range. `nan` allows NaN."""
    if x.size == 0 or (wanted.holds(x.min()) and wanted.holds(x.max())):
        return
    bad = ~wanted.holds(x) & ~(np.isnan(x) & nan)
    if bad.any():
        element, place = _first(name, bad)
        raise wrong_value(where, element, f"{x[place]!s} in {x.dtype}", wanted.words)


def promoted(where: str, *values: Any) -> np.dtype[Any]:
    """Return the common dtype of arrays, dtypes and Python scalars, by their library's rules."""
    try:
        return namespace(*values).result_type(*values)
    except (TypeError, ValueError) as error:
        found = " and ".join(str(getattr(x, "dtype", x)) for x in values)
        raise TypeError(
            f"gophax.{where}: {found} have no common type. Convert one with astype."
        ) from error


def broadcast(where: str, shapes: Mapping[str, Shape], core: int = 0) -> Shape:
    """Broadcast all but the last `core` axes of some shapes. Unlike NumPy's function, it takes
    symbolic sizes, and shapes that are too large for a dense array."""
    result: Shape = ()
    for whole in shapes.values():
        shape = whole[:-core] if core else whole
        if not result or shape == result:
            result = shape
            continue
        pairs = list(itertools.zip_longest(result[::-1], shape[::-1], fillvalue=1))[::-1]
        if any(m != n and 1 not in (m, n) for m, n in pairs):
            wanted = "broadcast in their leading axes" if core else "broadcast together"
            raise wrong_shapes(where, shapes, wanted)
        result = tuple([n if m == 1 else m for m, n in pairs])
    return result


# Sparse arrays.


def require_sparse(where: str, **operands: Any) -> None:
    """Raise if no operand is sparse, or if a sparse one has a format that gophax does not take."""
    found = False
    for name, x in operands.items():
        if is_sparse(x):
            found = True
            if not is_scipy(x) and not hasattr(type(x), "n_batch"):
                raise wrong_type(where, name, type(x).__name__, _SPARSE)
    if not found:
        name, x = next(iter(operands.items()))
        subject = " or ".join(operands)
        hint = f"Convert {subject} with BCOO.fromdense or scipy.sparse.coo_array."
        raise wrong_type(where, name, type(x).__name__, _SPARSE, hint)


_SPARSE = "a BCOO, a BCSR or a SciPy sparse array"


def require_indptr(where: str, indptr: Array, nse: int) -> None:
    """Raise unless a NumPy indptr ascends from 0 to at most nse. The words are the kernels'."""
    if indptr[0] != 0:
        raise ValueError(f"gophax.{where}: indptr starts at {indptr[0]}, but must start at 0")
    if indptr[-1] > nse or (indptr[1:] < indptr[:-1]).any():
        row = ((indptr[1:] < indptr[:-1]) | (indptr[1:] > nse)).argmax()
        raise ValueError(
            f"gophax.{where}: indptr gives row {row} the entries from {indptr[row]} to "
            f"{indptr[row + 1]}, but must ascend from 0 to at most nse={nse}"
        )


def checked(where: str, name: str, m: Any) -> Any:
    """Return a SciPy array once its buffers are known to be safe for SciPy's compiled code, which
    trusts them. A compressed array loses any entries that follow its last row."""
    if m.format not in ("csr", "csc", "bsr"):
        return m
    major, minor = m.shape[::-1] if m.format == "csc" else (1, *m.shape)[-2:]
    if m.format == "bsr":
        major, minor = major // m.blocksize[0], minor // m.blocksize[1]
    for part, shape in ("indptr", (major + 1,)), ("indices", m.data.shape[:1]):
        if getattr(m, part).shape != shape:
            wanted = f"{shape}, to match {'its data' if part == 'indices' else 'its shape'}"
            raise wrong_shape(where, f"{name}.{part}", getattr(m, part).shape, wanted)
    require_indptr(f"{where}: {name}", m.indptr, len(m.indices))
    used = m.indices[: m.indptr[-1]]
    # As an unsigned number, a negative index is too large.
    if used.size and used.view(f"u{used.itemsize}").max() >= minor:
        place, at = _first(f"{name}.indices", (used < 0) | (used >= minor))
        raise wrong_value(where, place, used[at], f"from 0 to {minor - 1}")
    return m if len(used) == len(m.indices) else m.copy()


def entries(where: str, name: str, m: Any) -> Any:
    """Return a SciPy array in coordinate form. The zeros that fill a BSR block are dropped, just as
    SciPy drops those that fill a DIA diagonal."""
    m = checked(where, name, m)
    if m.format != "bsr":
        return m.tocoo()
    coo = m.tocoo(copy=True)
    coo.eliminate_zeros()
    return coo


# Arguments that are not arrays.


def integer(where: str, name: str, value: Any, wanted: Range | None = None) -> int:
    if isinstance(value, np.ndarray):
        value = array(where, name, value)  # this refuses a masked value
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(where, name, repr(value), "an integer, and static under jit") from None
    if wanted and not wanted.holds(number):
        raise wrong_value(where, name, number, wanted.words)
    return number


def size(where: str, name: str, value: Any) -> int:
    """Check the size of a batch axis, which may be symbolic."""
    return value if is_symbolic(value) else integer(where, name, value, NOT_NEGATIVE)


def axis(where: str, value: Any, ndim: int) -> int:
    number = integer(where, "axis", value)
    if not -ndim <= number < ndim:
        raise np.exceptions.AxisError(number, ndim, f"gophax.{where}")
    return number % ndim


def choice(where: str, name: str, value: Any, choices: Sequence[Any]) -> int:
    """Return the index of value among the choices."""
    try:
        return choices.index(value)
    except ValueError:
        wanted = f"one of {', '.join(map(repr, choices))}"
        raise wrong_value(where, name, repr(value), wanted) from None


# Passing arguments on to JAX.


def narrowed(where: str, name: str, x: Any, *, to_float: bool = False) -> Any:
    """Catch a validated integer that needs more than 32 bits, which would wrap around in JAX
    without x64. Such values become floats if `to_float`, and otherwise raise."""
    if type(x) is not int and (type(x) is not np.ndarray or x.dtype.kind not in "iu"):
        return x
    values = np.asarray(x)
    # A Python integer of more than 64 bits has the dtype `object`.
    given = np.dtype(np.int64) if values.dtype == object else values.dtype
    kept = canonical(sys.modules["jax.numpy"], given)
    if kept == values.dtype or values.size == 0:
        return x
    limits = np.iinfo(kept)
    if limits.min <= values.min() and values.max() <= limits.max:
        return x
    if to_float:
        return float(x) if type(x) is int else values.astype(float)
    found = values.max() if values.max() > limits.max else values.min()
    hint = "Set jax_enable_x64, or convert it to floats."
    raise wrong_value(where, f"a value of {name}", found, f"within JAX's {kept}", hint)


def entry(*static: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Like `arrays.staged`, but for a public function of floats, with arguments not yet validated.

    It checks the labels of the arguments `a` and `b`, and converts any argument that `jit` could
    not take. The function must still validate its arguments with `array`.
    """

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        where = f"{function.__module__.split('.')[1]}.{function.__name__.lstrip('_')}"
        names, compiled = list(inspect.signature(function).parameters), jitted(function, static)

        def admit(name: str, x: Any) -> Any:
            if type(x) in JAX_TYPES or x is None or type(x) is float or name in static:
                return x
            return narrowed(where, name, array(where, name, x), to_float=True)

        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            given = (*args, *kwargs.values()) if kwargs else args
            if HOST_TYPES.issuperset(map(type, given)):
                return function(*args, **kwargs)
            if not kwargs and JAX_TYPES.issuperset(map(type, args)):
                return compiled()(*args)
            by_name = dict(zip(names, args, strict=False), **kwargs)
            labels.require_aligned_matrices(where, by_name.get("a"), by_name.get("b"))
            if not is_jax(*given):
                return function(*args, **kwargs)
            named = {name: admit(name, x) for name, x in kwargs.items()}
            return compiled()(*map(admit, names, args), *args[len(names) :], **named)

        return call

    return decorate


def jax_takes(value: object) -> bool:
    """Whether JAX itself accepts value as an array. An `install()` hook leaves any other value to
    JAX's own code, so that what JAX refuses stays refused."""
    if isinstance(value, (np.ndarray, np.generic)):
        numeric = value.dtype.isnative and kind_of(value.dtype) in NUMBERS.letters
        return numeric and not isinstance(value, np.ma.MaskedArray)
    return isinstance(value, sys.modules["jax"].Array)
