//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// stripBlocks is how many vectors of a right-hand side's columns are solved at once.
const stripBlocks = 4

// A blockedSolver32 holds the factors of one matrix, and a strip of columns of the right-hand side.
type blockedSolver32 struct {
	scale simd.Float32s // the solution is this times the result of apply; NaN if there is none

	job           *batch.System
	square        *blocked32 // nil if the matrix comes factored
	mirror, strip pack32     // mirror is room for the transpose of a positive definite matrix
	t             strided32  // the factors
	swapped       permutation
	in, out       []uint8 // for each row of the strip, its row in B and its row in X
	n, info       int
}

func newBlockedSolver32(mem *scratch.Arena, job *batch.System, columns int) *blockedSolver32 {
	n := job.A.Rows
	s := &blockedSolver32{job: job, n: n, in: unpermuted[:n], out: unpermuted[:n]}
	s.strip = newWorkPack32(mem, n, min(blocks32(columns), stripBlocks), 1)
	if job.Structure == batch.General || job.Structure == batch.PositiveDefinite {
		s.square = newBlocked32(mem, n)
	}
	if job.Structure == batch.PositiveDefinite {
		s.mirror = newPanel32(mem, n)
	}
	if pivoted := job.Structure == batch.General || job.Structure == batch.FactoredLU; pivoted && job.Transpose {
		s.out = s.swapped[:n]
	} else if pivoted {
		s.in = s.swapped[:n]
	}
	return s
}

// prepare loads element i's matrix if it needs factoring. It returns false if it loaded an inf or a NaN.
func (s *blockedSolver32) prepare(i int) (finite bool) {
	if s.square == nil {
		s.t = entriesOf32(&s.job.A, s.job.A.Index(i), s.job.Structure == batch.UpperCholesky)
		return true
	}
	finite = s.square.load(&s.job.A, s.job.A.Index(i), s.job.Read)
	if s.job.Structure == batch.PositiveDefinite {
		s.square.symmetrise(s.job.Read, &s.mirror)
	} else if !finite {
		s.square.isolateInfinities()
	}
	return finite
}

// factor factors what prepare has loaded. Each substitution negates the solution, and so does the stored
// -U. The sign of scale makes up for that.
func (s *blockedSolver32) factor(i int) {
	switch s.scale = splat32(1); s.job.Structure {
	case batch.General:
		s.square.eliminate()
		s.t, s.swapped, s.scale = s.square.a.scalars(), s.square.order, s.square.scale.Neg()
	case batch.PositiveDefinite:
		s.square.factorCholesky()
		s.t, s.scale = s.square.a.scalars().t(), s.square.scale
	case batch.FactoredLU:
		s.swapped = unpermuted
		for k, row := range s.job.Pivots[min(i*s.n, len(s.job.Pivots)-s.n):][:s.n] {
			s.swapped[k], s.swapped[row] = s.swapped[row], s.swapped[k]
		}
	case batch.LowerCholesky, batch.UpperCholesky:
	default: // a triangular matrix, which takes only one substitution
		s.scale = splat32(-1)
	}
	if s.info = s.firstFailure(); s.info > 0 {
		s.scale = splat32(nan32)
	}
}

// firstFailure returns the index, counted from 1, of the first pivot that failed, or 0 if none did.
func (s *blockedSolver32) firstFailure() (info int) {
	var zero simd.Float32s
	if s.job.Structure == batch.PositiveDefinite {
		for k := s.n; k > 0 && !vmath.Any32(s.t.splat(k-1, k-1).Greater(zero)); k-- {
			info = k
		}
		return info
	}
	for k := 0; k < s.n && !s.job.Structure.Unit(); k++ {
		if *s.t.word(k, k)<<1 == 0 { // the shift drops the sign bit
			return k + 1
		}
	}
	return 0
}

