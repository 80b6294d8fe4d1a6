"""Sparse matrices for the benchmarks of solves: finite elements, and families of any size."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp


def _element_stiffness(dimensions: int, poisson: float = 0.3) -> Any:
    """The stiffness of a unit square or cube with a node at each corner, by Gauss quadrature.
    `poisson` is Poisson's ratio."""
    corners = np.array(list(itertools.product((-1, 1), repeat=dimensions)))
    lame, shear = poisson / (1 + poisson) / (1 - 2 * poisson), 0.5 / (1 + poisson)
    factors = (1 + corners[:, None] * corners / np.sqrt(3)) / 2  # [point, node, axis]
    gradients = corners * factors.prod(-1, keepdims=True) / factors
    products = np.einsum("pai,pbj->aibj", gradients, gradients) / len(corners)
    traces = np.einsum("akbk,ij->aibj", products, np.eye(dimensions))
    stiffness = lame * products + shear * (products.transpose(0, 3, 2, 1) + traces)
    return stiffness.reshape(corners.size, corners.size)


def elasticity(*cells: int) -> Any:
    """The stiffness matrix of a block that is clamped at one end. Each cell has its own modulus."""
    d, nodes = len(cells), np.arange(np.prod(np.add(cells, 1))).reshape(np.add(cells, 1))
    corners = np.lib.stride_tricks.sliding_window_view(nodes, (2,) * d).reshape(-1, 2**d)
    unknowns = (d * corners[..., None] + np.arange(d)).reshape(len(corners), -1).astype(np.int32)
    moduli = np.random.default_rng(0).uniform(0.5, 2, (len(corners), 1, 1))
    element = _element_stiffness(d)
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None])
    data = moduli * (element + element.T) / 2
    a = sp.coo_array((data.ravel(), (rows.ravel(), columns.ravel()))).tocsr()
    a = a[d * nodes[0].size :, d * nodes[0].size :]
    a.data = (a.data + a.T.tocsr().data) / 2
    return a


def poisson(*sides: int) -> Any:
    """The finite-difference Laplacian of a grid, with Dirichlet boundaries."""
    total: Any = sp.csr_array((1, 1))
    for n in sides:
        total = sp.kronsum(
            total, 2 * sp.eye_array(n) - sp.eye_array(n, k=1) - sp.eye_array(n, k=-1)
        )
    return sp.csr_array(total)


def _grid(n: int, dimensions: int) -> Any:
    return poisson(*[round(n ** (1 / dimensions))] * dimensions)


def _band(n: int, half_width: int) -> Any:
    offsets = np.arange(-half_width, half_width + 1)
    values: Any = np.random.default_rng(0).normal(size=(len(offsets), n))
    return sp.dia_array((values, offsets), shape=(n, n)) + 4 * half_width * sp.eye_array(n)


def _bordered(a: Any, rows: Any, columns: Any) -> Any:
    return sp.block_array([[a, sp.coo_array(columns)], [sp.coo_array(rows), None]])


def arrow(n: int) -> Any:
    """A diagonal of small random entries, bordered by two full rows and columns."""
    rng = np.random.default_rng(0)
    diagonal = sp.diags_array(1e-3 * rng.normal(size=n - 2))
    return _bordered(diagonal, rng.normal(size=(2, n - 2)), rng.normal(size=(n - 2, 2)))


def birth_and_death(n: int, births: float = 0.9) -> Any:
    """The balance equations of a queue, with the first replaced by Σp = 1."""
    rates = births * sp.eye_array(n, k=-1) + sp.eye_array(n, k=1)
    balance = sp.csr_array(rates - sp.diags_array(rates.sum(0)))
    return sp.vstack([sp.csr_array(np.ones((1, n))), balance[1:]])


def zero_mean(n: int) -> Any:
    """A grid's Neumann Laplacian, with a Lagrange multiplier that makes the solution's mean 0."""
    a = _grid(n, 2)
    ones = np.ones((1, a.shape[0]))
    return _bordered(a - sp.diags_array(a.sum(0)), ones, ones.T)


def many_means(n: int, length: int = 256) -> Any:
    """A path's Neumann Laplacian, with a Lagrange multiplier for the mean of each stretch."""
    a, nodes = _grid(n, 1), np.arange(n)
    means = sp.coo_array((np.ones(n), (nodes // length, nodes)))
    return _bordered(a - sp.diags_array(a.sum(0)), means, means.T)


def saddle_point(n: int) -> Any:
    """Stokes flow on a staggered grid, with one pressure fixed."""
    m = round((n / 3) ** 0.5)
    step, same = sp.eye_array(m, m - 1) - sp.eye_array(m, m - 1, k=-1), sp.eye_array(m)
    divergence = sp.hstack([sp.kron(same, step), sp.kron(step, same)]).tocsr()[1:]
    divergence.eliminate_zeros()
    viscosity = sp.block_diag([poisson(m - 1, m), poisson(m, m - 1)])
    return _bordered(viscosity, divergence, divergence.T)


def _network(n: int, links: int, power: float) -> Any:
    """A shifted Laplacian. Each node joins `links` earlier ones; a high `power` makes hubs."""
    later = np.arange(1, n).repeat(links)
    earlier = (later * np.random.default_rng(0).random(len(later)) ** power).astype(int)
    a = sp.coo_array((np.ones(len(later)), (earlier, later)), shape=(n, n))
    return sp.diags_array((a + a.T).sum(0) + 0.01) - a - a.T


def _directed(n: int) -> Any:
    """Each node leads to the next, and to one more that is near it."""
    nodes = np.arange(n)
    heads = np.r_[nodes + 1, nodes + np.random.default_rng(0).integers(-40, 40, n)] % n
    return 2.1 * sp.eye_array(n) - sp.coo_array((np.ones(2 * n), (np.tile(nodes, 2), heads)))


# Each function takes n, and returns a matrix whose order is about n.
FAMILIES: dict[str, Callable[[int], Any]] = {
    "tridiagonal": lambda n: _band(n, 1),
    "band of 17": lambda n: _band(n, 8),
    "band of 61": lambda n: _band(n, 30),
    "arrow": arrow,
    "birth and death": birth_and_death,
    "growing queue": lambda n: birth_and_death(n, births=1.1),
    "zero mean": zero_mean,
    "many means": many_means,
    "saddle point": saddle_point,
    "tree": lambda n: _network(n, 1, 1),
    "hubs": lambda n: _network(n, 2, 6),
    "directed cycles": _directed,
    "2-D grid": lambda n: _grid(n, 2),
    "3-D grid": lambda n: _grid(n, 3),
}
