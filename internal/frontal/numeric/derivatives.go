package numeric

import (
	"context"
	"math"

	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// These are derivatives of a real symmetric matrix's factors and inverse, with respect to its values. Only
// the symmetric part of a change counts. C = L √D is the Cholesky factor, and a dot marks a change.

// tangent returns factors whose panels have G = L̇ + L Ḋ D⁻¹ / 2, for which Ċ = G √D.
func (f *Factors[T]) tangent(ctx context.Context, mem *scratch.Arena, change []T) (*Factors[T], error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	slots, err := addToSlots(ctx, &temporary, f.Analysis, change)
	if err != nil {
		return nil, err
	}
	foldUpper(f.Analysis, slots, 0, len(f.Lower.Rows))
	tangent := NewFactors[T](mem, f.Analysis)
	tangent.primal = f
	return tangent, tangent.eliminateAll(ctx, slots)
}

// InverseTangent sets z to the derivative of [Factors.SelectedInverse] along a change of the values.
// The two slices may be the same.
func (f *Factors[T]) InverseTangent(ctx context.Context, z, change []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	tangent, err := f.tangent(ctx, &mem, change)
	if err != nil {
		return err
	}
	// The lower triangle of Z L is D⁻¹, so that of Ż L is −D⁻¹ Ḋ D⁻¹ − Z L̇, which is −diag(G) D⁻¹ − Z G.
	return f.invert(ctx, z, nil, func(w *workspace[T], number int32, s, inverse Matrix[T], lo, hi int) error {
		l, _ := f.panelsOf(number)
		g, _ := tangent.panelsOf(number)
		if lo == 0 {
			tangent.prefetch(number-lookAhead, false)
		}
		b := w.unpack(&w.panel, g, lo, hi)
		for j := lo; j < hi; j++ {
			*s.At(j-lo, j-lo) = -*b.At(j, j-lo) * l.column(j)[j]
			clear(b.Column(j-lo, lo, j))
		}
		rest := l.rows - lo
		return w.apply(&update[T]{c: s, a: inverse.from(lo, lo), b: b.data[lo:], down: b.stride, across: 1, m: rest, n: hi - lo, k: rest})
	})
}

// CholeskyTangent sets y to Ċᵀ x, along a change of the values. x and y have k numbers for each position.
func (f *Factors[T]) CholeskyTangent(ctx context.Context, y, x []T, k int, change []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	tangent, err := f.tangent(ctx, &mem, change)
	for stage := 0; err == nil && stage < len(f.Stages); stage++ {
		err = eachTask(ctx, f.Stages[stage], 1, func(w *workspace[T], task int32) error {
			for _, number := range f.Tasks[task].Fronts {
				l, _ := f.panelsOf(number)
				g, _ := tangent.panelsOf(number)
				rows, _ := f.positionsOf(number)
				// Column i is x at row i of the front. The last two are zeros, and the result.
				gathered := w.matrix(&w.panel, k, l.rows+2)
				clear(gathered.data)
				for i, position := range rows {
					copy(gathered.Column(i, 0, k), x[int(position)*k:])
				}
				zeros, result := gathered.Column(l.rows, 0, k), gathered.Column(l.rows+1, 0, k)
				for j, position := range rows[:f.records[number].pivots] {
					subtractColumns(result, zeros, gathered.from(0, j), g.column(j)[j:], 1, l.rows-j)
					root := math.Sqrt(1 / frontal.Real(l.column(j)[j]))
					for i, sum := range result {
						y[int(position)*k+i] = frontal.Scaled(sum, -root)
					}
				}
			}
			return ctx.Err()
		})
	}
	return err
}

// CholeskyCotangent sets z to the gradient, with respect to the values, of the sum of the elementwise product
// of y and Cᵀ x. It is the transpose of [Factors.CholeskyTangent].
func (f *Factors[T]) CholeskyCotangent(ctx context.Context, z, y, x []T, k int) error {
	// The gradient Z is symmetric and Ȧ = Ċ Cᵀ + C Ċᵀ, so the lower triangle of 2 Z C is that of x yᵀ.
	return f.invert(ctx, z, func(w *workspace[T], number int32, s, _ Matrix[T], lo, hi int) error {
		l, _ := f.panelsOf(number)
		rows, _ := f.positionsOf(number)
		rows = rows[lo:]
		a, b := w.matrix(&w.panel, len(rows), k), w.matrix(&w.mirror, hi-lo, k)
		clear(a.data)
		for i, position := range rows {
			for column, value := range x[int(position)*k:][:k] {
				*a.At(i, column) = value
			}
		}
		for j, position := range rows[:hi-lo] {
			weight := -0.5 * math.Sqrt(frontal.Real(l.column(lo + j)[lo+j]))
			for column, value := range y[int(position)*k:][:k] {
				*b.At(j, column) = frontal.Scaled(value, weight)
			}
		}
		return w.apply(&update[T]{c: s, a: a, b: b.data, down: 1, across: b.stride, m: len(rows), n: hi - lo, k: k})
	})
}
