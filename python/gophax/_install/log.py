"""How a hook steps aside, and what `GOPHAX_LOG=1` prints."""

import os
import sys
from collections.abc import Iterable
from typing import Any


class Declined(Exception):
    """A replacement raises this, with its reason, to leave a call to JAX's own code.

    It is the only exception that a hook catches. Any other is a bug, or the user's own error.
    """


def require(condition: object, otherwise: str) -> None:
    """Decline the call unless a condition holds. `otherwise` is the reason that is logged."""
    if not condition:
        raise Declined(otherwise)


def report(name: str, arguments: Iterable[Any], outcome: str) -> None:
    if os.environ.get("GOPHAX_LOG", "0") not in ("", "0"):
        print(f"gophax: {name}({', '.join(_arrays(arguments))}): {outcome}", file=sys.stderr)


def _arrays(arguments: Iterable[Any]) -> Iterable[str]:
    """The type and shape of each array among the arguments, as in `float32[100,3,3]`."""
    for x in arguments:
        if isinstance(x, (tuple, list)):
            yield from _arrays(x)
        elif hasattr(x, "avals_in"):  # the context of a lowering
            yield from _arrays(x.avals_in)
        elif hasattr(x, "shape") and hasattr(x, "dtype"):
            yield f"{x.dtype}[{','.join(map(str, x.shape))}]"
