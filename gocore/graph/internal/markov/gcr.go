package markov

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// gcr solves with a chain's I − P by the restarted generalised conjugate residual method (Eisenstat, Elman
// and Schultz, 1983), preconditioned by symmetric Gauss–Seidel. That takes one step on an acyclic graph,
// and few at a low temperature or on a well-connected graph.
type gcr struct {
	// pivot is the diagonal of I − P. With each row divided by its pivot, I − P becomes I − L − U.
	pivot               []float64
	store, lower, upper []entry // lower is L and upper is U; both are slices of store

	b, x, residual, work []float64
	directions           []direction
}

// A solve first restarts every shortRestart steps. If it is slow even with longRestart steps, nodes are eliminated.
const shortRestart, longRestart = 6, 24

type entry struct {
	row, col int32
	value    float64
}

// A direction is a vector, and its image under the matrix.
type direction struct{ z, image []float64 }

// load takes the current probabilities of a chain of n nodes.
func (s *gcr) load(mem *scratch.Arena, n int, transitions []Transition, prob []float64, transposed bool) error {
	if s.pivot == nil {
		for _, v := range []*[]float64{&s.pivot, &s.b, &s.x, &s.residual, &s.work} {
			*v = scratch.Make[float64](mem, n)
		}
		s.store = scratch.Make[entry](mem, len(transitions))
	}
	for v := range s.pivot {
		s.pivot[v] = 1
	}
	forward, hasLoop := 0, false
	for i, t := range transitions {
		if forward += vec.OneIf(t.Tail < t.Head); t.Tail == t.Head {
			hasLoop = true
			if s.pivot[t.Head] -= prob[i]; !(s.pivot[t.Head] > minPivot) {
				return ErrSingular
			}
		}
	}
	// The two triangles fill the store from 0 and from forward. Arithmetic picks between them, to avoid a branch.
	store, lower, upper := s.store, 0, forward
	for i, t := range transitions {
		if row, col, isUpper := t.Head, t.Tail, vec.OneIf(t.Tail > t.Head); col != 0 && col != row {
			// Transposed, the entries are in order of column, which suits Gauss–Seidel just as well.
			if transposed {
				row, col = col, row
			}
			store[lower+isUpper*(upper-lower)] = entry{row, col, prob[i]}
			lower, upper = lower+1-isUpper, upper+isUpper
		}
	}
	parts := [2][]entry{store[:lower], store[forward:upper]}
	if hasLoop { // otherwise every pivot is 1
		for _, part := range parts {
			for i, e := range part {
				part[i].value /= s.pivot[e.row]
			}
		}
	}
	s.lower, s.upper = parts[vec.OneIf(transposed)], parts[vec.OneIf(!transposed)]
	return nil
}

// addProduct adds to out the product of a sparse matrix with x. If out is x and the matrix is L, that
// solves with I − L.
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

// solve overwrites b with the solution, to a relative residual of tolerance. Whenever the steps
// between two restarts gain little, it doubles their number. If that would pass maxSteps, it returns
// ErrSlow and leaves b unchanged.
func (s *gcr) solve(ctx context.Context, mem *scratch.Arena, b []float64, tolerance float64, maxSteps int) error {
	steps := shortRestart
	clear(s.x)
	copy(s.residual, floats.DivTo(s.b, b, s.pivot))
	size := norm(s.b)
	// Rounding leaves a residual in proportion to the solution.
	enough := func() float64 { return tolerance*size + 0x1p-50*norm(s.x) }
	for left, before := size, math.Inf(1); !(left <= 2*enough()); before, left = left, norm(s.residual) {
		// The longest restarts are the last resort, so a smaller gain is accepted from them.
		if gain := before / left; !(gain > 5 || steps > longRestart && gain > 1.5) {
			if steps *= 2; steps > maxSteps {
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
	// A solution so much larger than b shows that the matrix is singular to working precision.
	if norm(s.x)*minPivot > size {
		return ErrSingular
	}
	copy(b, s.x)
	return nil
}

// improve takes steps that add to x, until the residual is small enough.
func (s *gcr) improve(ctx context.Context, mem *scratch.Arena, steps int, enough float64) error {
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
func (s *gcr) precondition(d direction) {
	copy(d.image, s.residual)
	addProduct(d.image, s.lower, d.image)
	copy(d.z, d.image)
	solveUpper(d.z, s.upper)
	addProduct(d.image, s.lower, floats.ScaleTo(s.work, -1, d.z))
}

func norm(x []float64) float64 { return math.Sqrt(floats.Dot(x, x)) }
