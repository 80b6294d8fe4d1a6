// Package rowwise multiplies small real matrices one at a time, without packing them, with AVX2 or AVX-512.
//
// A product has no branches on the data, so a matrix needs no lane of its own: each row of C is a
// weighted sum of rows of B. The terms are added in the same order as in package packed, which gives
// the same bits. The loops are the assembly of package dense, because in Go they are slower than a pack.
package rowwise

import (
	"unsafe"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/dense"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

const vectorBytes = 32 // or twice that with AVX-512, if a row fills such a vector

// A worker has the storage for a job, and its operands, whose Next is the stride between matrices.
type worker[T float32 | float64] struct {
	c, a, b              dense.Operand
	m, k, n, size, lanes int
	panel                []T // nil unless B is transposed
}

// Time returns about how many nanoseconds one product of a job takes.
func Time(job *packed.Matmul) int {
	numbers := job.C.Rows*job.K*(job.C.Cols+7)/40 + (job.A.Size()+job.B.Size()+job.C.Size())/8
	if job.C.Single {
		return 4 + numbers
	}
	return 4 + 2*numbers
}

// Body does a Matmul job whose matrices are not empty, and have no side beyond packed.MaxRowwise.
func Body[T float32 | float64](job *packed.Matmul, mem *scratch.Arena) parallel.Body {
	left, right, m, k, n := &job.A, &job.B, job.C.Rows, job.K, job.C.Cols
	transposeA, transposeB := job.TransposeA, job.TransposeB && n > 1
	if n == 1 && (transposeA || m >= 8) { // compute A x as the row xᵀ Aᵀ, since a row fills the vectors
		left, right, m, n, transposeA, transposeB = right, left, 1, m, false, !transposeA
	}
	size := int(unsafe.Sizeof(T(0)))
	w := worker[T]{m: m, k: k, n: n, size: size, lanes: vectorBytes / size}
	if vec.AVX512() && n >= 2*w.lanes {
		w.lanes *= 2
	}
	w.c.Down, w.c.Next, w.a.Down, w.a.Across, w.b.Down = n*size, m*n*size, k*size, size, n*size
	if transposeA {
		w.a.Down, w.a.Across = size, m*size
	}
	if left.Count > 1 {
		w.a.Next = m * k * size
	}
	if right.Count > 1 {
		w.b.Next = k * n * size
	}

	// A short row is read and written as a whole vector, and a transposition reads whole blocks.
	// So the last few matrices of a chunk are copied to where there is room for that.
	overrun := max(w.lanes-n, 0)
	overread := overrun
	if transposeB {
		w.panel, overread = scratch.Zeros[T](mem, (k+3)*dense.PanelPitch), w.lanes*(k+1)
		w.b.Down, w.b.Next = dense.PanelPitch*size, w.b.Next/k
	}
	last := max((overrun+m*n-1)/(m*n), (overread+k*n-1)/(k*n), 1)
	lastB, lastC := scratch.Zeros[T](mem, last*k*n+overread), scratch.Make[T](mem, last*m*n+overrun)

	return func(lo, hi int) error {
		split := max(hi-last, lo)
		a, b, c := part[T](left, lo, split), part[T](right, lo, split), part[T](&job.C, lo, split)
		copy(lastB, part[T](right, split, hi))
		if right.Count == 1 {
			b = lastB
		}
		w.multiply(c, a, b, split-lo)
		w.multiply(lastC, part[T](left, split, hi), lastB, hi-split)
		copy(part[T](&job.C, split, hi), lastC)
		return nil
	}
}

// part returns the matrices of s that serve a range of the batch.
func part[T float32 | float64](s *batch.Stack, lo, hi int) []T {
	if s.Count == 1 {
		return batch.Reals[T](s, 0, 1)
	}
	return batch.Reals[T](s, lo, hi-lo)
}

// multiply does count products, in strips of columns that are at most two vectors wide. It takes a few
// products at a time, so that they stay in the cache from strip to strip.
func (w *worker[T]) multiply(c, a, b []T, count int) {
	setStrips, setStrips512, transpose := dense.SetStrips64, dense.SetStrips64AVX512, dense.Transpose64
	if w.size == 4 {
		setStrips, setStrips512, transpose = dense.SetStrips32, dense.SetStrips32AVX512, dense.Transpose32
	}
	if w.lanes*w.size > vectorBytes {
		setStrips = setStrips512
	}
	few := dense.PanelColumns / w.n // if B is stored transposed, this many matrices fit one panel
	if w.panel == nil && w.n <= 2*w.lanes {
		few = 1024
	}
	for i := 0; i < count; i += few {
		some := min(few, count-i)
		to, right := c[i*w.m*w.n:], w.panel
		switch {
		case w.panel == nil:
			right = b[i*w.b.Next/w.size:]
		case w.b.Next > 0:
			transpose(unsafe.Pointer(&w.panel[0]), unsafe.Pointer(&b[i*w.k*w.n]), some*w.n, w.k)
		case i == 0:
			transpose(unsafe.Pointer(&w.panel[0]), unsafe.Pointer(&b[0]), w.n, w.k)
		}
		w.a.First = unsafe.Pointer(&a[i*w.a.Next/w.size])
		// The last vector of a long row overlaps the one before. That of a short row spills into
		// the next row, which is written after it.
		end := max(w.n-w.lanes, 0)
		for j := 0; j < w.n; j += 2 * w.lanes {
			// Each product is one strip to setStrips, since Next leads to the next matrix. So the strips of
			// one call are all wide or all narrow.
			first, second, wide := min(j, end), min(j+w.lanes, end), some
			if first == second {
				wide = 0
			}
			w.c.First, w.b.First, w.c.Across = unsafe.Pointer(&to[first]), unsafe.Pointer(&right[first]), (second-first)*w.size
			setStrips(w.c, w.a, w.b, w.m, w.k, wide, some-wide)
		}
	}
}
