package hierarchy

import (
	"math"
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/vec"
)

// split looks for the triangles of a shortcut, whose head and tail are positions. A triangle is a path through one node
// that comes before both ends. split returns how many are no longer than bound, and the halves of one of those, which
// need not be the shortest. It does not try the shortcut's arcs; [Shortcuts.loadArcs] does.
func (m *Metric) split(head, tail int32, bound float64) (count int, h halves) {
	// A triangle is in a front that holds both ends.
	fronts := m.holders.Head
	i, iEnd, j, jEnd := m.holders.First[head], m.holders.First[head+1], m.holders.First[tail], m.holders.First[tail+1]
	if head > tail {
		i = skipTo(fronts[:iEnd], i, fronts[j])
	} else {
		j = skipTo(fronts[:jEnd], j, fronts[i])
	}
	for i < iEnd && j < jEnd {
		a, b := fronts[i], fronts[j]
		if a == b {
			f, headRow, tailRow := &m.Fronts[a], m.rowInHolder[i], m.rowInHolder[j]
			into, onward := m.firstSlot[a]+tailRow, m.rowSlot(a, headRow)
			n, via := countShort(storage.Uncheck(m.lengths[into:]), int(f.Size), m.lengths[onward:][:min(headRow, tailRow, f.Hi-f.Lo)], bound)
			if count += n; n > 0 {
				h = halves{into + int32(via)*f.Size, onward + int32(via)}
			}
		}
		i, j = i+int32(vec.OneIf(a <= b)), j+int32(vec.OneIf(b <= a))
	}
	return count, h
}

// skipTo returns the first index whose number is at least x, if that is far beyond i, as in a hub's list; or else i.
func skipTo(sorted []int32, i, x int32) int32 {
	if far := int(i) + 32; far < len(sorted) && sorted[far] < x {
		skipped, _ := slices.BinarySearch(sorted[far:], x)
		return int32(far + skipped)
	}
	return i
}

// countShort returns how many k have into[k·stride] + onward[k] at most bound, and the last such k. To avoid a branch, it
// compares the bits as integers, so no length may be negative or −0.
//
//go:noinline
func countShort(into storage.Unchecked[float64], stride int, onward []float64, bound float64) (count, last int) {
	above := int(math.Float64bits(bound)) + 1
	for k, length := range onward {
		isShort := (int(math.Float64bits(*into.At(k * stride)+length)) - above) >> 63
		count, last = count-isShort, max(last, k&isShort)
	}
	return count, last
}
