package numeric

import "gophax/internal/frontal"

// A side has the operands for one triangle of Z. For the lower, z is Z and l is the panel of L. For the
// upper, z is Zᵀ and l is the panel of Uᵀ, so the same steps serve both.
type side[T frontal.Scalar] struct {
	z, l   Matrix[T]
	corner Matrix[T] // the block of z in the rows and columns of the current panel's pivots
}

// invertFront completes each layer of Z on a front, given its block on the border.
func (f *Factors[T]) invertFront(w *workspace[T], number int32, layers []Matrix[T], sources []source[T]) error {
	size, pivots := int(f.records[number].size), int(f.records[number].pivots)
	l, u := f.panelsOf(number)
	sides := make([]side[T], 2)[:f.Triangles()]
	if !f.Symmetric() {
		sides[1].z = w.matrix(&w.mirror, size, size)
		transpose(sides[1].z.from(pivots, pivots), layers[0].from(pivots, pivots), size-pivots, size-pivots)
	}
	for hi, width := pivots, panelWidth(size); hi > 0; {
		lo := (hi - 1) / width * width
		for i := range sides {
			sides[i].l, sides[i].corner = w.unpack(&w.unpacked[i], [...]panel[T]{l, u}[i], lo, hi), w.matrix(&w.corners[i], hi-lo, hi-lo)
		}
		for layer, z := range layers {
			sides[0].z = z
			for i := range sides {
				clear(sides[i].z.data[lo*z.stride : hi*z.stride])
				clear(sides[i].corner.data)
			}
			if corner := sides[0].corner; sources[layer] == nil {
				for j := range hi - lo {
					*corner.At(j, j) = *sides[0].l.At(lo+j, j)
				}
			} else {
				if err := sources[layer](w, number, z.from(lo, lo), layers[0], lo, hi); err != nil {
					return err
				}
				for j := range hi - lo {
					copy(corner.Column(j, j, hi-lo), z.Column(lo+j, lo+j, hi))
				}
			}
			if err := w.invertPanel(sides, lo, hi, size); err != nil {
				return err
			}
		}
		hi = lo
	}
	return nil
}

// unpack copies a panel's columns from lo up to hi into a matrix. The rows keep their numbers.
func (w *workspace[T]) unpack(buffer *[]T, p panel[T], lo, hi int) Matrix[T] {
	m := w.matrix(buffer, p.rows, hi-lo)
	for j := lo; j < hi; j++ {
		copy(m.Column(j-lo, j, p.rows), p.column(j)[j:])
	}
	return m
}

// invertPanel extends Z from its rows and columns at hi and beyond to those at lo and beyond. The lower triangle of
// Z L is known, so each column of Z follows from the later ones. On entry that triangle's columns from lo up to hi
// are in each side's corner for the rows before hi, and in its z for the rest. The corners are separate matrices
// because the kernels write past the last row, which in z would overwrite the rows from hi on.
func (w *workspace[T]) invertPanel(sides []side[T], lo, hi, size int) error {
	k, rest, last := hi-lo, size-hi, len(sides)-1
	// subtractLater subtracts the terms of Z L from hi on, for m rows that begin at top.
	subtractLater := func(c Matrix[T], s *side[T], top, m int) error {
		return w.apply(&update[T]{c: c, a: s.z.from(top, hi), b: s.l.data[hi:], down: s.l.stride, across: 1, m: m, n: k, k: rest})
	}
	for i := range sides {
		s := &sides[i]
		below := s.z.from(hi, lo)
		if err := subtractLater(below, s, hi, rest); err != nil {
			return err
		}
		for j := k - 2; j >= 0; j-- {
			column := below.Column(j, 0, rest)
			subtractColumns(column, column, below.from(0, j+1), s.l.Column(j, lo+j+1, hi), 1, k-j-1)
		}
		transpose(sides[last-i].z.from(lo, hi), below, rest, k)
	}
	for i := range sides {
		if err := subtractLater(sides[i].corner, &sides[i], lo, k); err != nil {
			return err
		}
	}
	for j := k - 1; j >= 0; j-- {
		for i := range sides {
			corner, mirror := sides[i].corner, sides[last-i].corner
			column := corner.Column(j, j+1, k)
			subtractColumns(column, column, corner.from(j+1, j+1), sides[i].l.Column(j, lo+j+1, hi), 1, k-j-1)
			for r, x := range column {
				*mirror.At(j, j+1+r) = x
			}
		}
		diagonal, row := *sides[0].corner.At(j, j), sides[last].corner.Column(j, j+1, k)
		for r, x := range sides[0].l.Column(j, lo+j+1, hi)[:len(row)] {
			diagonal -= row[r] * x
		}
		*sides[0].corner.At(j, j), *sides[last].corner.At(j, j) = diagonal, diagonal
	}
	for i := range sides {
		transpose(sides[i].z.from(lo, lo), sides[last-i].corner, k, k)
	}
	return nil
}
