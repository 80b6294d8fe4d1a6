package frontal

import (
	"context"
	"unsafe"

	"gophax/internal/dense"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A matrix is dense, by columns. One that a bench has made has a spare pair after each column, which
// the kernels overwrite.
type matrix[T Scalar] struct {
	data   []T
	stride int
}

func (m matrix[T]) at(i, j int) *T           { return &m.data[i+j*m.stride] }
func (m matrix[T]) from(i, j int) matrix[T]  { return matrix[T]{m.data[i+j*m.stride:], m.stride} }
func (m matrix[T]) column(j, lo, hi int) []T { return m.data[j*m.stride:][lo:hi] }

func address[T Scalar](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// A bench is the room in which one thread works on fronts.
type bench[T Scalar] struct {
	ctx context.Context
	mem *scratch.Arena

	front, mirror, panel []T
	gathered             []float64
	index                []int32
	rowAt, columnAt      []int32 // by place: where it is in the present front
}

// resized returns n elements with arbitrary contents.
func resized[E any](mem *scratch.Arena, room *[]E, n int) []E {
	*room = scratch.Grow(mem, (*room)[:0], n)[:n]
	return *room
}

// matrix returns arbitrary contents, in some room of the bench.
func (b *bench[T]) matrix(room *[]T, rows, columns int) matrix[T] {
	// An odd number of cache lines keeps the columns in different sets of the cache.
	stride := (rows + dense.StripWidth() + 2) &^ 3
	if rows > 64 {
		stride = (stride+7)&^7 | 8
	}
	return matrix[T]{resized(b.mem, room, stride*(columns+1)), stride}
}

// reduce sets dst to src − A t, where A has k columns and the elements of t are step apart.
func reduce[T Scalar](dst, src []T, a matrix[T], t []T, step, k int) {
	if !isComplex[T]() {
		dense.SubtractRows(address(dst), address(src), address(t), 8*step, address(a.data), 8*a.stride, k, len(dst))
		return
	}
	copy(dst, src)
	for j := range k {
		subtractMultiple(dst, a.column(j, 0, len(dst)), t[j*step])
	}
}

// subtractMultiple, unlike the kernels, writes nothing beyond y.
func subtractMultiple[T Scalar](y, column []T, factor T) {
	for i, a := range column[:len(y)] {
		y[i] -= a * factor
	}
}

// scale sets dst to src times a factor.
func scale[T Scalar](dst, src []T, factor *T) {
	if !isComplex[T]() {
		dense.Scale(address(dst), address(src), unsafe.Pointer(factor), len(dst))
		return
	}
	for i, x := range src[:len(dst)] {
		dst[i] = x * *factor
	}
}

// A product is the job C −= A Bᵀ, for an m×n matrix C and k columns of the others.
type product[T Scalar] struct {
	c, a         matrix[T]
	b            []T
	down, across int // in b
	m, n, k      int
	lower        bool // only the lower triangle of C is wanted
}

// A block of A has this many rows and at most this many columns, which keeps it in the cache.
const blockRows, blockDepth = 96, 128

func (b *bench[T]) subtract(p *product[T]) error {
	if p.m*p.n*p.k < 1<<20 {
		p.subtractRows(b.mem, &b.gathered, 0, p.m)
		return nil
	}
	job, blocks := *p, (p.m+blockRows-1)/blockRows
	return parallel.ForWith(b.ctx, blocks, 1, func(mem *scratch.Arena) parallel.Body {
		var gathered []float64
		return func(i, _ int) error {
			lo := (blocks - 1 - i) * blockRows // the longest rows of a triangle first
			job.subtractRows(mem, &gathered, lo, min(lo+blockRows, job.m))
			return nil
		}
	})
}

// subtractRows does the rows of C from lo up to hi. Package dense works by rows and these matrices are
// stored by columns, so it is given the transposed product, Cᵀ −= B Aᵀ.
func (p *product[T]) subtractRows(mem *scratch.Arena, buffer *[]float64, lo, hi int) {
	width, tile, size := dense.StripWidth(), dense.TileRows(), 8*parts[T]()
	m, n := parts[T]()*(hi-lo), p.n
	if p.lower {
		n = min(n, hi)
	}
	strips := (m + width - 1) / width
	for from := 0; from < p.k && m > 0; from += blockDepth {
		k := min(p.k-from, blockDepth)
		a := dense.Operand{First: address(p.a.from(lo, from).data), Down: size * p.a.stride, Next: 8 * width}
		if isComplex[T]() || n > 48 {
			packed := address(resized(mem, buffer, strips*width*k))
			dense.Pack(packed, a, k, m)
			a = dense.Operand{First: packed, Down: 8 * width, Next: 8 * width * k}
		}
		// For complex numbers, A Bᵀ is A times the real part of Bᵀ, plus i A times the imaginary part.
		for part := range parts[T]() {
			for i, z := 0, *buffer; part == 1 && i < len(z); i += 2 {
				z[i], z[i+1] = -z[i+1], z[i]
			}
			for j := 0; j < n; j += tile {
				skipped := 0 // strips above the diagonal
				if p.lower {
					skipped = max(j-lo, 0) / width
				}
				dense.SubtractProduct(
					dense.Operand{First: unsafe.Add(address(p.c.from(lo, j).data), 8*width*skipped), Down: size * p.c.stride},
					dense.Operand{First: unsafe.Add(address(p.b[j*p.down+from*p.across:]), 8*part), Down: size * p.down, Across: size * p.across},
					dense.Operand{First: unsafe.Add(a.First, a.Next*skipped), Down: a.Down, Next: a.Next},
					min(n-j, tile), k, strips-skipped)
			}
		}
	}
}

// transpose sets the n×m matrix dst to the transpose of src.
func transpose[T Scalar](dst, src matrix[T], m, n int) {
	const tile = 16
	for lo := 0; lo < m; lo += tile {
		for j := range n {
			at := j + lo*dst.stride
			for _, x := range src.column(j, lo, min(lo+tile, m)) {
				dst.data[at] = x
				at += dst.stride
			}
		}
	}
}
