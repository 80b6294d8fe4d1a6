//go:build go1.27 && goexperiment.simd

package packed

import (
	"cmp"
	"math"
	"simd"
	"slices"

	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A basis32 collects the swaps, reflections and rotations whose product is the eigenvectors of one matrix, or
// its left or right singular vectors. That product is rows×cols, and cols is 0 if it is not wanted.
type basis32 struct {
	rows, cols, n int
	origins       []int  // the row of the input that each row came from
	taus, column  view32 // the τ of each reflector, and working storage for one
	rotated       pack32 // a panel with the transpose of the n×n product of the rotations
	work          pack32 // a panel for the whole product, and two spare rows
}

func newBasis32(mem *scratch.Arena, rows, n, cols int) *basis32 {
	return &basis32{
		rows: rows, cols: cols, n: n, origins: scratch.Make[int](mem, rows), taus: newColumn32(mem, n), column: newColumn32(mem, rows),
		rotated: newPanel32(mem, n), work: newWorkPack32(mem, rows+2, blocks32(max(cols, n))|1, 1),
	}
}

// start sets the basis to the identity, and makes r rotate it.
func (b *basis32) start(r *rotations32) {
	for i := range b.origins {
		b.origins[i] = i
	}
	n := min(b.n, b.cols)
	b.rotated.readIdentity(&unpermuted, n, n)
	// No rotation waits, because applying one to a panel takes less time than finding the next.
	r.first, r.down, r.across, r.now = b.rotated.first, b.rotated.across, b.rotated.down, blocks32(n)
}

// swap records a swap of rows i and k of the basis. It also swaps those columns in the first m rows of g.
func (b *basis32) swap(g strided32, i, k, m int) {
	b.origins[i], b.origins[k] = b.origins[k], b.origins[i]
	for row := range m {
		p, q := g.word(row, i), g.word(row, k)
		*p, *q = *q, *p
	}
}

// householder finds reflector k, which takes the row x of m numbers to β e₀, and overwrites x with its v.
func (b *basis32) householder(x strided32, k, m int) (tau, beta simd.Float32s) {
	for i := range m {
		*b.column.at(i, 0) = x.splat(0, i)
	}
	tau = b.column.householder(m)
	beta, *b.column.first, *b.taus.at(k, 0) = *b.column.first, splat32(1), tau
	x.set(b.column.t().lane(0), 1, m)
	return tau, beta
}

// multiply forms the basis in b.work, with its first n columns in the given order. Reflector k is in row k of
// g, from the column k + offset on.
func (b *basis32) multiply(order *permutation, g strided32, offset int) {
	q, blocks := b.work.scalars(), blocks32(b.cols)
	b.work.fill(b.rows, blocks, simd.Float32s{})
	for j, from := range order[:b.n] {
		q.t().from(j, 0).set(b.rotated.scalars().from(int(from), 0), 1, b.n)
	}
	for j := b.n; j < b.cols; j++ {
		storeNumber32(q.number(j, j), splat32(1))
	}
	for k := b.n - offset - 1; k >= 0; k-- {
		v, rest, w, m := g.from(k, k+offset), b.work.from(k+offset, 0), b.work.from(b.rows, 0), b.rows-k-offset
		w.setRowProduct(*b.taus.at(k, 0), v, rest, m, blocks)
		rest.addTile(v.t(), w, m, 1, blocks)
	}
}

// store stores what multiply has formed, or NaN if the scale is NaN.
func (b *basis32) store(to strided32, scale simd.Float32s) {
	b.work.scale(b.rows, blocks32(b.cols), scale.Div(scale))
	for i, row := range b.origins {
		to.from(row, 0).set(b.work.scalars().from(i, 0), 1, b.cols)
	}
}

// standardiseSigns negates each of the first n columns of v whose weighted sum is negative, and the same column
// of u, which has m rows. So the packed and blocked kernels agree on signs. Row i of v holds entry rows[i] of the
// vectors. The weights are too irregular for a symmetric vector to cancel.
func (v view32) standardiseSigns(rows []int, n int, u view32, m int) {
	for j := range n {
		var zero, sum simd.Float32s
		for i, row := range rows {
			sum = v.at(i, j).MulAdd(splat32(signWeights32[row]), sum)
		}
		sign := splat32(-1).IfElse(sum.Less(zero), splat32(1))
		v.t().from(j, 0).scale(1, len(rows), sign)
		u.t().from(j, 0).scale(1, m, sign)
	}
}

var signWeights32, rowNumbers32 = func() (weights [MaxBlocked]float32, rows [MaxBlocked]int) {
	for i := range weights {
		weights[i], rows[i] = float32(math.Sin(float64((i+1)*(i+1)))), i
	}
	return weights, rows
}()

// ascending32 returns the order that sorts the first lanes of d.
func ascending32(d []simd.Float32s) permutation {
	var values [MaxBlocked]float32
	for k := range d {
		storeNumber32(&values[k], d[k])
	}
	vec.Leave()
	order := unpermuted
	slices.SortFunc(order[:len(d)], func(i, j uint8) int { return cmp.Compare(values[i], values[j]) })
	return order
}

// greatest returns the index of the first of a row's n numbers that has the greatest modulus. It also returns
// an integer that grows with that modulus, and is 0 only for 0.
func (g strided32) greatest(n int) (index int, size word32) {
	for j := range n {
		if bits := *g.word(0, j) << 1; bits > size {
			index, size = j, bits
		}
	}
	return index, size
}

// rowOfGreatest returns a row that holds the largest entry of an m×n matrix.
func (g strided32) rowOfGreatest(m, n int) (row int) {
	var most word32
	for i := range m {
		if _, size := g.from(i, 0).greatest(n); size > most {
			row, most = i, size
		}
	}
	return row
}
