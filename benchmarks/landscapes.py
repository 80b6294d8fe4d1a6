"""Connectivity of a raster of permeabilities, with 4 neighbours, in float32 under `jit`.

The graphs are those of the library jaxscape: a step's affinity is the permeability of the cell that
it enters, its cost is −log of that, and its conductance is the mean of its two cells. Each peer is
gophax itself, on an easier task. Each call has a raster that no earlier call had.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.graph import uniform
from benchmarks.harness import Call, Case, Contest
from benchmarks.many_searches import check_euler, with_new_weights
from gophax import graph


def on_raster(side: int, measure: Callable[..., Any], differentiate: bool = True) -> Call:
    """`measure` takes the permeabilities, the edges, the middle cell and the number of cells."""

    def total(cells: Any, edges: Any) -> Any:
        return measure(cells, edges, side // 2 * (side + 1), side * side).sum()

    function = jax.value_and_grad(total) if differentiate else total
    # The permeabilities grow with each call. 0.99 keeps them below 1, so no cost is negative.
    return with_new_weights(function, 0.99 * uniform(side * side), graph.grid_edges((side,) * 2, 4))


def resistance(cells: Any, edges: Any, middle: int, nodes: int) -> Any:
    return graph.resistance_distances(cells[edges].mean(1), edges, middle, nodes, mirrored=True)


def to_middle(cells: Any, edges: Any, middle: int, nodes: int) -> Any:
    affinities = cells[edges[:, 1]]
    return graph.expected_costs(-jnp.log(affinities), affinities, edges, middle, nodes, theta=0.5)


def from_middle(cells: Any, edges: Any, middle: int, nodes: int, selected: bool = True) -> Any:
    """Costs to every cell. If `selected` is false, it takes them from the matrix of all pairs."""
    affinities = cells[edges[:, 1]]
    walks = -jnp.log(affinities), affinities, edges, np.arange(nodes), nodes
    if selected:
        return graph.expected_costs(*walks, theta=0.5, sources=middle)
    return graph.expected_costs(*walks, theta=0.5)[:, middle]


def resistances(side: int) -> Contest:
    def check(answer: Any) -> None:
        cells, (total, gradient) = answer
        check_euler(cells, gradient, -total)  # a resistance is homogeneous of degree −1

    peer = on_raster(side, resistance, differentiate=False)
    return Contest(on_raster(side, resistance), check, {"the value": peer})


def check_finite(answer: Any) -> None:
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(answer))


def one_goal(side: int) -> Contest:
    return Contest(on_raster(side, to_middle), check_finite)


def all_goals(side: int = 41) -> Contest:
    def check(answer: Any) -> None:
        _, (total, gradient) = on_raster(side, partial(from_middle, selected=False))()
        np.testing.assert_allclose(answer[1][0], total, rtol=1e-2)
        np.testing.assert_allclose(answer[1][1], gradient, atol=1e-2 * abs(gradient).max())

    return Contest(on_raster(side, from_middle), check, {"one goal": on_raster(side, to_middle)})


CASES = [
    Case("resistance from one cell, 1000×1000", partial(resistances, 1000), 1 / 3, memory=True),
    Case(
        "the same, its value alone",
        lambda: Contest(on_raster(1000, resistance, differentiate=False), check_finite),
        memory=True,
    ),
    *(
        Case(f"expected costs to one goal, {side}×{side}", partial(one_goal, side))
        for side in (500, 700, 1000)
    ),
    Case("expected costs from one cell to all, 41×41", all_goals, 1 / 5),
]
