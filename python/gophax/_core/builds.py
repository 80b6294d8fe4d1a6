"""Chooses between the library's two builds: the CPU's, and the one with CUDA kernels too."""

import ctypes
import mmap
import os
import re
import warnings
from pathlib import Path

from gophax._core.constants import LEAST_CAPABILITY, LEAST_DRIVER

_CPU_BUILD = Path(__file__).parent.parent / "libgophax.so"
_CUDA_BUILD = _CPU_BUILD.with_name("libgophax_cuda.so")
_COMPUTE_CAPABILITY = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR

# Why the CUDA build is not in use. `choose` sets it.
obstacle: str | None = None


def choose() -> Path:
    """Return the path of the library to load. If that is the CPU build, record why in `obstacle`,
    and warn if the CUDA build was asked for or is stale."""
    global obstacle
    asked = os.environ.get("GOPHAX_CUDA", "")
    if asked == "0":
        obstacle = "GOPHAX_CUDA is 0"
        return _CPU_BUILD
    missing = None if _CUDA_BUILD.exists() else "this package lacks the CUDA build (make cuda)"
    obstacle = missing if missing and not asked else (_machine_obstacle() or missing)
    stale = (
        obstacle is None
        and _CPU_BUILD.exists()
        and _source_digest(_CUDA_BUILD) != _source_digest(_CPU_BUILD)
    )
    if stale:
        obstacle = "the CUDA build is from other source than the CPU's (make cuda)"
    if obstacle is None:
        return _CUDA_BUILD
    if asked or stale:
        preamble = "GOPHAX_CUDA is set, but " if asked else ""
        message = f"gophax: {preamble}{obstacle}. Using the CPU library."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return _CPU_BUILD


def _machine_obstacle() -> str | None:
    """Return why this machine cannot run the CUDA build, or None. Loading that build to find out
    would end the process."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "there is no NVIDIA driver (libcuda.so.1)"
    if status := driver.cuInit(0):
        return f"the NVIDIA driver found no usable GPU (cuInit gave {status})"
    version, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    for number, attribute in zip((major, minor), _COMPUTE_CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(number), attribute, 0)
    capability = 10 * major.value + minor.value
    if capability < LEAST_CAPABILITY or version.value < LEAST_DRIVER:
        needed, found = (
            _describe_gpu(LEAST_CAPABILITY, LEAST_DRIVER),
            _describe_gpu(capability, version.value),
        )
        return f"the kernels need {needed}, and this machine has {found}"
    return None


def _describe_gpu(capability: int, driver: int) -> str:
    cuda = f"{driver // 1000}.{driver % 1000 // 10}"
    return f"compute capability {capability / 10} with a driver for CUDA {cuda}"


def _source_digest(build: Path) -> bytes | None:
    """Return the source digest that hatch_build.py embedded in a build. It is read from the
    file, because loading both builds would start two Go runtimes."""
    with build.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        found = re.search(rb"gophax-source-(\w{32})", contents)
        return found[1] if found else None
