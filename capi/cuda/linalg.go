//go:build cuda

package cuda

import (
	"fmt"
	"io/fs"
	"math/bits"
	"slices"

	"gophax/gocore/linalg"
	"gophax/internal/vec"
)

// orders maps the size of a matrix to the smallest order, at least that large, for which kernels
// were compiled.
var orders = func() (next []int) {
	for order := 1; order <= blockSize; order++ {
		if _, err := fs.Stat(ptx, ptxPath(fmt.Sprint("linalg_", order))); err == nil {
			next = append(next, slices.Repeat([]int{order}, order+1-len(next))...)
		}
	}
	return next
}()

var maxOrder = len(orders) - 1

// inGroups returns the job of a kernel for real matrices of these sizes, or nil if no kernel takes
// them. Each item gets a group of threads, as in group.cuh. An item is a matrix or, in a solve, one
// panel of a right-hand side: a block of at most maxOrder of its columns.
func (l *launch) inGroups(module, name string, items int, words []int, sizes ...int) *job {
	if !l.isReal("a") || !within(1, maxOrder, sizes...) {
		return nil
	}
	order := orders[slices.Max(sizes)]
	return &job{fmt.Sprint(module, "_", order), Queued, func() {
		kernel := fmt.Sprint(l.instance(name, "a"), "_", order)
		l.start(kernel, items<<bits.Len(uint(order-1)), order*tileStride*l.DType("a").Size(), words)
	}}
}

func solve(l *launch) *job {
	k, structure, transpose := l.Dim("k"), linalg.Structure(l.Int("structure")), l.Int("transpose")
	if !within(0, int(linalg.UpperCholesky), l.Int("structure")) || !within(0, 1, transpose) {
		return nil
	}
	if structure < linalg.LowerCholesky {
		return l.solve(k, structure, transpose)
	}
	// A = L Lᵀ or Uᵀ U takes two triangular solves. The second works in place on the result of the first.
	upper := structure - linalg.LowerCholesky
	first, second := l.solve(k, linalg.LowerTriangular+upper, int(upper)), l.withOperands(0, 2, 2).solve(k, linalg.LowerTriangular+upper, 1-int(upper))
	if first == nil {
		return nil
	}
	return &job{first.module, Queued, func() { first.run(); second.run() }}
}

// inverse launches a solve with a null right-hand side, which the kernel takes as the identity.
func inverse(l *launch) *job { return l.withOperands(0, -1, 1).solve(l.Dim("n"), linalg.General, 0) }

func (l *launch) solve(k int, structure linalg.Structure, transpose int) *job {
	if k == 0 {
		return nil
	}
	n, panels := l.Dim("n"), ceilDiv(k, maxOrder)
	params := solveParams{n: n, k: k, width: ceilDiv(k, panels), panels: panels, structure: int(structure), transpose: transpose}
	return l.inGroups("linalg", "solve", l.Count*panels, wordsOf(params), n)
}

func cholesky(l *launch) *job {
	n, triangle, upper := l.Dim("n"), l.Int("triangle"), l.Int("upper")
	if !within(0, int(linalg.Upper), triangle) || !within(0, 1, upper) {
		return nil
	}
	return l.inGroups("linalg", "cholesky", l.Count, wordsOf(choleskyParams{n: n, triangle: triangle, upper: upper}), n)
}

func qr(l *launch) *job {
	m, n, j, k := l.Dim("m"), l.Dim("n"), l.Dim("j"), l.Dim("k")
	if k != m && k != min(m, n) || j != 0 && j != k {
		return nil
	}
	return l.inGroups("linalg", "qr", l.Count, wordsOf(qrParams{m: m, n: n, qColumns: j, rRows: k}), m, n)
}

// det launches det, slogdet or cofactors.
func det(l *launch) *job {
	p := detParams{n: l.Dim("n"), logarithmic: vec.OneIf(l.Name() == "slogdet"), cofactors: vec.OneIf(l.Name() == "cofactors")}
	return l.inGroups("spectral", "det", l.Count, wordsOf(p), p.n)
}

func eigh(l *launch) *job {
	n, j, triangle := l.Dim("n"), l.Dim("j"), l.Int("triangle")
	if j != 0 && j != n || !within(0, int(linalg.Upper), triangle) {
		return nil
	}
	return l.inGroups("spectral", "eigh", l.Count, wordsOf(eighParams{n: n, triangle: triangle, vectors: j}), n)
}

func svd(l *launch) *job {
	m, n, k, vectors := l.Dim("m"), l.Dim("n"), l.Dim("k"), [2]int{l.Dim("i"), l.Dim("j")}
	if k != min(m, n) || !slices.Contains([][2]int{{0, 0}, {k, k}, {m, n}}, vectors) {
		return nil
	}
	return l.inGroups("spectral", "svd", l.Count, wordsOf(svdParams{m: m, n: n, uColumns: vectors[0], vRows: vectors[1]}), m, n)
}

func polar(l *launch) *job {
	m, n, order, left := l.Dim("m"), l.Dim("n"), l.Dim("k"), vec.OneIf(l.Int("left") != 0)
	if order != [2]int{n, m}[left] {
		return nil
	}
	// Here uColumns only has to be positive, so that the kernel finds the singular vectors.
	return l.inGroups("spectral", "svd", l.Count, wordsOf(svdParams{m: m, n: n, uColumns: n, order: order, left: left}), m, n)
}
