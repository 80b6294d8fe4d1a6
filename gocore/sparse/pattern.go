package sparse

import (
	"context"
	"slices"
	"sort"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A Pattern says where the entries of a sparse array are.
//
// In coordinate form Indptr is empty, and Indices holds len(Shape) coordinates for each entry. In
// compressed form there are two axes, Indices holds the columns, and row i has the entries from
// Indptr[i] up to Indptr[i+1]. Any entries after the last row are padding.
type Pattern[I Index] struct {
	Shape   []int
	Indices []I
	Indptr  []I
	// Sorted promises that the first coordinates ascend, padding aside. The kernels that take rows then
	// find them by bisection. The other kernels ignore it, and check the order themselves.
	Sorted bool

	cache *patternCache // set by Share
}

// NSE returns the number of stored entries, padding included.
func (p Pattern[I]) NSE() int {
	if p.compressed() || len(p.Shape) == 0 {
		return len(p.Indices)
	}
	return len(p.Indices) / len(p.Shape)
}

func (p *Pattern[I]) compressed() bool { return len(p.Indptr) > 0 }

func (p *Pattern[I]) sizes() []int { return p.Shape }

// checkLayout checks all but the contents of Indptr.
func (p *Pattern[I]) checkLayout() error {
	if len(p.Shape) == 0 {
		return check.Invalid("a pattern needs at least one axis")
	}
	for _, size := range p.Shape {
		if size < 0 || int(I(size)) != size {
			return check.Invalid("the shape %v does not fit %T indices", p.Shape, I(0))
		}
	}
	switch {
	case !p.compressed():
		return check.Length("indices", len(p.Indices), p.NSE(), len(p.Shape))
	case len(p.Shape) != 2 || len(p.Indptr)-1 != p.Shape[0]:
		return check.Invalid("indptr has %d elements, which does not fit the shape %v", len(p.Indptr), p.Shape)
	case int(I(len(p.Indices))) != len(p.Indices):
		return check.Invalid("%d entries are too many for an indptr of %T", len(p.Indices), I(0))
	}
	return nil
}

func (p *Pattern[I]) check() error {
	if m := p.shared(); m != nil {
		return m.check()
	}
	if err := p.checkLayout(); err != nil || !p.compressed() {
		return err
	}
	if p.Indptr[0] != 0 {
		return check.Invalid("indptr starts at %d, but must start at 0", p.Indptr[0])
	}
	nse := I(len(p.Indices))
	// Vectors check the first rows. If they find a fault, the loop starts again to name its row.
	row, descents := keylist.DescentsVector(p.Indptr, false)
	if descents > 0 || p.Indptr[row] > nse {
		row = 0
	}
	for ; row+1 < len(p.Indptr); row++ {
		if end := p.Indptr[row+1]; end < p.Indptr[row] || end > nse {
			return p.badRow(row)
		}
	}
	return nil
}

func (p *Pattern[I]) badRow(row int) error {
	return check.Invalid("indptr gives row %d the entries from %d to %d, but must ascend from 0 to at most nse=%d",
		row, p.Indptr[row], p.Indptr[row+1], len(p.Indices))
}

// rowOf returns the compressed row that holds an entry, or Shape[0] if none does.
func (p *Pattern[I]) rowOf(entry int) int {
	return sort.Search(p.Shape[0], func(row int) bool { return int(p.Indptr[row+1]) > entry })
}

// offsets sets dst[i] to the dot product of strides and the coordinates of entry
// lo+i, or to padding.
func (p *Pattern[I]) offsets(dst []int, lo int, strides []int) {
	rank := len(p.Shape)
	if width := rank - vec.OneIf(p.compressed()); len(dst) == blockSize {
		prefetch.Range(p.Indices, width*(lo+blockSize), width*blockSize)
	}
	switch {
	case p.compressed():
		p.rowOffsets(dst, lo, strides)
	case rank == 1:
		keylist.Offsets1D(dst, p.Indices[lo:], p.Shape[0], strides[0])
	case rank == 2:
		keylist.Offsets2D(dst, p.Indices[2*lo:], p.Shape, strides)
	default:
		for i := range dst {
			dst[i] = offsetOf(p.Indices[(lo+i)*rank:][:rank], p.Shape, strides)
		}
	}
}

func (p *Pattern[I]) rowOffsets(dst []int, lo int, strides []int) {
	n := max(min(len(dst), int(p.Indptr[p.Shape[0]])-lo), 0)
	for i := n; i < len(dst); i++ {
		dst[i] = padding
	}
	if n > 0 {
		keylist.Offsets1D(dst[:n], p.Indices[lo:], p.Shape[1], strides[1])
	}
	if n > 0 && strides[0] != 0 {
		keylist.AddRowOffsets(dst[:n], p.Indptr, p.rowOf(lo), lo, strides[0])
	}
}

// offset is offsets for one entry and the strides of onto. The pattern must be in coordinate form.
func (p *Pattern[I]) offset(entry int, onto projection) int {
	rank := len(p.Shape)
	return offsetOf(p.Indices[entry*rank:][:rank], p.Shape, onto.strides)
}

func offsetOf[I Index](coordinates []I, shape, strides []int) int {
	offset := 0
	for axis, c := range coordinates {
		c, ok := elem.Wrap(int(c), shape[axis])
		if !ok {
			return padding
		}
		offset += c * strides[axis]
	}
	return offset
}

// A decoder is a Pattern of either index type.
type decoder interface {
	NSE() int
	sizes() []int
	shared() *patternCache
	offsets(dst []int, lo int, strides []int)
}

// A projection maps each entry to a number that is linear in its coordinates.
type projection struct {
	pattern decoder
	strides []int
	size    int // the numbers are below this
}

func (p projection) decode(dst []int, lo int) { p.pattern.offsets(dst, lo, p.strides) }

// project maps each entry to its row-major place in a dense array that has only the given axes.
func project(p decoder, axes ...int) projection {
	shape := p.sizes()
	strides, size := make([]int, len(shape)), 1
	for _, axis := range slices.Backward(axes) {
		strides[axis] = size
		size = check.Product(size, shape[axis])
	}
	return projection{p, strides, size}
}

// projectOnto is project for axes that a caller gave. It checks them, and the length of a dense operand
// that has width values at each place.
func projectOnto(p decoder, axes []int, name string, length, width int) (projection, error) {
	if err := checkAxes(axes, p.sizes()); err != nil {
		return projection{}, err
	}
	places := project(p, axes...)
	return places, check.Length(name, length, places.size, width)
}

func checkAxes(axes, shape []int) error {
	for i, axis := range axes {
		if axis < 0 || axis >= len(shape) || slices.Contains(axes[:i], axis) {
			return check.Invalid("%v are not distinct axes of the shape %v", axes, shape)
		}
	}
	return nil
}

func firstAxes(n int) []int {
	axes := make([]int, n)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// A blockBody gets a block of decoded entries, of which the first is entry lo. It may overwrite them.
type blockBody = func(places []int, lo int)

// walk decodes the entries from lo to hi into buffer, a block at a time.
func (p projection) walk(buffer []int, lo, hi int, body blockBody) {
	for ; lo < hi; lo += len(buffer) {
		places := buffer[:min(len(buffer), hi-lo)]
		p.decode(places, lo)
		body(places, lo)
	}
}

// buffer returns room for one block of decoded entries, with the spare capacity that [spmm.Ahead] asks
// for.
func (p projection) buffer(mem *scratch.Arena) []int {
	n := min(blockSize, p.pattern.NSE())
	return scratch.Make[int](mem, n+spmm.Ahead)[:n]
}

// each walks all entries in parallel.
func (p projection) each(ctx context.Context, grain int, body blockBody) error {
	return parallel.ForWith(ctx, p.pattern.NSE(), grain, func(mem *scratch.Arena) parallel.Body {
		buffer := p.buffer(mem)
		return func(lo, hi int) error {
			p.walk(buffer, lo, hi, body)
			return nil
		}
	})
}
