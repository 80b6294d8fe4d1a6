//go:build cuda

package cuda

import "gophax/gocore/linalg"

const maxOrder = 32

// columns is the grid of a thread for each column, with a row to spare.
func (l *launch) columns(items, columns, rows int) grid {
	return grid{items, columns, (rows + 1) * l.DType("a").Size()}
}

func solve(l *launch) error {
	n, k, structure, transpose := l.Dim("n"), l.Dim("k"), l.Int("structure"), l.Int("transpose")
	if !l.isReal("a") || !within(1, maxOrder, n) || k == 0 ||
		!within(0, int(linalg.UnitUpperTriangular), structure) || !within(0, 1, transpose) {
		return errReplay
	}
	width := min(k, maxOrder)
	panels := (k + width - 1) / width
	return l.start(l.named("solve", "a"), l.columns(l.Count*panels, n+width, n), n, k, width, structure, transpose)
}

func cholesky(l *launch) error {
	n, triangle, upper := l.Dim("n"), l.Int("triangle"), l.Int("upper")
	if !l.isReal("a") || !within(1, maxOrder, n) || !within(0, int(linalg.Upper), triangle) || !within(0, 1, upper) {
		return errReplay
	}
	return l.start(l.named("cholesky", "a"), l.columns(l.Count, n, n), n, triangle, upper)
}

func qr(l *launch) error {
	m, n, j, k := l.Dim("m"), l.Dim("n"), l.Dim("j"), l.Dim("k")
	if !within(1, maxOrder, m, n) || k != m && k != min(m, n) || j != 0 && j != k {
		return errReplay
	}
	return l.start(l.named("qr", "a"), l.columns(l.Count, n+m*min(j, 1), m), m, n, j, k)
}

func product(l *launch) error {
	m, k, n := l.Dim("m"), l.Dim("k"), l.Dim("n")
	return l.start(l.named("product", "a"), each(l.Count*m*n), m, k, n)
}
