//go:build cuda

package cuda

import (
	"fmt"
	"io/fs"
	"math/bits"

	"gophax/gocore/linalg"
)

const maxOrder = 32

// orders has, for each size of matrix, the least order from there on that has a module.
var orders = func() (next [maxOrder + 1]int) {
	order := maxOrder
	for n := maxOrder; n > 0; n-- {
		if _, err := fs.Stat(ptx, ptxPath(linalgModule(n))); err == nil {
			order = n
		}
		next[n] = order
	}
	return next
}()

func linalgModule(order int) string { return fmt.Sprint("linalg_", order) }

// startGroups queues the op's kernel for matrices of a size, with a Group of group.cuh for each item.
func (l *launch) startGroups(items, size int, words ...int) error {
	order := orders[size]
	k := kernel{linalgModule(order), fmt.Sprintf("%s_%s_%d", l.Name(), l.DType("a"), order)}
	return l.start(k, items<<bits.Len(uint(order-1)), order*(blockSize+1)*l.DType("a").Size(), words...)
}

func solve(l *launch) error {
	n, k, structure, transpose := l.Dim("n"), l.Dim("k"), l.Int("structure"), l.Int("transpose")
	if !l.isReal("a") || !within(1, maxOrder, n) || k == 0 ||
		!within(0, int(linalg.UnitUpperTriangular), structure) || !within(0, 1, transpose) {
		return errReplay
	}
	panels := (k + maxOrder - 1) / maxOrder
	return l.startGroups(l.Count*panels, n, n, k, (k+panels-1)/panels, panels, structure, transpose)
}

func cholesky(l *launch) error {
	n, triangle, upper := l.Dim("n"), l.Int("triangle"), l.Int("upper")
	if !l.isReal("a") || !within(1, maxOrder, n) || !within(0, int(linalg.Upper), triangle) || !within(0, 1, upper) {
		return errReplay
	}
	return l.startGroups(l.Count, n, n, triangle, upper)
}

func qr(l *launch) error {
	m, n, j, k := l.Dim("m"), l.Dim("n"), l.Dim("j"), l.Dim("k")
	if !within(1, maxOrder, m, n) || k != m && k != min(m, n) || j != 0 && j != k {
		return errReplay
	}
	return l.startGroups(l.Count, max(m, n), m, n, j, k)
}
