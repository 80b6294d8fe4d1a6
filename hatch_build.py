"""Builds the shared library: as a hook for `pip install`, and as a script for `make lib`."""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parent
PACKAGE = ROOT / "python" / "gophax"

# The vector kernels need this toolchain, which any Go from 1.21 on fetches by itself.
GO_ENVIRONMENT = {"GOTOOLCHAIN": "go1.27.3", "GOEXPERIMENT": "simd", "CGO_ENABLED": "1"}

# simd=+ keeps vectors at full width on CPUs that lack VPCLMULQDQ, which no kernel needs.
# asyncpreemptoff=1 stops Go from sending itself signals, whose handlers belong to the host process.
RUNTIME = "-X=runtime.godebugDefault=simd=+,asyncpreemptoff=1"

# The platform tag of a wheel, for each GOOS/GOARCH.
PLATFORMS = {
    "linux/amd64": "linux_x86_64",
    "linux/arm64": "linux_aarch64",
    "darwin/arm64": "macosx_13_0_arm64",
}


def xla_include() -> Path:
    jaxlib = importlib.util.find_spec("jaxlib")
    if jaxlib is None or jaxlib.origin is None:
        raise SystemExit("gophax: the build needs a header from jaxlib. Install jaxlib.")
    return Path(jaxlib.origin).parent / "include"


def go(*arguments: str, **environment: str) -> str:
    if shutil.which("go") is None:
        raise SystemExit("gophax: the build needs Go (https://go.dev/dl) and a C compiler.")
    environment = {**os.environ, **GO_ENVIRONMENT, **environment}
    done = subprocess.run(
        ["go", *arguments], cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise SystemExit(
            f"gophax: the build with {GO_ENVIRONMENT['GOTOOLCHAIN']} failed; see above."
        )
    return done.stdout


def platform() -> str:
    """Return the wheel's tag for the system that Go builds for, as `GOOS` and `GOARCH` say."""
    if sys.platform == "win32":
        raise SystemExit(
            "gophax does not run on Windows itself. Install it under WSL, the Windows Subsystem "
            "for Linux: https://learn.microsoft.com/windows/wsl/install"
        )
    name = "/".join(go("env", "GOOS", "GOARCH").split())
    if name not in PLATFORMS:
        raise SystemExit(f"gophax runs on {', '.join(PLATFORMS)}, but Go builds for {name} here.")
    return PLATFORMS[name]


def source_digest() -> str:
    """Return a digest of the source, by which gophax._core.builds finds a stale CUDA build."""
    kinds = {".go", ".s", ".c", ".h", ".cu", ".cuh"}
    files = [f for folder in ("capi", "gocore", "internal") for f in (ROOT / folder).rglob("*")]
    files = [f for f in files if f.suffix in kinds and not f.name.endswith("_test.go")]
    return hashlib.sha256(b"".join(f.read_bytes() for f in sorted(files))).hexdigest()[:32]


def build_library(output: Path, *tags: str) -> None:
    """Build the library with these extra Go build tags, such as the script's argument `cuda`."""
    link = f"-s -w {RUNTIME} -buildid=gophax-source-{source_digest()}"
    if platform().startswith("linux"):
        link += f" -extldflags '-Wl,--version-script={ROOT / 'capi' / 'exports.map'}'"
    # The tag "vectors" makes a toolchain without simd fail, instead of building a slow library.
    command = ["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false"]
    command += [f"-tags={','.join(['xla', 'vectors', *tags])}", f"-ldflags={link}"]
    flags = f'{os.environ.get("CGO_CFLAGS", "-O2")} "-I{xla_include()}"'
    go(*command, "-o", str(output), "./capi", CGO_CFLAGS=flags)
    output.with_suffix(".h").unlink(missing_ok=True)


def notices() -> dict[Path, str]:
    """Return the licence files of Go and of each linked module, with their paths in the wheel."""
    tags = "-tags=cuda" if (PACKAGE / "libgophax_cuda.so").exists() else "-tags="
    template = "-f={{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}\n{{end}}{{end}}"
    lines = go("list", "-deps", tags, template, "./capi").splitlines()
    roots = {"go": go("env", "GOROOT").strip()} | dict(line.split(" ", 1) for line in lines if line)
    return {
        file: f"{name}/{file.relative_to(root)}"
        for name, root in roots.items()
        for pattern in ("LICEN[CS]E*", "PATENTS", "THIRD_PARTY_LICENSES/*")
        for file in Path(root).glob(pattern)
    }


class LibraryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_data.update(pure_python=False, tag=f"py3-none-{platform()}")
        build_library(PACKAGE / "libgophax.so")
        folder = f"gophax-{self.metadata.version}.dist-info/licenses"
        for file, name in notices().items():
            build_data["force_include"][str(file)] = f"{folder}/{name}"


if __name__ == "__main__":
    tags = sys.argv[1:]
    build_library(PACKAGE / f"{'_'.join(['libgophax', *tags])}.so", *tags)
