package numeric

import (
	"context"
	"unsafe"

	"gophax/internal/dense"
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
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

// A triangle is the lower half of a symmetric matrix, stored by columns as a staircase. A step is stepWidth
// columns, all stored from the row of the step's first diagonal entry down. The stride is that of the first step.
type triangle[T frontal.Scalar] Matrix[T]

// stepWidth is a multiple of every strip and tile of package dense.
const stepWidth = 192

// from returns the part of a step whose first entry is (i, j).
func (t triangle[T]) from(i, j int) Matrix[T] {
	lo := int(uint(j) / stepWidth * stepWidth)
	return Matrix[T]{t.data[lo*t.stride-lo*(lo-stepWidth)/2+(j-lo)*(t.stride-lo)+i-lo:], t.stride - lo}
}

// column returns column j, indexed by row. The elements above its step belong to other columns.
func (t triangle[T]) column(j int) []T { return t.from(0, j).data }

// A panel is the columns of L or of Uᵀ that one front gives. Each is stored from its diagonal down.
type panel[T frontal.Scalar] struct {
	data []T
	rows int
}

// column returns column j, indexed by row. The elements above its diagonal belong to other columns.
func (p panel[T]) column(j int) []T { return p.data[kernel.PanelSize(p.rows, j)-j:][:p.rows] }

func address[T frontal.Scalar](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// A workspace has the buffers with which one thread works on fronts.
type workspace[T frontal.Scalar] struct {
	ctx         context.Context
	mem         *scratch.Arena
	frontMemory scratch.Arena // owns the buffer named front, and nothing else

	front, panel               []T
	mirror                     []T // a front's part of the inverse, transposed; the leaks of a Laplacian; or other scratch
	packedB                    []T
	squares, corners, unpacked [2][]T // for the selected inverse
	packed                     []float64
	index                      []int32
	rowIndex, columnIndex      []int32 // for each position, its index in the current front
}

// eachTask runs the tasks of one stage, with a workspace for each thread.
func eachTask[T frontal.Scalar](ctx context.Context, tasks []int32, grain int, do func(*workspace[T], int32) error) error {
	return parallel.ForWith(ctx, len(tasks), grain, func(mem *scratch.Arena) parallel.Body {
		w := &workspace[T]{ctx: ctx, mem: mem}
		return func(lo, hi int) (err error) {
			defer func() {
				w.frontMemory.Reset()
				w.front = nil
			}()
			for ; lo < hi && err == nil; lo++ {
				err = do(w, tasks[lo])
			}
			return err
		}
	})
}

// strideFor leaves padding after each column, because the kernels of package dense read and write whole strips.
func strideFor(rows int) int {
	stride := (rows + dense.StripWidth() + 6) &^ 7
	if rows > 64 {
		stride |= 8 // an odd number of cache lines keeps the columns in different sets of the cache
	}
	return stride
}

// sizeFor returns how many elements a matrix takes, with its padding and one spare column.
func sizeFor(rows, columns int) int { return strideFor(rows) * (columns + 1) }

// matrix returns an uninitialised matrix in a buffer of the workspace.
func (w *workspace[T]) matrix(buffer *[]T, rows, columns int) Matrix[T] {
	*buffer = scratch.Resize(w.mem, *buffer, sizeFor(rows, columns))
	return Matrix[T]{*buffer, strideFor(rows)}
}

// newFront returns an uninitialised front, which is a [triangle] if it is symmetric.
func (w *workspace[T]) newFront(size int, symmetric bool) Matrix[T] {
	stride := strideFor(size)
	n := sizeFor(size, size)
	if lo := size / stepWidth * stepWidth; symmetric {
		n -= lo*(lo-stepWidth)/2 + (size-lo)*lo
	}
	// Fronts grow towards the root, so a buffer that is too small is freed rather than kept.
	if n > cap(w.front) {
		if cap(w.front) > 1<<22 {
			w.frontMemory.Discard()
		}
		w.frontMemory.Reset()
		w.front = scratch.Make[T](&w.frontMemory, max(n, min(2*n, 1<<18)))
	}
	return Matrix[T]{w.front[:n], stride}
}

// subtractColumns sets dst to src − A t, where A has k columns and the elements of t are step apart. It works
// on whole strips, so it may read and write past the end of a column, for complex numbers too.
func subtractColumns[T frontal.Scalar](dst, src []T, a Matrix[T], t []T, step, k int) {
	if !frontal.IsComplex[T]() {
		dense.SubtractRows(address(dst), address(src), address(t), 8*step, address(a.data), 8*a.stride, k, len(dst))
		return
	}
	if k < 3 {
		copy(dst, src)
		for j := range k {
			subtractMultiple(dst, a.Column(j, 0, len(dst)), t[j*step])
		}
		return
	}
	// The result is i (−i src − A Im t) − A Re t, which takes only real weights.
	to, from := frontal.Floats(dst), frontal.Floats(src[:len(dst)])
	for i := 1; i < len(to); i += 2 {
		to[i-1], to[i] = from[i], -from[i-1]
	}
	dense.SubtractRows(address(to), address(to), unsafe.Add(address(t), 8), 16*step, address(a.data), 16*a.stride, k, len(to))
	for i := 1; i < len(to); i += 2 {
		to[i-1], to[i] = -to[i], to[i-1]
	}
	dense.SubtractRows(address(to), address(to), address(t), 16*step, address(a.data), 16*a.stride, k, len(to))
}

// subtractMultiple subtracts a multiple of a column from y. It needs no padding.
func subtractMultiple[T frontal.Scalar](y, column []T, factor T) {
	for i, a := range column[:len(y)] {
		y[i] -= a * factor
	}
}

// scale sets dst to src times a factor. Like [subtractColumns], it may write past the end of dst.
func scale[T frontal.Scalar](dst, src []T, factor *T) {
	if !frontal.IsComplex[T]() {
		dense.Scale(address(dst), address(src), unsafe.Pointer(factor), len(dst))
		return
	}
	for i, x := range src[:len(dst)] {
		dst[i] = x * *factor
	}
}

// transpose sets the n×m matrix dst to the transpose of src. Like gather, it takes four columns at a time and
// checks no bounds.
func transpose[T frontal.Scalar](dst, src Matrix[T], m, n int) {
	const tile = 32
	for lo := 0; lo < m; lo += tile {
		j, hi := 0, min(lo+tile, m)
		for ; j+4 <= n; j += 4 {
			a, b, c, d := src.data[j*src.stride:], src.data[(j+1)*src.stride:], src.data[(j+2)*src.stride:], src.data[(j+3)*src.stride:]
			for i := lo; i < hi; i++ {
				to := (*[4]T)(unsafe.Pointer(element(dst.data, j+i*dst.stride)))
				to[0], to[1], to[2], to[3] = *element(a, i), *element(b, i), *element(c, i), *element(d, i)
			}
		}
		for ; j < n; j++ {
			for i, x := range src.Column(j, lo, hi) {
				*element(dst.data, j+(lo+i)*dst.stride) = x
			}
		}
	}
}

// gather sets entry (i, j) of dst to entry (rows[i], columns[j]) of src. It does not check the bounds of the rows.
func gather[T frontal.Scalar](dst, src Matrix[T], rows, columns []int32) {
	from := func(j int) *T { return src.At(0, int(columns[j])) }
	j := 0
	for ; j+4 <= len(columns); j += 4 {
		gatherFour(dst.At(0, j), dst.stride, from(j), from(j+1), from(j+2), from(j+3), rows)
	}
	for ; j < len(columns); j++ {
		to, column := dst.Column(j, 0, len(rows)), src.from(0, int(columns[j])).data
		for i, row := range rows {
			to[i] = *element(column, row)
		}
	}
}

// gatherFour is not inlined, so that its loop stays in registers.
//
//go:noinline
func gatherFour[T frontal.Scalar](dst *T, stride int, a, b, c, d *T, rows []int32) {
	second, third, fourth := offset(dst, stride), offset(dst, 2*stride), offset(dst, 3*stride)
	for i, row := range rows {
		*offset(dst, i), *offset(second, i), *offset(third, i), *offset(fourth, i) = *offset(a, row), *offset(b, row), *offset(c, row), *offset(d, row)
	}
}

// element is &s[i], with no check of bounds.
func element[E any, I int | int32](s []E, i I) *E { return offset(unsafe.SliceData(s), i) }

// offset returns the address that is i elements after p.
func offset[E any, I int | int32](p *E, i I) *E {
	return (*E)(unsafe.Add(unsafe.Pointer(p), int(i)*int(unsafe.Sizeof(*p))))
}
