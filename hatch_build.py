"""Builds the shared library: as a hook for `pip install`, and as a script for `make lib`."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parent
PACKAGE = ROOT / "python" / "gophax"

# The vector kernels need this toolchain, which any Go from 1.21 on fetches by itself.
GO_ENVIRONMENT = {"GOTOOLCHAIN": "go1.27.3", "GOEXPERIMENT": "simd", "CGO_ENABLED": "1"}

# Without this, simd narrows its vectors on CPUs that lack VPCLMULQDQ, which no kernel needs.
FULL_WIDTH = "-X=runtime.godebugDefault=simd=+"


def xla_include() -> Path:
    jaxlib = importlib.util.find_spec("jaxlib")
    if jaxlib is None or jaxlib.origin is None:
        raise SystemExit("gophax: the build needs a header from jaxlib. Install jaxlib.")
    return Path(jaxlib.origin).parent / "include"


def build_library(output: Path, *tags: str) -> None:
    if shutil.which("go") is None:
        raise SystemExit("gophax: the build needs Go (https://go.dev/dl) and a C compiler.")
    flags = f'{os.environ.get("CGO_CFLAGS", "-O2")} "-I{xla_include()}"'
    link = f"-s -w {FULL_WIDTH}"
    if sys.platform == "linux":
        link += f" -extldflags '-Wl,--version-script={ROOT / 'capi' / 'exports.map'}'"
    # The tag vectors makes a toolchain without simd an error, rather than a slow library.
    command = ["go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false"]
    command += [f"-tags={','.join(['xla', 'vectors', *tags])}", f"-ldflags={link}"]
    command += ["-o", str(output), "./capi"]
    environment = {**os.environ, **GO_ENVIRONMENT, "CGO_CFLAGS": flags}
    if subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode:
        raise SystemExit(
            f"gophax: the build with {GO_ENVIRONMENT['GOTOOLCHAIN']} failed; see above."
        )
    output.with_suffix(".h").unlink(missing_ok=True)


class LibraryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_library(PACKAGE / "libgophax.so")
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")


if __name__ == "__main__":
    tags = sys.argv[1:]
    build_library(PACKAGE / f"{'_'.join(['libgophax', *tags])}.so", *tags)
