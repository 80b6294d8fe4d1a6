package hierarchy

import (
	"math"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/vec"
)

// A split is the best way to make a shortcut: from two others that meet at a pivot of a front, or, if the
// front is None, from an arc. runnerUp is the length of the next best way.
type split struct {
	front, tail, via, head int32 // the last three are rows of the front
	firstArc, lastArc      int32 // in [Hierarchy.arcs], the first and the last of the shortest parallel arcs
	length, runnerUp       float64
}

// bestSplit splits the shortcut in a slot, whose head and tail are positions. It tries the slot's arcs, and each
// triangle, which is a path through one node that comes before both ends. It skips any that is too long to tie,
// where widestTie is the greatest difference in length that counts as a tie.
func (m *Metric) bestSplit(head, tail, slot int32, widestTie float64) split {
	tooLong := math.Nextafter(m.lengths[slot]+2*widestTie, inf)
	best, earlier := split{front: frontal.None, length: tooLong, runnerUp: tooLong}, min(head, tail)
	for i := m.arcs.First[earlier]; i < m.arcs.First[earlier+1]; i++ {
		if m.slotOfArc[i] != slot {
			continue
		}
		switch length := m.arcLengths[m.arcs.Head[i]]; {
		case length < best.length:
			best.firstArc, best.lastArc, best.length, best.runnerUp = i, i, length, best.length
		case length == best.length:
			best.lastArc = i
		default:
			best.runnerUp = min(best.runnerUp, length)
		}
	}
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
			m.tryPivots(&best, a, m.rowInHolder[i], m.rowInHolder[j])
		}
		i, j = i+int32(vec.OneIf(a <= b)), j+int32(vec.OneIf(b <= a))
	}
	return best
}

// skipTo returns the first index whose number is at least x, if that is far beyond i, as in a hub's list; or else i.
func skipTo(sorted []int32, i, x int32) int32 {
	if far := int(i) + 32; far < len(sorted) && sorted[far] < x {
		skipped, _ := slices.BinarySearch(sorted[far:], x)
		return int32(far + skipped)
	}
	return i
}

// tryPivots improves a split by the paths through those pivots of a front that come before both ends.
func (m *Metric) tryPivots(best *split, front, head, tail int32) {
	f := &m.Fronts[front]
	into, size, runnerUp := m.lengths[m.firstSlot[front]+tail:], int(f.Size), best.runnerUp
	for via, onward := range m.lengths[m.rowSlot(front, head):][:min(head, tail, f.Hi-f.Lo)] {
		if onward >= runnerUp {
			continue // without reading the other half, which is likely to miss the cache
		}
		if length := into[via*size] + onward; length < runnerUp {
			if runnerUp = length; length < best.length {
				runnerUp, *best = best.length, split{front: front, tail: tail, via: int32(via), head: head, length: length}
			}
		}
	}
	best.runnerUp = runnerUp
}
