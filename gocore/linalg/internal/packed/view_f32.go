//go:build go1.27 && goexperiment.simd

package packed

import (
	"math"
	"simd"
	"unsafe"
)

// splat32 returns x in every lane.
func splat32(x float32) simd.Float32s { return simd.BroadcastFloat32s(x) }

// count32 returns k in every lane. Converting k is an SSE instruction, and some CPUs take 100 ns to switch
// from AVX to SSE. So vector code reads a table instead, and its k must be at most MaxBlocked.
func count32(k int) simd.Float32s {
	if lanes32() == 1 {
		return splat32(float32(k))
	}
	return simd.LoadFloat32s(counts32[k][:])
}

var counts32 = func() (table [MaxBlocked + 1][MaxLanes]float32) {
	for k := range table {
		for lane := range table[k] {
			table[k][lane] = float32(k)
		}
	}
	return table
}()

// binade32 returns the greatest power of two that is at most |v|, or 0 if v is subnormal.
func binade32(v simd.Float32s) simd.Float32s {
	return v.ToBits().And(splat32(inf32).ToBits()).BitsToFloat32()
}

// sumLanes32 returns the sum of the lanes of v, in every lane.
func sumLanes32(v simd.Float32s) (sum simd.Float32s) {
	var odd simd.Float32s
	lanes := strided32{first: unsafe.Pointer(&v)}
	for at := 0; at < v.Len()*size32; at += 2 * size32 {
		sum, odd = sum.Add(lanes.splatAt(at)), odd.Add(lanes.splatAt(at+size32))
	}
	return sum.Add(odd)
}

// maxLanes32 returns the greatest lane of v, in every lane. No lane may be negative.
func maxLanes32(v simd.Float32s) (most simd.Float32s) {
	lanes := strided32{first: unsafe.Pointer(&v)}
	for lane := range v.Len() {
		most = most.Max(lanes.splatAt(lane * size32))
	}
	return most
}

// storeNumber32 stores the first lane of v, with no SSE instruction.
func storeNumber32(p *float32, v simd.Float32s) {
	*(*word32)(unsafe.Pointer(p)) = *(*word32)(unsafe.Pointer(&v))
}

// stripWidth32 returns how many columns make a strip, if each column has height vectors. A pack that outgrows
// the L1 cache is taken one strip at a time, through all the steps of a method. That changes no bit.
func stripWidth32(height int) int {
	var v simd.Float32s
	if v.Len() == 1 { // the scalar kernels gain more from long rows
		return math.MaxInt32
	}
	return max(int(stripBytes/uint32(max(height, 1)*v.Len()*size32))&^3, 4)
}

// A view32 is a matrix of vectors, without its size. It checks no bounds. The imaginary
// part of a complex entry is the vector after the real part.
type view32 struct {
	first        *simd.Float32s
	down, across int // bytes to the next row and to the next column
}

func (a view32) at(i, j int) *simd.Float32s { return step32(a.first, i*a.down+j*a.across) }

// step32 returns the address that many bytes past p.
func step32(p *simd.Float32s, bytes int) *simd.Float32s {
	return (*simd.Float32s)(unsafe.Add(unsafe.Pointer(p), bytes))
}

// from returns the submatrix whose first entry is (i, j).
func (a view32) from(i, j int) view32 { return view32{a.at(i, j), a.down, a.across} }

// t returns the transpose.
func (a view32) t() view32 { return view32{a.first, a.across, a.down} }

// imag returns the imaginary part of a complex matrix.
func (a view32) imag() view32 { return a.part(1) }

// part returns the real part of a matrix, for 0, or the imaginary part, for 1.
func (a view32) part(which int) view32 {
	return view32{step32(a.first, which*int(unsafe.Sizeof(*a.first))), a.down, a.across}
}

