"""Prepares what the CUDA build needs, with no GPU: `python toolkit.py FOLDER`.

FOLDER holds NVIDIA's NVRTC and runtime packages. This compiles the kernels into ptx/, proves that
they assemble for the oldest GPU, and builds FOLDER/host/libcuda.so.1, to link and test against.
A module whose source has not changed is not compiled again.
"""

import concurrent.futures
import ctypes
import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from gophax._core.constants import LEAST_CAPABILITY, LEAST_DRIVER, MAX_ORDER
from hatch_build import xla_include

HERE = Path(__file__).resolve().parent
KERNELS, HOST = HERE / "kernels", HERE / "hostdriver"

# A matrix is padded to the next of these orders.
ORDERS = (2, 3, 4, 8, 12, 16, MAX_ORDER)
MODULES = {
    **{
        f"{name}_{n}": f'#include "{name}.cu"\n{name.upper()}_KERNELS({n})\n'
        for n in reversed(ORDERS)
        for name in ("spectral", "linalg")
    },
    **{name: f'#include "{name}.cu"\n' for name in ("general", "incomplete", "graph", "sparse")},
}

NVRTC = [f"--gpu-architecture=sm_{LEAST_CAPABILITY}", "--std=c++17", f"-I{KERNELS}"]
NVRTC += ["--device-as-default-execution-space"]  # which NVRTC needs for generic lambdas
CC = ["cc", "-O1", "-fPIC", "-Wall", "-Wno-unknown-pragmas", "-U_FORTIFY_SOURCE"]
CC += ["-fno-strict-aliasing", "-ffp-contract=off", "-fno-semantic-interposition"]


def with_includes(source: bytes) -> bytes:
    """The text of a source, and of all that it includes from kernels/."""
    names = re.findall(rb'#include "(.+)"', source)
    return source + b"".join(
        with_includes((KERNELS / name.decode()).read_bytes()) for name in names
    )


def cached(
    folder: Path, name: str, source: str, settings: object, make: Callable[[Path], object]
) -> Path:
    """Return the file that `make` writes, remade only if the source or the settings change."""
    digest = hashlib.sha256(with_includes(source.encode()) + repr(settings).encode()).hexdigest()
    path = folder / f"{digest[:16]}.{name}"
    if not path.exists():
        for stale in folder.glob(f"*.{name}"):
            stale.unlink()
        make(partial := folder / f"partial.{name}")
        partial.rename(path)
    return path


def compile_for_device(nvrtc: ctypes.CDLL, module: str, output: Path) -> None:
    """Write a module's PTX. NVRTC also assembles it, since the architecture is an sm_ one."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    source = MODULES[module].encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, module.encode(), 0, None, None)

    def fetch(what: str) -> bytes:
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    options = (ctypes.c_char_p * len(NVRTC))(*(option.encode() for option in NVRTC))
    if nvrtc.nvrtcCompileProgram(program, len(options), options) or not fetch("CUBIN"):
        raise SystemExit(fetch("ProgramLog").decode())
    output.write_bytes(fetch("PTX").rstrip(b"\0"))


def compile_for_host(source: str, output: Path) -> None:
    # hostdriver/threads.cc says what the sanitizer is for.
    options = ["-fsanitize=thread", "-fno-exceptions", "-include", str(HOST / "device.h")]
    command = [*CC, *options, f"-I{KERNELS}", "-c", "-xc++", "-", "-o", str(output)]
    subprocess.run(command, input=source, text=True, check=True)


def link_host_driver(include: Path, objects: list[Path], folder: Path) -> None:
    # gorgonia.org/cu links to most of the driver's functions. Each that hostdriver/ lacks gets a
    # stub that returns 801, which is CUDA_ERROR_NOT_SUPPORTED.
    header = subprocess.check_output(["cc", "-E", include / "cuda.h"], text=True)
    names = sorted(set(re.findall(r"CUresult\s+(cu\w+)\(", header)))
    stubs = "".join(f"__attribute__((weak)) int {name}() {{ return 801; }}\n" for name in names)
    (folder / "stubs.c").write_text(stubs)
    sources = [HOST / "driver.cc", HOST / "threads.cc", HOST / "xla.c", folder / "stubs.c"]
    options = ["-shared", f"-I{include}", f"-I{xla_include()}"]
    options += ["-Wl,-soname,libcuda.so.1,-Bsymbolic,--no-undefined"]
    library = folder / "libcuda.so.1"
    command = [*CC, *options, *map(str, [*sources, *objects]), "-lstdc++", "-lm"]
    subprocess.run([*command, "-o", library], check=True)
    shutil.copy(library, folder / "libcuda.so")


def open_nvrtc(libraries: Path) -> ctypes.CDLL:
    ctypes.CDLL(str(next(libraries.glob("libnvrtc-builtins.so.*"))))
    nvrtc = ctypes.CDLL(str(libraries / "libnvrtc.so.12"))
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    if 1000 * major.value + 10 * minor.value > LEAST_DRIVER:
        raise SystemExit(f"Driver {LEAST_DRIVER} would refuse this NVRTC's PTX. Raise leastDriver.")
    return nvrtc


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    nvrtc = open_nvrtc(folder / "nvidia" / "cuda_nvrtc" / "lib")
    shutil.rmtree(HERE / "ptx", ignore_errors=True)
    for made in (HERE / "ptx", folder / "modules", folder / "host"):
        made.mkdir(exist_ok=True)

    def for_device(module: str) -> None:
        make = functools.partial(compile_for_device, nvrtc, module)
        shutil.copy(
            cached(folder / "modules", f"{module}.ptx", MODULES[module], NVRTC, make),
            HERE / "ptx" / f"{module}.ptx",
        )

    def for_host(family: str) -> Path:
        source = "".join(text for name, text in MODULES.items() if name.split("_")[0] == family)
        settings = CC, (HOST / "device.h").read_bytes()
        make = functools.partial(compile_for_host, source)
        return cached(folder / "modules", f"{family}.o", source, settings, make)

    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(for_host, sorted({name.split("_")[0] for name in MODULES})))
        list(pool.map(for_device, MODULES))
    link_host_driver(folder / "nvidia" / "cuda_runtime" / "include", objects, folder / "host")


if __name__ == "__main__":
    main()
