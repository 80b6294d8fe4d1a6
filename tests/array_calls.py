"""A good call of each public function, in which each array can be swapped for another kind.

The functions of `stats` share their code for arguments, so two of them stand for all.
"""

import numpy as np
import scipy.sparse

from gophax import linalg, sparse


def reals(values):
    return np.array(values, np.float32)


def integers(values):
    return np.array(values, np.int32)


# Small whole numbers, which every dtype holds.
A, B, V = reals([[4, 1], [1, 3]]), reals([[1, 2], [3, 4]]), reals([2, 3])
S = scipy.sparse.csr_array(reals([[0, 2], [3, 4]]))
KEY = np.array([1, 2], np.uint32)
GRAPH = {
    "weights": reals([1, 1, 3]),
    "edges": integers([[0, 1], [1, 2], [0, 2]]),
    "sources": integers([0, 1]),
}
TARGETS = {"targets": integers([2, 1])}
RASTER = {
    "cost": B,
    "sources": integers([[0, 1], [1, 0], [1, 1]]),
    "targets": integers([[0, 0], [1, 1], [0, 1]]),
}

# The arrays of a good call of each function.
CALLS = {
    **{
        f"linalg.{name}": {"a": A}
        for name in [
            "cholesky",
            "det",
            "eigh",
            "eigvalsh",
            "expm",
            "inv",
            "lu_factor",
            "pinv",
            "polar",
            "qr",
            "singular_map",
            "slogdet",
            "spectral_map",
            "svd",
        ]
    },
    **{f"linalg.{name}": {"a": A, "b": B} for name in ("solve", "solve_ex", "solve_triangular")},
    "linalg.matmul": {"a": A, "b": B},
    "linalg.cho_solve": {"a": A, "b": V},
    "linalg.lu_solve": {"a": A, "pivots": integers([1, 1]), "b": V},
    "linalg.lstsq": {"a": A, "b": V, "rcond": reals(0)},
    **{f"random.{name}": {"key": KEY, "a": V} for name in ("gamma", "loggamma")},
    **{f"random.{name}": {"key": KEY, "df": V} for name in ("chisquare", "t")},
    "random.beta": {"key": KEY, "a": V, "b": V},
    **{f"random.{name}": {"key": KEY, "alpha": B} for name in ("dirichlet", "logdirichlet")},
    **{f"special.{name}": {"a": V, "x": B} for name in ("gamma_grad", "gammainc", "gammaincc")},
    "stats.poisson.logpmf": {"k": B, "mu": V, "loc": reals([0, 1])},
    "stats.dirichlet.entropy": {"alpha": B},
    "special.gammaincinv": {"a": V, "p": reals([0, 1])},
    "special.gammainccinv": {"a": V, "q": reals([0, 1])},
    **{f"special.{name}": {"a": V, "b": B, "x": reals([0, 1])} for name in ("betainc", "betaincc")},
    "special.betaincinv": {"a": V, "b": B, "p": reals([0, 1])},
    "graph.distances": {**GRAPH, **TARGETS, "limit": reals(8)},
    "graph.soft_distances": {**GRAPH, **TARGETS, "temperature": reals(1)},
    "graph.predecessors": GRAPH,
    "graph.expected_costs": {
        "costs": GRAPH["weights"],
        "affinities": reals([1, 2, 3]),
        "edges": GRAPH["edges"],
        "goals": integers([2, 1]),
        "theta": reals(1),
        "sources": GRAPH["sources"],
    },
    **{
        f"graph.{name}": {
            "conductance": GRAPH["weights"],
            "edges": GRAPH["edges"],
            "sources": GRAPH["sources"],
            **TARGETS,
        }
        for name in ("resistance_distances", "currents")
    },
    "graph.assign": {**GRAPH, **TARGETS, "demand": B},
    **{f"graph.{name}": {**GRAPH, **TARGETS} for name in ("routes", "nearest_source")},
    "graph.grid_distances": {**RASTER, "limit": reals(8), "spacing": V},
    **{f"graph.{name}": RASTER for name in ("grid_routes", "grid_nearest_source")},
    **{f"graph.{name}": {} for name in ("grid_edges", "grid_steps")},
    "graph.edge_list": {"adjacency": S},
    **{
        f"sparse.{name}": {"a": S}
        for name in ["reduce_max", "reduce_sum", "softmax", "sum_duplicates", "to_bcsr", "todense"]
    },
    **{f"sparse.{name}": {"a": S, "b": B} for name in ("add", "multiply", "matmul")},
    **{f"sparse.{name} reversed": {"a": B, "b": S} for name in ("add", "multiply", "matmul")},
    **{f"sparse.{name}": {"a": S, "indices": integers([1, 0])} for name in ("take", "take_dense")},
    "sparse.sampled_matmul": {"x": A, "y": B, "pattern": S},
    "sparse.matmul masked": {"a": A, "b": B, "mask": S},
    "sparse.submatrix": {"a": S, "rows": integers([1, 0]), "columns": integers([1, 1])},
    "sparse.lookup": {"a": S, "coordinates": integers([[1, 0], [0, 1]])},
    **{f"sparse.{name}": {"a": S} for name in ("diagonal", "reshape", "transpose")},
    "sparse.concatenate": {"a": S, "b": S},
    "sparse.solve": {"a": S, "b": V},
    **{f"sparse.{name}": {"a": S} for name in ("slogdet", "factor")},
    "sparse.from_scipy": {"m": S},
}
# The arguments that are not arrays, and a value for those that need one.
OPTIONS = {"num_nodes": 3, "axis": 0, "f": abs, "unreachable": "drop"} | dict.fromkeys(
    [
        "UPLO",
        "assume_a",
        "axes",
        "check_finite",
        "compute_uv",
        "cut_corners",
        "debug",
        "directed",
        "dtype",
        "eps",
        "full_matrices",
        "hermitian",
        "limit",
        "lower",
        "mask",
        "max_iterations",
        "max_length",
        "max_squarings",
        "method",
        "mirrored",
        "mode",
        "nearest",
        "neighbors",
        "no_through",
        "nse",
        "numpy_resid",
        "offset",
        "out_sharding",
        "overwrite_a",
        "overwrite_b",
        "paired",
        "per_step",
        "rcond",
        "rtol",
        "shape",
        "side",
        "spacing",
        "subset_by_index",
        "symmetrize_input",
        "ties",
        "trans",
        "unit_diagonal",
        "upper",
        "upper_triangular",
    ]
)
PAIRS = {
    "sparse.factor": lambda a: sparse.factor(a).solve(V),
    "sparse.concatenate": lambda a, b: sparse.concatenate([a, b]),
    "sparse.reshape": lambda a: sparse.reshape(a, (1, -1)),
    "linalg.cho_solve": lambda a, b: linalg.cho_solve((a, True), b),
    "linalg.lu_solve": lambda a, pivots, b: linalg.lu_solve((a, pivots), b),
}
