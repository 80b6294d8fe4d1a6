"""The entries of the op table. Their signatures are in capi/internal/ops/sparse*.go.

An op takes a sparse array as three operands: its data, indices and indptr. The names of these ops
need explaining:

- `contract` multiplies a sparse array by a dense one, and `sample` gives the product of two dense
  arrays at the entries of a pattern.
- `scatter` sums a sparse array into a dense one. Its transpose, `gather`, reads a dense array at
  the entries of a pattern. `scale` multiplies a sparse array's data by what `gather` reads.
- `extract` reads a sparse array at the entries of another pattern.
- `take_values` reads a matrix at the entries of the rows that were taken from it, or is the
  transpose of that map.
- `transpose_with_places` also says where in the result each entry went.
- `matmul_partial` is the gradient of Σ A[i, k] B[k, j] C[i, j] in one of three sparse arrays.
- `coordinates` lists the coordinates of a pattern's entries. `locate` wraps negative coordinates,
  and refuses any that are out of range. `positions` applies the mode of a `take` to its indices.
- `solve_apply` is A X, and `solve_outer` is Y Xᵀ at the entries of A. `draw` is `factor(a).sample`.
"""

from gophax._core.op import Op


def _declare(name: str, label: str) -> Op:
    return Op(f"sparse_{name}", label=f"sparse.{label}", rules="gophax.sparse._rules")


add = _declare("add", "add")
contract = _declare("contract", "matmul")
coordinates = _declare("coordinates", "coordinates")
extract = _declare("extract", "sum_duplicates")
gather = _declare("gather", "multiply")
locate = _declare("locate", "lookup")
matmul = _declare("matmul", "matmul")
matmul_partial = _declare("matmul_partial", "matmul")
maximum = _declare("max", "reduce_max")
multiply = _declare("multiply", "multiply")
positions = _declare("positions", "take")
reshape = _declare("reshape", "reshape")
sample = _declare("sample", "sampled_matmul")
scale = _declare("scale", "multiply")
scatter = _declare("scatter", "todense")
softmax = _declare("softmax", "softmax")
submatrix = _declare("submatrix", "submatrix")
sum_duplicates = _declare("sum_duplicates", "sum_duplicates")
take = _declare("take", "take")
take_dense = _declare("take_dense", "take_dense")
take_dense_transpose = _declare("take_dense_transpose", "take_dense")
take_values = _declare("take_values", "take")
transpose = _declare("transpose", "transpose")
transpose_with_places = _declare("transpose_with_places", "transpose")

WITH_SPARSE_RESULT = [add, matmul, multiply, submatrix, sum_duplicates, take]
WITH_SPARSE_RESULT += transpose, transpose_with_places

_SOLVE_RULES = "gophax.sparse._solve_rules"
solve = Op("sparse_solve", "sparse.solve", _SOLVE_RULES)
solve_apply = Op("sparse_solve_apply", "sparse.solve", _SOLVE_RULES)
solve_outer = Op("sparse_solve_outer", "sparse.solve", _SOLVE_RULES)
slogdet = Op("sparse_slogdet", "sparse.slogdet", _SOLVE_RULES)
slogdet_gradient = Op("sparse_slogdet_gradient", "sparse.slogdet", _SOLVE_RULES)
draw = Op("sparse_draw", "sparse.factor(a).sample", _SOLVE_RULES)
draw_jvp = Op("sparse_draw_jvp", "sparse.factor(a).sample", _SOLVE_RULES)
draw_vjp = Op("sparse_draw_vjp", "sparse.factor(a).sample", _SOLVE_RULES)
_INVERSE_DIAGONAL = "sparse.factor(a).inverse_diagonal"
inverse_diagonal = Op("sparse_inverse_diagonal", _INVERSE_DIAGONAL, _SOLVE_RULES)
inverse_diagonal_jvp = Op("sparse_inverse_diagonal_jvp", _INVERSE_DIAGONAL, _SOLVE_RULES)
inverse_diagonal_vjp = Op("sparse_inverse_diagonal_vjp", _INVERSE_DIAGONAL, _SOLVE_RULES)