// apply does forward and back substitution on the given number of the strip's blocks.
func (s *blockedSolver32) apply(blocks int) {
	b, t, structure, transpose := s.strip.whole(), s.t, s.job.Structure, s.job.Transpose
	if transpose && !structure.Hermitian() {
		t = t.t()
	}
	switch {
	case structure.Hermitian():
		b.substituteBlocked(t, s.n, blocks, false, false)
		b.substituteBlocked(t.t(), s.n, blocks, true, false)
	case structure == batch.General || structure == batch.FactoredLU:
		b.substituteBlocked(t, s.n, blocks, false, !transpose)
		b.substituteBlocked(t, s.n, blocks, true, transpose)
	default:
		b.substituteBlocked(t, s.n, blocks, structure.Upper() != transpose, structure.Unit())
	}
}

// solve overwrites the given number of the strip's blocks with the solution. As in system32, each column
// has its own scale.
func (s *blockedSolver32) solve(blocks int) {
	var scales [stripBlocks]simd.Float32s
	for j := range blocks {
		column := s.strip.from(0, j)
		scales[j] = rangeScale32(column.finitePart(s.n, 1, column.magnitude(s.n, 1)), safeMax32, 1/scaleUp32)
		column.rescale(s.n, 1, scales[j])
	}
	s.apply(blocks)
	for j := range blocks {
		s.strip.from(0, j).t().scale(1, s.n, s.scale.Div(scales[j]))
	}
}

// invert sets the strip to columns [first, first+width) of the given multiple of the inverse. The caller
// must still multiply them by s.scale.
func (s *blockedSolver32) invert(first, width int, multiple simd.Float32s) {
	var zero simd.Float32s
	s.strip.t().fill(blocks32(width), s.n, zero)
	for i, row := range s.in {
		if j := int(row) - first; j >= 0 && j < width {
			block, own := diagonalOf32(j)
			*s.strip.at(i, block) = multiple.Masked(ordinalsIn32(0).Equal(own))
		}
	}
	s.apply(blocks32(width))
}

// move copies columns [first, first+width) from B into the strip if inwards is set, and else from the
// strip into X. The columns are numbered through the whole batch.
func (s *blockedSolver32) move(stack *batch.Stack, first, width int, inwards bool) {
	for done := 0; done < width; {
		element, j := (first+done)/stack.Cols, (first+done)%stack.Cols
		count := min(stack.Cols-j, width-done)
		strip, matrix := s.strip.scalars().from(0, done), entriesOf32(stack, stack.Index(element), false).from(0, j)
		if inwards {
			strip.copyRows(matrix, unpermuted[:s.n], s.in, count)
		} else {
			matrix.copyRows(strip, s.out, unpermuted[:], count)
		}
		done += count
	}
}

// BlockedSolveBody32 does a Solve job. Each iteration solves for up to TileColumns columns of one system,
// where BlockedSystems defines the systems.
func BlockedSolveBody32(job *Solve, mem *scratch.Arena) parallel.Body {
	_, columns := BlockedSystems(&job.System, &job.X)
	s, tiles, factored := newBlockedSolver32(mem, &job.System, columns), Tiles(columns), -1
	return eachGroup(1, func(tile, _ int) {
		var zero simd.Float32s
		system, left := tile/tiles, tile%tiles*TileColumns
		if system != factored {
			s.prepare(system)
			s.factor(system)
			factored = system
		}
		for j, right := left, min(left+TileColumns, columns); j < right; j += s.strip.cols * lanes32() {
			width := min(s.strip.cols*lanes32(), right-j)
			if job.B.Wanted() {
				s.strip.from(0, blocks32(width)-1).t().fill(1, s.n, zero)
				s.move(&job.B, system*columns+j, width, true)
				s.solve(blocks32(width))
			} else {
				s.invert(j, width, splat32(1))
				s.strip.t().scale(blocks32(width), s.n, s.scale)
			}
			s.move(&job.X, system*columns+j, width, false)
		}
	})
}

