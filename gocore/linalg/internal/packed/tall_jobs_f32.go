//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// These kernels take matrices with a side longer than MaxHeight. Each matrix is folded: its long side is
// spread over the lanes, as folded32 describes. Unlike a packed kernel's, their loop bodies take a range
// of the batch that may start anywhere.

// eachGroup returns a loop body that calls do with up to size elements at a time.
func eachGroup(size int, do func(first, count int)) parallel.Body {
	return func(lo, hi int) error {
		for first := lo; first < hi; first += size {
			do(first, min(size, hi-first))
		}
		vec.Leave()
		return nil
	}
}

// TallQRBody32 does a QR job.
func TallQRBody32(job *QR, mem *scratch.Arena) parallel.Body {
	if job.A.Rows < job.A.Cols {
		return wideQRBody32(job, mem)
	}
	t := newTall32(mem, &job.A)
	q := newFolded32(mem, t.m, min(job.Q.Cols, MaxPacked), job.A.Parts)
	return eachGroup(1, func(i, _ int) {
		t.load(&job.A, i)
		t.factor()
		t.r.rescale(splat32(1).Div(t.scale))
		t.r.store(entriesOf32(&job.R, i, false), t.n, t.n)
		if job.Q.Wanted() {
			t.storeQ(entriesOf32(&job.Q, i, false), job.Q.Cols, nil, &q)
		}
		vec.Leave()
		// Any rows of R below the square are zero. If A is not finite, the scale is NaN and so are they.
		below, zero := batch.Reals[float32](&job.R, i, 1)[t.n*t.n*job.A.Parts:], 0*numbers32(&t.scale)[0]
		for k := range below {
			below[k] = zero
		}
	})
}

// wideQRBody32 does a QR job on wide matrices. It copies the leading square block into every lane, and
// factors it. Each lane then applies those reflectors to its own share of the columns.
func wideQRBody32(job *QR, mem *scratch.Arena) parallel.Body {
	t, m, parts := newTall32(mem, &job.A), job.A.Rows, job.A.Parts
	square, q, steps := newPack32(mem, m, m, parts), packFor32(mem, &job.Q), reflections(m, m, parts)
	return eachGroup(1, func(i, _ int) {
		t.load(&job.A, i)
		for part := range parts {
			square.part(part).t().unfold(t.v.part(part), m, m)
		}
		square.factorQR(t.taus, m, m, parts)
		const span = 16 // vectors of columns, which stay in the cache
		for first := 0; first < t.v.rows; first += span {
			t.v.t().from(0, first).applyAdjoint(square.whole(), t.taus, m, min(span, t.v.rows-first), steps, parts)
		}
		if job.Q.Wanted() {
			q.identity()
			q.accumulate(square.whole(), t.taus, m, m, steps, parts, true)
			q.rescale(t.valid())
			q.scatter(0, m, batch.Reals[float32](&job.Q, i, 1))
		}
		for part := range parts {
			square.part(part).clearLower(m, m)
			t.v.part(part).fold(square.part(part).t(), m, m)
		}
		t.v.rescale(splat32(1).Div(t.scale))
		t.v.store(entriesOf32(&job.R, i, true), t.m, m)
	})
}

// A tallGroup32 reduces a few matrices to their R factors. The square job is the packed job on those.
type tallGroup32 struct {
	talls   [MaxLanes]tall32
	size    int
	squares batch.Stack
}

// newTallGroup32 allocates a group for the matrices of a, in a batch of count. Unless wantQ is set, they
// share the storage for their reflectors.
func newTallGroup32(mem *scratch.Arena, a *batch.Stack, count int, wantQ bool) *tallGroup32 {
	g := &tallGroup32{size: min(lanes32(), TallGroupSize(a), count)}
	for lane := range g.size {
		if lane == 0 || wantQ && a.Count > 1 {
			g.talls[lane] = newTall32(mem, a)
		} else {
			g.talls[lane] = g.talls[0]
		}
	}
	n := g.talls[0].n
	if g.squares = g.newStack(mem, n, n, a.Parts); a.Count == 1 {
		g.squares.Count = 1
	}
	return g
}

