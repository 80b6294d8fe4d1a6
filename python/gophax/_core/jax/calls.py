"""The two ways for a compiled program to run an op: an FFI call, or a callback to the host."""

import enum
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from gophax._core import host, library
from gophax._core.arrays import Array
from gophax._core.jax import compat
from gophax._core.signature import Signature

# The platform of each handler in capi/xla.c, and the suffix of its FFI targets. A "cuda_queued"
# call only queues kernels and never waits for them, so XLA may capture it in a CUDA graph.
_HANDLERS = {"cpu": ("cpu", ""), "cuda": ("CUDA", ""), "cuda_queued": ("CUDA", "_queued")}

_MESSAGE = jax.ShapeDtypeStruct((512,), np.uint8)

Call = Callable[..., Sequence[Array]]  # takes the list of operands, and returns the results


class OnFailure(enum.StrEnum):
    """What a call does if its kernel fails. The values are attributes that capi/xla.c reads."""

    RAISE = ""
    # Return one more result, which holds the error message, or zeros if there is none.
    DEFER = "deferred"
    # Fill floats with NaN, signed integers with -1 and the rest with 0, and print the message once.
    FILL = "fill_on_failure"


def native(
    signature: Signature,
    keywords: Mapping[str, Any],
    handler: str,
    operands: Sequence[Array],
    on_failure: OnFailure,
) -> Sequence[Array]:
    """Run an op through one of the XLA handlers."""
    results = _result_specs(signature, keywords, operands)
    attributes: dict[str, Any] = {"op": signature.name, "label": keywords["label"]}
    if params := signature.encode(keywords):
        attributes["params"] = np.array(params, np.int64)
    if on_failure is not OnFailure.RAISE:
        attributes[on_failure.value] = True
    if on_failure is OnFailure.DEFER:
        results.append(_MESSAGE)
    return jax.ffi.ffi_call(_op_target(signature.name, handler), results)(*operands, **attributes)


def raise_deferred(messages: Array, results: Sequence[Array]) -> Sequence[Array]:
    """Raise the first error in the rows of `messages`, or return the results if there is none."""
    specs = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in results]
    in_place = {i + 1: i for i in range(len(results))}
    return jax.ffi.ffi_call(_check_target(), specs, input_output_aliases=in_place)(
        messages, *results
    )


def on_host(
    signature: Signature,
    keywords: Mapping[str, Any],
    operands: Sequence[Array],
    on_failure: OnFailure,
) -> Sequence[Array]:
    """Copy the operands to the host, run the Go kernel there, and copy the results back."""
    specs = _result_specs(signature, keywords, operands)

    def run(*arrays: Array) -> list[Array]:
        try:
            return list(host.run(signature.name, arrays, keywords))
        except (ValueError, MemoryError) as error:
            if on_failure is OnFailure.RAISE:
                raise
            library.load().gophax_private_report_filled(str(error).encode())
            fills = {"f": np.nan, "c": complex(np.nan, np.nan), "i": -1}
            return [np.full(x.shape, fills.get(x.dtype.kind, 0), x.dtype) for x in specs]

    return jax.pure_callback(run, specs, *operands)


def _result_specs(
    signature: Signature, keywords: Mapping[str, Any], operands: Sequence[Array]
) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(*spec) for spec in signature.infer(operands, keywords)]


def register_all() -> None:
    _check_target()
    for name, entry in library.table().items():
        for handler in _HANDLERS if entry["cuda"] else ("cpu",):
            _op_target(name, handler)


def _op_target(name: str, handler: str) -> str:
    platform, suffix = _HANDLERS[handler]
    return _register(f"gophax_{name}{suffix}", f"gophax_private_xla_{handler}", platform)


def _check_target() -> str:
    return _register("gophax_check", "gophax_private_xla_check", "cpu")


@functools.cache
def _register(target: str, symbol: str, platform: str) -> str:
    handler = jax.ffi.pycapsule(getattr(library.load(), symbol))
    stages = handler if platform == "cpu" else {"initialize": handler, "execute": handler}
    jax.ffi.register_ffi_target(target, stages, platform=platform)
    compat.allow_export(target)
    return target