// partsAsColumns returns a real view in which each part of an entry is a column of its own. Unless the
// columns of a are adjacent in memory, it shows only the first of them.
func (a view32) partsAsColumns() view32 { return view32{a.first, a.down, int(unsafe.Sizeof(*a.first))} }

// diagonal returns the diagonal, as a column.
func (a view32) diagonal() view32 { return view32{a.first, a.down + a.across, 0} }

// flipRows returns the first n rows in reverse order.
func (a view32) flipRows(n int) view32 { return view32{a.at(n-1, 0), -a.down, a.across} }

// reversed returns an n×n matrix with both rows and columns in reverse order, which
// makes an upper triangle a lower one.
func (a view32) reversed(n int) view32 { return view32{a.at(n-1, n-1), -a.down, -a.across} }

// fill sets every entry of an m×n matrix to x.
func (a view32) fill(m, n int, x simd.Float32s) {
	for i := range m {
		p := a.at(i, 0)
		for rest := n; rest > 0; rest-- {
			*p = x
			p = step32(p, a.across)
		}
	}
}

// clearLower zeroes what is below the diagonal of an m×n matrix.
func (a view32) clearLower(m, n int) {
	var zero simd.Float32s
	for i := 1; i < m; i++ {
		p := a.at(i, 0)
		for rest := min(i, n); rest > 0; rest-- {
			*p = zero
			p = step32(p, a.across)
		}
	}
}

// set copies the m×n matrix b.
func (a view32) set(b view32, m, n int) {
	for i := range m {
		p, q := a.at(i, 0), b.at(i, 0)
		for rest := n; rest > 0; rest-- {
			*p = *q
			p, q = step32(p, a.across), step32(q, b.across)
		}
	}
}

// scale multiplies an m×n matrix by factor. It turns -0 into 0, because the sign of a zero may depend on
// how many sweeps the other lanes needed.
func (a view32) scale(m, n int, factor simd.Float32s) {
	var zero simd.Float32s
	for i := range m {
		p := a.at(i, 0)
		for rest := n; rest > 0; rest-- {
			*p = p.MulAdd(factor, zero)
			p = step32(p, a.across)
		}
	}
}

// exchange swaps the first row of an m×n matrix with the row whose index is in each lane of row. A lane
// whose index is not from 1 to m-1 is left alone.
func (a view32) exchange(row simd.Float32s, m, n int) {
	if lanes32() == 1 { // go straight to the row, as if it were the second of two
		other := int(numbers32(&row)[0])
		if other <= 0 || other >= m {
			return
		}
		a.down, row, m = other*a.down, splat32(1), 2
	}
	one, d := splat32(1), a.across
	j := 0
	for ; j+4 <= n; j += 4 {
		first := a.at(0, j)
		t0, t1, t2, t3 := *first, *step32(first, d), *step32(first, 2*d), *step32(first, 3*d)
		index, p := one, first
		for rest := m - 1; rest > 0; rest-- {
			p = step32(p, a.down)
			chosen, p1, p2, p3 := index.Equal(row), step32(p, d), step32(p, 2*d), step32(p, 3*d)
			t0, *p = p.IfElse(chosen, t0), t0.IfElse(chosen, *p)
			t1, *p1 = p1.IfElse(chosen, t1), t1.IfElse(chosen, *p1)
			t2, *p2 = p2.IfElse(chosen, t2), t2.IfElse(chosen, *p2)
			t3, *p3 = p3.IfElse(chosen, t3), t3.IfElse(chosen, *p3)
			index = index.Add(one)
		}
		*first, *step32(first, d), *step32(first, 2*d), *step32(first, 3*d) = t0, t1, t2, t3
	}
	for ; j < n; j++ {
		first := a.at(0, j)
		t, index, p := *first, one, first
		for rest := m - 1; rest > 0; rest-- {
			p = step32(p, a.down)
			chosen := index.Equal(row)
			t, *p = p.IfElse(chosen, t), t.IfElse(chosen, *p)
			index = index.Add(one)
		}
		*first = t
	}
}