// newStack returns a stack for the square job. It has at least two matrices, since a pack would
// broadcast a single one.
func (g *tallGroup32) newStack(mem *scratch.Arena, rows, cols, parts int) batch.Stack {
	count := max(g.size, 2)
	s := batch.Of(scratch.Zeros[float32](mem, count*rows*cols*parts), count, rows, cols)
	s.Parts = parts
	return s
}

// reduce factors matrix i of a as Q R, and stores R as the square matrix of the given lane. A wide
// matrix is factored as Rᵀ Qᵀ, and gives Rᵀ.
func (g *tallGroup32) reduce(a *batch.Stack, i, lane int) {
	t := &g.talls[lane]
	t.load(a, i)
	t.factor()
	t.r.store(entriesOf32(&g.squares, lane, a.Rows < a.Cols), t.n, t.n)
}

// copyMatrix32 sets to[i] = from[j] / scale, where to and from are stacks of matrices.
func copyMatrix32(to *batch.Stack, i int, from *batch.Stack, j int, scale float32) {
	result := batch.Reals[float32](to, i, 1)
	for k, x := range batch.Reals[float32](from, from.Index(j), 1) {
		result[k] = x / scale
	}
}

// TallSVDBody32 does an SVD job. If R = U Σ Vᴴ, then A = (Q U) Σ Vᴴ.
func TallSVDBody32(job *SVD, mem *scratch.Arena) parallel.Body {
	n, parts, wide, vectors := job.S.Cols, job.A.Parts, job.A.Rows < job.A.Cols, job.U.Wanted()
	g := newTallGroup32(mem, &job.A, job.A.Count, vectors)
	square := &SVD{A: g.squares, S: g.newStack(mem, 1, n, 1)}
	if vectors {
		square.U, square.Vt = g.newStack(mem, n, n, parts), g.newStack(mem, n, n, parts)
	}
	// top and rest are the square job's two factors. Then long = Q·top, and short is a copy of rest.
	long, short, top, rest, width := &job.U, &job.Vt, &square.U, &square.Vt, job.U.Cols
	if wide {
		long, short, top, rest, width = short, long, rest, top, job.Vt.Rows
	}
	decompose, work := SVDBody32(square, mem), newFolded32(mem, g.talls[0].m, min(width, MaxPacked), parts)
	return eachGroup(g.size, func(first, count int) {
		for lane := range count {
			g.reduce(&job.A, first+lane, lane)
		}
		_ = decompose(0, count) // a packed body never fails
		for lane := range count {
			t, i := &g.talls[lane], first+lane
			copyMatrix32(&job.S, i, &square.S, lane, numbers32(&t.scale)[0])
			if vectors {
				copyMatrix32(short, i, rest, lane, 1)
				factor := entriesOf32(top, lane, wide)
				t.storeQ(entriesOf32(long, i, wide), width, &factor, &work)
				vec.Leave()
			}
		}
	})
}

