"""The two ways for a compiled program to run an op on one device."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from gophax._core import host, library
from gophax._core.arrays import Array
from gophax._core.signature import Signature

_REPORT = jax.ShapeDtypeStruct((512,), np.uint8)


def native(
    signature: Signature,
    keywords: Mapping[str, Any],
    platform: str,
    operands: Sequence[Array],
    deferred: bool = False,
) -> Sequence[Array]:
    """Call the XLA handler. If `deferred`, a failure does not raise: one more result holds
    its text, or else zeros."""
    results = _result_specs(signature, keywords, operands)
    attributes: dict[str, Any] = {"op": signature.name, "label": keywords["label"]}
    if params := signature.encode(keywords):
        attributes["params"] = np.array(params, np.int64)
    if deferred:
        attributes["deferred"] = True
        results.append(_REPORT)
    target = _register(f"gophax_{signature.name}", "gophax_private_xla_run", platform)
    return jax.ffi.ffi_call(target, results)(*operands, **attributes)


def check(reports: Array, results: Sequence[Array]) -> Sequence[Array]:
    """Return the results, after raising the first failure in the rows of `reports`."""
    target = _register("gophax_check", "gophax_private_xla_check", "cpu")
    specs = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in results]
    in_place = {i + 1: i for i in range(len(results))}
    return jax.ffi.ffi_call(target, specs, input_output_aliases=in_place)(reports, *results)


def on_host(
    signature: Signature, keywords: Mapping[str, Any], operands: Sequence[Array]
) -> Sequence[Array]:
    """Copy the operands to the host, run the Go kernel there, and copy the results back."""

    def run(*arrays: Array) -> list[Array]:
        return list(host.run(signature.name, arrays, keywords))

    specs = _result_specs(signature, keywords, operands)
    results: Sequence[Array] = jax.pure_callback(run, specs, *operands)
    return results


def _result_specs(
    signature: Signature, keywords: Mapping[str, Any], operands: Sequence[Array]
) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(*spec) for spec in signature.infer(operands, keywords)]


@functools.cache
def _register(target: str, symbol: str, platform: str) -> str:
    handler = jax.ffi.pycapsule(getattr(library.load(), symbol))
    jax.ffi.register_ffi_target(target, handler, platform={"cuda": "CUDA"}.get(platform, platform))
    return target
