"""Which sparse arrays the hooks take, and how they take them."""

import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCOO, BCSR

from gophax._core.arrays import Array
from gophax._core.jax import compat
from gophax._install import choice
from gophax._install.choice import Work
from gophax._install.log import require
from gophax._install.standing_in import Function, require_static
from gophax._install.xla import patterns

# JAX's product makes an array with an element for each pair of entries, and its gather one for each
# (entry, index) pair. Up to this many pairs, the hooks choose an nse from shapes alone. Beyond, JAX
# would need gigabytes, so a result may be sized from its indices, and a trip to the host pays on
# any device.
MAX_PAIRS = 1 << 28


def require_cpu_or_huge(pairs: int) -> None:
    if pairs <= MAX_PAIRS:
        choice.require_cpu()


def is_small(work: Work, *arrays: BCOO) -> bool:
    """Whether to compute a sparse result by XLA's operations. The kernel's fixed cost is paid for
    each element of a batch, so `work` is that of one element, and `vmap` does not change it."""
    return patterns.cover(*arrays) and not choice.pays(work)


def require_supported(*arrays: BCOO | BCSR) -> None:
    for a in arrays:
        require(isinstance(a.data, jax.Array), "a sparse array holds no JAX arrays")
        require_static(a, a.data)
        require(a.n_sparse > 0, "an array has no sparse axis")
        require(a.dtype.kind in "biuc" or a.dtype in _FLOATS, f"no kernel takes {a.dtype}")
        countable = max(a.shape) <= np.iinfo(jnp.result_type(int)).max
        require(countable, "an axis is too long for 32-bit indices")


_FLOATS = (jnp.bfloat16, np.float16, np.float32, np.float64)


def from_buffers(buffers: Sequence[Array], like: Any) -> Any:
    """A BCOO from two buffers, or a BCSR from three, with the shape of `like` and no flags."""
    kind: Any = BCSR if len(buffers) == 3 else BCOO
    a = kind(tuple(buffers), shape=like.shape)
    require_supported(a)
    return a


def buffers_of(a: BCOO) -> patterns.Buffers:
    return a.data, a.indices


def unflagged(a: Any) -> Any:
    """Clear flags such as `indices_sorted`. They are part of the type, which must match JAX's."""
    if not isinstance(a, (BCOO, BCSR)):
        return a
    return type(a)(tuple(jax.tree.leaves(a)), shape=a.shape)


def prepared(ours: Function) -> Function:
    """Wrap a replacement, to copy its NumPy arguments and unmap the buffers that a batch shares."""

    def safe(x: Any) -> Any:
        if type(x) is np.ndarray:  # which the caller may change before the kernel has read it
            return x.copy()
        if type(x) is tuple:
            return tuple(map(safe, x))
        if not isinstance(x, (BCOO, BCSR)):
            return compat.unmapped_if_shared(x)
        given, tree = jax.tree.flatten(x)
        buffers = list(map(compat.unmapped_if_shared, given))
        return x if all(map(operator.is_, given, buffers)) else jax.tree.unflatten(tree, buffers)

    return lambda theirs, *args, **options: ours(theirs, *map(safe, args), **options)