// TallLeastSquaresBody32 does a LeastSquares job of at most MaxPacked right-hand sides. If A = Q R, then
// x = R⁺ Qᴴ b, and the part of b orthogonal to Q adds to the residual. If A = Rᵀ Qᵀ, then x = Q̄ (Rᵀ)⁺ b.
func TallLeastSquaresBody32(job *LeastSquares, mem *scratch.Arena) parallel.Body {
	n, k, parts, wide := job.S.Cols, job.B.Cols, job.A.Parts, job.A.Rows < job.A.Cols
	g := newTallGroup32(mem, &job.A, len(job.Rank), wide)
	square := &LeastSquares{
		A: g.squares, B: g.newStack(mem, n, k, parts), RCond: g.newStack(mem, 1, 1, 1),
		X: g.newStack(mem, n, k, parts), Residuals: g.newStack(mem, 1, k, 1), S: g.newStack(mem, 1, n, 1),
		Rank: scratch.Make[int32](mem, lanes32()),
	}
	solve, work, factored := LeastSquaresBody32(square, mem), newFolded32(mem, g.talls[0].m, k, parts), false
	columns := scratch.Make[[MaxPacked]projection32](mem, g.size)
	return eachGroup(g.size, func(first, count int) {
		for lane := range count {
			t, i := &g.talls[lane], first+lane
			if factored {
				t.scale = g.talls[0].scale
			} else {
				g.reduce(&job.A, i, lane)
				factored = job.A.Count == 1
			}
			if !wide {
				work.load(entriesOf32(&job.B, job.B.Index(i), false), t.m, k)
				t.project(&work, entriesOf32(&square.B, lane, false), columns[lane][:k])
			}
			vec.Leave()
			if wide {
				copyMatrix32(&square.B, lane, &job.B, i, 1)
			}
			copyMatrix32(&square.RCond, lane, &job.RCond, i, 1)
		}
		_ = solve(0, count) // a packed body never fails
		for lane := range count {
			t, i := &g.talls[lane], first+lane
			scale := numbers32(&t.scale)[0]
			job.Rank[i] = square.Rank[lane]
			copyMatrix32(&job.S, i, &square.S, lane, scale)
			copyMatrix32(&job.Residuals, i, &square.Residuals, lane, 1)
			if wide {
				t.storeSolution(entriesOf32(&job.X, i, false), entriesOf32(&square.X, lane, false), &work)
				vec.Leave()
				continue
			}
			x, residuals := batch.Reals[float32](&job.X, i, 1), batch.Reals[float32](&job.Residuals, i, 1)
			copy(x, batch.Reals[float32](&square.X, lane, 1))
			for j, column := range columns[lane][:k] {
				residuals[j] = (residuals[j] + column.outside) / column.scale / column.scale
				for at := j * parts; at < len(x); at += k * parts {
					for part := range parts {
						x[at+part] *= scale / column.scale
					}
				}
			}
		}
	})
}

// foldedScale32 returns the scale for a folded matrix whose lanes have these magnitudes, or NaN if
// it is not finite.
func foldedScale32(magnitudes simd.Float32s) simd.Float32s {
	magnitude := sumLanes32(magnitudes)
	return nanWhere32(rangeScale32(magnitude, safeMax32, 1/scaleUp32), magnitude.NotEqual(magnitude))
}

// A projection32 describes one column of b: its scale, and the squared length of its part that is
// orthogonal to Q.
type projection32 struct{ scale, outside float32 }

// project scales the columns of b, and stores the first t.n rows of Qᴴ b.
func (t *tall32) project(b *folded32, to strided32, columns []projection32) {
	for j := range columns {
		column := b.from(0, j).partsAsColumns()
		scale := foldedScale32(column.magnitude(b.rows, b.parts))
		column.rescale(b.rows, b.parts, scale)
		storeNumber32(&columns[j].scale, scale)
	}
	for k := range t.n {
		t.reflect(b.whole(), b.cols, k, true)
	}
	b.store(to, t.n, b.cols)
	for block := range t.r.rows {
		beyond := ordinalsIn32(block).Greater(count32(t.n))
		for j := range b.cols * b.parts {
			p := b.part(j%b.parts).at(block, j/b.parts)
			*p = p.Masked(beyond)
		}
	}
	for j := range columns {
		storeNumber32(&columns[j].outside, *t.innerProducts(b.from(0, j), b.from(0, j), 1).first)
	}
}

// storeSolution stores Q̄ y, where y solves the scaled system.
func (t *tall32) storeSolution(x, y strided32, work *folded32) {
	work.clear()
	work.load(y, t.n, work.cols)
	work.columns.conjugate(true)
	t.multiply(work, work.cols, false)
	work.columns.conjugate(true)
	work.rescale(t.scale)
	work.store(x, t.m, work.cols)
}
