package numeric

import (
	"context"
	"unsafe"

	"gophax/internal/dense"
	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Matrix is dense, and stored by columns.
type Matrix[T frontal.Scalar] struct {
	data   []T
	stride int
}

// At returns the entry in row i and column j.
func (m Matrix[T]) At(i, j int) *T { return &m.data[i+j*m.stride] }

// Column returns the rows from lo up to hi of column j.
func (m Matrix[T]) Column(j, lo, hi int) []T { return m.data[j*m.stride:][lo:hi] }

// from returns the submatrix whose first entry is (i, j).
func (m Matrix[T]) from(i, j int) Matrix[T] { return Matrix[T]{m.data[i+j*m.stride:], m.stride} }

func address[T frontal.Scalar](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// A workspace has the buffers with which one thread works on fronts.
type workspace[T frontal.Scalar] struct {
	ctx context.Context
	mem *scratch.Arena

	front, panel          []T
	mirror                []T // a front's part of the inverse, transposed; or the leaks of a Laplacian
	packed                []float64
	index                 []int32
	rowIndex, columnIndex []int32 // for each position, its index in the current front
}

// eachTask runs the tasks of one stage, with a workspace for each thread.
func eachTask[T frontal.Scalar](ctx context.Context, tasks []int32, do func(*workspace[T], int32) error) error {
	return parallel.ForWith(ctx, len(tasks), 1, func(mem *scratch.Arena) parallel.Body {
		w := &workspace[T]{ctx: ctx, mem: mem}
		return func(i, _ int) error { return do(w, tasks[i]) }
	})
}

// matrix returns an uninitialised matrix in a buffer of the workspace. Each column is followed by
// padding, because the kernels of package dense read and write whole strips of two vectors.
func (w *workspace[T]) matrix(buffer *[]T, rows, columns int) Matrix[T] {
	stride := (rows + dense.StripWidth() + 2) &^ 3
	if rows > 64 {
		// An odd number of cache lines keeps the columns in different sets of the cache.
		stride = (stride+7)&^7 | 8
	}
	*buffer = scratch.Resize(w.mem, *buffer, stride*(columns+1))
	return Matrix[T]{*buffer, stride}
}

// subtractColumns sets dst to src − A t, where A has k columns and the elements of t are step apart.
func subtractColumns[T frontal.Scalar](dst, src []T, a Matrix[T], t []T, step, k int) {
	if !frontal.IsComplex[T]() {
		dense.SubtractRows(address(dst), address(src), address(t), 8*step, address(a.data), 8*a.stride, k, len(dst))
		return
	}
	copy(dst, src)
	for j := range k {
		SubtractMultiple(dst, a.Column(j, 0, len(dst)), t[j*step])
	}
}

// SubtractMultiple subtracts a multiple of a column from y. It needs no padding.
func SubtractMultiple[T frontal.Scalar](y, column []T, factor T) {
	for i, a := range column[:len(y)] {
		y[i] -= a * factor
	}
}

// scale sets dst to src times a factor.
func scale[T frontal.Scalar](dst, src []T, factor *T) {
	if !frontal.IsComplex[T]() {
		dense.Scale(address(dst), address(src), unsafe.Pointer(factor), len(dst))
		return
	}
	for i, x := range src[:len(dst)] {
		dst[i] = x * *factor
	}
}

// An update is the job C −= A Bᵀ, where C is m×n and the others have k columns.
type update[T frontal.Scalar] struct {
	c, a         Matrix[T]
	b            []T
	down, across int // the strides of B
	m, n, k      int
	lower        bool // only the lower triangle of C is wanted
}

// A is taken in blocks of this many rows and columns, which stay in the cache.
const blockRows, blockDepth = 96, 128

// apply does an update, on several threads if it is large.
func (w *workspace[T]) apply(u *update[T]) error {
	if u.m*u.n*u.k < 1<<20 {
		u.applyToRows(w.mem, &w.packed, 0, u.m)
		return nil
	}
	job, blocks := *u, (u.m+blockRows-1)/blockRows
	return parallel.ForWith(w.ctx, blocks, 1, func(mem *scratch.Arena) parallel.Body {
		var packed []float64
		return func(i, _ int) error {
			lo := (blocks - 1 - i) * blockRows // the longest rows of a triangle first
			job.applyToRows(mem, &packed, lo, min(lo+blockRows, job.m))
			return nil
		}
	})
}

// applyToRows does the rows of C from lo up to hi. Package dense works by rows and these matrices are
// stored by columns, so it is given the transposed product, Cᵀ −= B Aᵀ.
func (u *update[T]) applyToRows(mem *scratch.Arena, buffer *[]float64, lo, hi int) {
	width, tile, size := dense.StripWidth(), dense.TileRows(), 8*frontal.Parts[T]()
	m, n := frontal.Parts[T]()*(hi-lo), u.n
	if u.lower {
		n = min(n, hi)
	}
	strips := (m + width - 1) / width
	for from := 0; from < u.k && m > 0; from += blockDepth {
		k := min(u.k-from, blockDepth)
		a := dense.Operand{First: address(u.a.from(lo, from).data), Down: size * u.a.stride, Next: 8 * width}
		// A contiguous copy of A pays if many columns reuse it. A complex A needs one, to multiply by i below.
		if frontal.IsComplex[T]() || n > 48 {
			*buffer = scratch.Resize(mem, *buffer, strips*width*k)
			packed := address(*buffer)
			dense.Pack(packed, a, k, m)
			a = dense.Operand{First: packed, Down: 8 * width, Next: 8 * width * k}
		}
		// For complex numbers, A Bᵀ is A times the real part of Bᵀ, plus i A times the imaginary part.
		for part := range frontal.Parts[T]() {
			for i, z := 0, *buffer; part == 1 && i < len(z); i += 2 {
				z[i], z[i+1] = -z[i+1], z[i]
			}
			for j := 0; j < n; j += tile {
				skipped := 0 // strips above the diagonal
				if u.lower {
					skipped = max(j-lo, 0) / width
				}
				dense.SubtractProduct(
					dense.Operand{First: unsafe.Add(address(u.c.from(lo, j).data), 8*width*skipped), Down: size * u.c.stride},
					dense.Operand{First: unsafe.Add(address(u.b[j*u.down+from*u.across:]), 8*part), Down: size * u.down, Across: size * u.across},
					dense.Operand{First: unsafe.Add(a.First, a.Next*skipped), Down: a.Down, Next: a.Next},
					min(n-j, tile), k, strips-skipped)
			}
		}
	}
}

// transpose sets the n×m matrix dst to the transpose of src.
func transpose[T frontal.Scalar](dst, src Matrix[T], m, n int) {
	const tile = 16
	for lo := 0; lo < m; lo += tile {
		for j := range n {
			at := j + lo*dst.stride
			for _, x := range src.Column(j, lo, min(lo+tile, m)) {
				dst.data[at] = x
				at += dst.stride
			}
		}
	}
}
