// Package alloctest helps tests to count heap allocations, and to catch reads past a slice.
package alloctest

import "testing"

// Least returns the fewest allocations in any of several calls of f. A mean would not do:
// under the race detector, a sync.Pool drops items at random.
func Least(f func()) int {
	least := testing.AllocsPerRun(1, f)
	for range 30 {
		least = min(least, testing.AllocsPerRun(1, f))
	}
	return int(least)
}
