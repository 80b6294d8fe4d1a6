"""What routes on edge lists and on rasters share: the choice of their length."""

from gophax._core import door
from gophax._core.arrays import Array, Shape, guess
from gophax._core.op import Op
from gophax.graph import _operands
from gophax.graph._ops import UNCHANGED, Call, Reshape

_MAX_FIRST_TRY = 1 << 24  # entries, over all the routes


def padded(
    where: str, op: Op, call: Call, pairs: Shape, place: Shape, max_length: int | None, usual: int
) -> Array:
    """Return the routes as `[..., *pairs, max_length, *place]`; `place` is `()` or `(ndim,)`.

    `pairs` is `(S,)`, or `()` for a single pair of a source and a target. Without a `max_length`, a
    first search measures the routes, and finds those of up to the `usual` length. A second is
    needed only if some route is longer.
    """

    def find(length: int, measured: int) -> tuple[Array, ...]:
        # The op pads the routes to length m, and returns n true lengths: none, or one for each.
        reshape = Reshape(2 + len(place), (*pairs, length, *place))
        return call.run(op, reshape, UNCHANGED, m=length, n=measured)

    if max_length is not None:
        return find(door.integer(where, "max_length", max_length, _operands.SIZES), 0)[0]
    # Where routes are many and short, an array of the usual length would dwarf the result.
    usual = min(usual, _MAX_FIRST_TRY // max(guess(call.keywords["r"]), 1))
    found, lengths = find(usual, call.keywords["r"])
    try:
        longest = int(lengths.max(initial=0))
    except TypeError:
        wanted = "an integer when the input is traced, as under jit or vmap"
        raise door.wrong_value(where, "max_length", None, wanted) from None
    if longest > usual:
        return find(longest, 0)[0]
    return found[..., :longest, *[slice(None)] * len(place)].copy()
