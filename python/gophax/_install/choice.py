"""The one rule by which every hook chooses between a kernel and XLA's own operations.

A call of a kernel has a fixed cost. It also stops XLA from compiling a small loop into one
function, so that each step of the loop is dispatched on its own. The sweep in benchmarks/ measures
the size from which each kernel "pays", or is faster despite that, and writes it into `costs`.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from gophax._core.arrays import Shape
from gophax._core.constants import Coverage
from gophax._core.coverage import coverage
from gophax._core.op import Op
from gophax._core.signature import Shaped, signature_of
from gophax._install import costs, log

# For matrices of up to this order, these ops have closed formulas in XLA's operations.
_FORMULAS, _FORMULA_ORDER = ("det", "slogdet", "cofactors"), 3


class Work(NamedTuple):
    """What is needed to look up a call's threshold in `costs`, and to compare the call with it."""

    name: str
    dtype: Any
    size: int  # what a threshold counts: matrices, elements, entries or pairs of entries
    form: Shape = ()  # what else the threshold depends on, such as the shape of each matrix


# Gives the `Work` of a call from its operands, which have just a shape and a dtype, and keywords.
Measure = Callable[..., Work]


def pays(work: Work) -> bool:
    return work.size >= threshold(work.name, np.dtype(work.dtype), work.form)


def too_small(work: Work) -> str:
    """The reason to log for a call whose kernel does not pay."""
    least = threshold(work.name, np.dtype(work.dtype), work.form)
    if least == math.inf:
        return "the kernel is no faster at this shape"
    return f"its size is {work.size:,}, and the kernel pays from {least:,}"


def require_pays(work: Work) -> None:
    if not pays(work):
        raise log.Declined(too_small(work))


@functools.cache
def threshold(name: str, dtype: np.dtype[Any], form: Shape) -> float:
    """The least size at which a kernel pays, as measured for the nearest JAX, type and form."""
    minor = jax.__version_info__[1]
    table = costs.THRESHOLDS[min(costs.THRESHOLDS, key=lambda version: abs(version[1] - minor))]
    single = "complex64" if dtype.kind == "c" else "float32"
    measured = table.get((name, dtype.name)) or table.get((name, single)) or table[name, "float32"]

    def distance(other: Shape) -> float:
        return sum(math.log(max(m, 1) / n) ** 2 for m, n in zip(form, other, strict=True))

    return measured[min(measured, key=distance)]


def batch_size(*operands: Shaped, core: int = 0) -> int:
    """The size of the batch, for operands that each have this many core axes."""
    return math.prod(np.broadcast_shapes(*(x.shape[: len(x.shape) - core] for x in operands)))


def has_kernel(op: Op, platform: str | None) -> bool:
    """Whether op runs on a platform's devices, with no trip to the host."""
    return platform == "cpu" or (platform == "cuda" and signature_of(op.name).cuda)


def pays_on_gpu(op: Op, operands: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    """On a GPU a kernel costs one launch, and so pays, unless it makes the host wait for the GPU or
    XLA's own code is a formula that fuses with its neighbours."""
    if op.name in _FORMULAS and operands[0].shape[-1] <= _FORMULA_ORDER:
        return False
    return coverage(signature_of(op.name), operands, keywords) == Coverage.QUEUED


def default_platform() -> str:
    """Where a program will most likely run, for choices that must be made while it is traced."""
    device = jax.default_device.value or jax.default_backend()
    platform = getattr(device, "platform", device)
    return "cuda" if platform == "gpu" else platform


def require_cpu() -> None:
    log.require(default_platform() == "cpu", "the default device is not a CPU")
