"""Large, optional libraries to compare with. `make peers` gives them an environment of their own.

A case leaves out a peer that is missing. `GOPHAX_PEERS` names the environment, if it is not
build/peers. Its packages come last on the path, so they never replace NumPy or SciPy.
"""

import importlib
import importlib.util
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any

HOME = Path(os.environ.get("GOPHAX_PEERS", Path(__file__).parents[1] / "build" / "peers"))

sys.path.append(sysconfig.get_path("purelib", "venv", {"base": HOME}))
# Idle OpenMP threads would spin for 200 ms, at the expense of the contender that runs next.
os.environ.setdefault("KMP_BLOCKTIME", "1")


def mkl_path() -> str | None:
    """The path of MKL's runtime library, for `ctypes.CDLL`, or None if MKL is missing."""
    return next(map(str, HOME.glob("lib/libmkl_rt.so*")), None)


def module(name: str) -> Any:
    """Import a peer, or return None."""
    if library := mkl_path():
        os.environ.setdefault("MKL_RT", library)
        os.environ.setdefault("PYPARDISO_MKL_RT", library)
    return importlib.import_module(name) if importlib.util.find_spec(name) else None
