"""Programs on other people's libraries, compiled with `gophax.install()` and without.

`make bench AREA=libraries` installs the libraries in build/libraries. Each module here has a list
`CASES`. A program's answer must be close to the one that it gives without `install()`.
"""

import importlib

from benchmarks.harness import Case

SUBJECTS = ("filters", "dynamics", "optimisers", "inference", "kernels")


def cases() -> list[Case]:
    modules = [importlib.import_module(f"{__name__}.{subject}") for subject in SUBJECTS]
    return [case for module in modules for case in module.CASES]
