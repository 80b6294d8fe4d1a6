package markov

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/scratch"
)

// sweeps solves with a chain's I − P by the generalised conjugate residual method,
// restarted, with a Gauss–Seidel sweep each way as its preconditioner. That takes one
// step on an acyclic graph, and few at a low temperature or on a well-knit graph.
type sweeps struct {
	// With its rows divided by pivot, the matrix, or else its transpose, is I − L − U.
	pivot               []float64
	store, lower, upper []entry

	b, x, residual, work []float64
	directions           []direction
}

// The lengths of runs between restarts: at first, and at most before the chain is reduced.
const shortRun, middleRun = 6, 24

type entry struct {
	row, col int32
	value    float64
}

// A direction is a vector, and its image under the matrix.
type direction struct{ z, image []float64 }

// load takes up the present chances of a chain of n nodes.
func (s *sweeps) load(mem *scratch.Arena, n int, links []Transition, chance []float64, transposed bool) error {
	if s.pivot == nil {
		for _, v := range []*[]float64{&s.pivot, &s.b, &s.x, &s.residual, &s.work} {
			*v = scratch.Make[float64](mem, n)
		}
		s.store = scratch.Make[entry](mem, len(links))
	}
	for v := range s.pivot {
		s.pivot[v] = 1
	}
	forward := 0
	for i, l := range links {
		if forward += oneIf(l.Tail < l.Head); l.Tail == l.Head {
			if s.pivot[l.Head] -= chance[i]; !(s.pivot[l.Head] > leastPivot) {
				return ErrSingular
			}
		}
	}
	parts := [2][]entry{s.store[:0], s.store[forward:forward]}
	for i, l := range links {
		if row, col, part := l.Head, l.Tail, &parts[oneIf(l.Tail > l.Head)]; col != 0 && col != row {
			// Transposed, the entries are in order of column, which serves the sweeps as well.
			if transposed {
				row, col = col, row
			}
			*part = append(*part, entry{row, col, chance[i] / s.pivot[row]})
		}
	}
	s.lower, s.upper = parts[oneIf(transposed)], parts[oneIf(!transposed)]
	return nil
}

// addProduct adds to out the entries' product with x. If the two are one slice and
// the entries are L, that solves with I − L.
func addProduct(out []float64, entries []entry, x []float64) {
	for i := range entries {
		e := &entries[i]
		out[e.row] += e.value * x[e.col]
	}
}

// solveUpper overwrites x with (I − U)⁻¹ x.
func solveUpper(x []float64, upper []entry) {
	for i := len(upper) - 1; i >= 0; i-- {
		e := &upper[i]
		x[e.row] += e.value * x[e.col]
	}
}

// solve overwrites b with the solution, to a relative residual of tolerance. Whenever a
// run of steps gains little it doubles their number. If that would pass longest, it
// returns ErrSlow and leaves b.
func (s *sweeps) solve(ctx context.Context, mem *scratch.Arena, b []float64, tolerance float64, longest int) error {
	steps := shortRun
	clear(s.x)
	copy(s.residual, floats.DivTo(s.b, b, s.pivot))
	size := norm(s.b)
	// Rounding leaves a residual in proportion to the solution.
	enough := func() float64 { return tolerance*size + 0x1p-50*norm(s.x) }
	for left, before := size, math.Inf(1); !(left <= 2*enough()); before, left = left, norm(s.residual) {
		// For the longest runs there is no other method, and so more patience.
		if gain := before / left; !(gain > 5 || steps > middleRun && gain > 1.5) {
			if steps *= 2; steps > longest {
				return ErrSlow
			}
		}
		if err := s.improve(ctx, mem, steps, enough()); err != nil {
			return err
		}
		floats.SubTo(s.residual, s.b, s.x)
		addProduct(s.residual, s.lower, s.x)
		addProduct(s.residual, s.upper, s.x)
	}
	if norm(s.x)*leastPivot > size {
		return ErrSingular
	}
	copy(b, s.x)
	return nil
}

// improve takes steps that add to x, until the residual is small enough.
func (s *sweeps) improve(ctx context.Context, mem *scratch.Arena, steps int, enough float64) error {
	for k := 0; k < steps && norm(s.residual) > enough && ctx.Err() == nil; k++ {
		if k == len(s.directions) {
			s.directions = append(s.directions, direction{scratch.Make[float64](mem, len(s.x)), scratch.Make[float64](mem, len(s.x))})
		}
		d := s.directions[k]
		s.precondition(d)
		for _, old := range s.directions[:k] {
			overlap := floats.Dot(d.image, old.image)
			floats.AddScaled(d.image, -overlap, old.image)
			floats.AddScaled(d.z, -overlap, old.z)
		}
		size := norm(d.image)
		if !(size > 0 && size < math.Inf(1)) {
			break
		}
		floats.Scale(1/size, d.image)
		floats.Scale(1/size, d.z)
		length := floats.Dot(d.image, s.residual)
		floats.AddScaled(s.x, length, d.z)
		floats.AddScaled(s.residual, -length, d.image)
	}
	return ctx.Err()
}

// precondition sets d.z to (I − U)⁻¹ (I − L)⁻¹ times the residual, and finds its image.
func (s *sweeps) precondition(d direction) {
	copy(d.image, s.residual)
	addProduct(d.image, s.lower, d.image)
	copy(d.z, d.image)
	solveUpper(d.z, s.upper)
	addProduct(d.image, s.lower, floats.ScaleTo(s.work, -1, d.z))
}

func norm(x []float64) float64 { return math.Sqrt(floats.Dot(x, x)) }

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