// BlockedConditionBody32 does a Condition job for general or positive definite matrices.
func BlockedConditionBody32(job *Condition, mem *scratch.Arena) parallel.Body {
	s := newBlockedSolver32(mem, &job.System, job.A.Cols)
	return eachGroup(1, func(i, _ int) {
		var zero, inverse simd.Float32s
		one, rcond := splat32(1), &batch.Reals[float32](&job.RCond, i, 1)[0]
		if job.Info[i] = 0; !s.prepare(i) {
			storeNumber32(rcond, splat32(nan32))
			return
		}
		norm := maxLanes32(s.square.a.whole().columnNorm(s.n, s.square.blocks, zero))
		s.factor(i)
		job.Info[i] = int32(s.info)
		for j := 0; j < s.n; j += s.strip.cols * lanes32() {
			width := min(s.strip.cols*lanes32(), s.n-j)
			s.invert(j, width, norm.Min(one)) // as in ConditionBody32
			inverse = s.strip.whole().columnNorm(s.n, blocks32(width), inverse)
		}
		found := one.Div(maxLanes32(inverse).Mul(norm.Max(one)))
		storeNumber32(rcond, found.Masked(found.Greater(zero).And(s.scale.Equal(s.scale))))
	})
}

// columnNorm returns the greater of norm and the sums of the moduli in the columns of a panel, lane by
// lane. A sum of NaN counts as infinite.
func (a view32) columnNorm(m, blocks int, norm simd.Float32s) simd.Float32s {
	for j := range blocks {
		sum := a.from(0, j).magnitude(m, 1)
		norm = norm.Max(sum.IfElse(sum.Equal(sum), splat32(inf32)))
	}
	return norm
}

// BlockedLUBody32 does an LU job of square matrices.
func BlockedLUBody32(job *LU, mem *scratch.Arena) parallel.Body {
	s := newBlocked32(mem, job.A.Rows)
	return eachGroup(1, func(i, _ int) {
		var zero simd.Float32s
		s.factorLU(&job.A, i, false)
		undo := splat32(-1).Div(s.scale)
		for k, row := range s.pivots[:s.n] {
			block, own := diagonalOf32(k)
			p := s.a.at(k, block)
			*p = p.MulAdd(undo, zero).IfElse(ordinalsIn32(0).GreaterEqual(own), *p)
			s.a.from(k, block+1).scale(1, s.blocks-block-1, undo)
			job.Pivots[i*s.n+k] = int32(row)
		}
		s.store(&job.LU, i, &s.a)
	})
}

// BlockedDetBody32 does a Det job.
func BlockedDetBody32(job *Det, mem *scratch.Arena) parallel.Body {
	s := newBlocked32(mem, job.A.Rows)
	return eachGroup(1, func(i, _ int) {
		s.factorLU(&job.A, i, true)
		vec.Leave()
		det, undo := batch.ScaledProduct{Fraction: 1}, 1/float64(numbers32(&s.scale)[0])
		for k, row := range s.pivots[:s.n] {
			pivot := float64(*s.a.scalars().number(k, k))
			if int(row) == k { // the factors hold -U; a swap of rows would cancel that sign
				pivot = -pivot
			}
			if det = det.Times(pivot); undo != 1 {
				det = det.Times(undo)
			}
		}
		job.Store(i, det)
	})
}

// BlockedCholeskyBody32 does a Cholesky job.
func BlockedCholeskyBody32(job *Cholesky, mem *scratch.Arena) parallel.Body {
	s, mirror := newBlocked32(mem, job.A.Rows), newPanel32(mem, job.A.Rows)
	return eachGroup(1, func(i, _ int) {
		finite := s.load(&job.A, i, job.Read)
		s.symmetrise(job.Read, &mirror)
		failed, undo := s.factorCholesky(), splat32(1).Div(s.scale.Sqrt())
		// As in LAPACK, a NaN in the matrix spoils only that row of L and the later ones.
		if last := s.a.scalars().splat(s.n-1, s.n-1); failed || finite && vmath.Any32(last.NotEqual(last)) {
			undo = splat32(nan32)
		}
		s.a.scale(s.n, s.blocks, undo)
		s.a.whole().keepPanelTriangle(s.n, batch.Upper)
		if job.Upper {
			s.store(&job.L, i, &s.a)
			return
		}
		s.transpose(&mirror)
		s.store(&job.L, i, &mirror)
	})
}
