package markov

import (
	"context"
	"math"
	"math/bits"

	"gophax/internal/scratch"
)

// A reduction eliminates exactly the nodes that have few neighbours, fewest first (Tinney and
// Walker, 1967). That removes the paths, trees and strips on which walks linger. The rest, the
// core, is a chain in its own right, and well knit.
//
// The pattern is kept symmetric. Slot s holds an entry, and slot s^1 its mirror image.
type reduction struct {
	column []int32   // by slot
	value  []float64 // by slot
	loop   []float64 // by node: the entry on the diagonal

	links []Transition
	slots []int32 // by link, unless it is a loop or comes from node 0

	order  []pivot
	around []int32 // for each pivot in turn, the slots of its row
	joins  []int32 // likewise, the slot that joins each pair of those

	core       []int32 // its nodes, with node 0 first
	coreLinks  []Transition
	coreSlots  []int32 // by link of the core, unless it is a loop
	coreChance []float64
	coreRight  []float64
	sweeps     sweeps
}

type pivot struct{ node, degree int32 }

// mostNeighbours is the greatest degree at which a node is eliminated.
const mostNeighbours = 32

// A pattern is the graph of a reduction while it is being made.
type pattern struct {
	column []int32
	next   []int32 // by slot: one more than the next slot of its row
	latest []int32 // by node: one more than the first
	degree []int32 // by node; -1 once it is eliminated
	table  []int32 // a hash table of even slots, plus one
}

// slot finds the entry in row u and column v, and makes it if need be.
func (p *pattern) slot(u, v int32) int32 {
	lo, hi := min(u, v), max(u, v)
	at, _ := bits.Mul64((uint64(lo)<<32|uint64(hi))*0x9e3779b97f4a7c15, uint64(len(p.table)))
	for ; p.table[at] != 0; at = (at + 1) % uint64(len(p.table)) {
		if s := p.table[at] - 1; p.column[s] == hi && p.column[s+1] == lo {
			return s + int32(oneIf(u > v))
		}
	}
	s := int32(len(p.column))
	p.column, p.next = append(p.column, hi, lo), append(p.next, p.latest[lo], p.latest[hi])
	p.table[at], p.latest[lo], p.latest[hi] = s+1, s+1, s+2
	p.degree[u]++
	p.degree[v]++
	return s + int32(oneIf(u > v))
}

// appendRow appends the slots that join u to nodes which are not yet eliminated.
func (p *pattern) appendRow(slots []int32, u int32) []int32 {
	for s := p.latest[u] - 1; s >= 0; s = p.next[s] - 1 {
		if p.degree[p.column[s]] >= 0 {
			slots = append(slots, s)
		}
	}
	return slots
}

// reduce chooses what to eliminate. Its work and its fill are in proportion to the graph.
func reduce(ctx context.Context, mem *scratch.Arena, n int, links []Transition) (*reduction, error) {
	room, work := min(8*len(links)+1<<16, math.MaxInt32-1), 64*(n+len(links))
	if 2*len(links) > room {
		return nil, ErrSlow
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	p := &pattern{
		column: scratch.Make[int32](mem, room)[:0], next: scratch.Make[int32](&temporary, room)[:0],
		latest: scratch.Zeros[int32](&temporary, n), degree: scratch.Zeros[int32](&temporary, n), table: scratch.Zeros[int32](&temporary, room),
	}
	r := &reduction{links: links, slots: scratch.Make[int32](mem, len(links)), order: scratch.Make[pivot](mem, n)[:0]}
	for i, l := range links {
		if l.Tail != 0 && l.Tail != l.Head {
			r.slots[i] = p.slot(l.Head, l.Tail)
		}
	}

	var waiting [mostNeighbours + 1][]int32 // by degree, with entries that are out of date
	least := 0
	offer := func(u int32) {
		if d := int(p.degree[u]); d <= mostNeighbours {
			waiting[d], least = append(scratch.Grow(&temporary, waiting[d], 1), u), min(least, d)
		}
	}
	for u := 1; u < n; u++ {
		offer(int32(u))
	}
	for least <= mostNeighbours && len(p.column)+least*least <= room && len(r.joins) < work {
		if len(waiting[least]) == 0 {
			least++
			continue
		}
		u := waiting[least][len(waiting[least])-1]
		if waiting[least] = waiting[least][:len(waiting[least])-1]; int(p.degree[u]) != least {
			continue
		}
		for _, s := range r.eliminate(mem, p, u) {
			offer(p.column[s])
		}
		if len(r.order)%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	r.keepCore(mem, p)
	return r, nil
}

// eliminate joins all of u's neighbours to each other, and returns its row.
func (r *reduction) eliminate(mem *scratch.Arena, p *pattern, u int32) []int32 {
	start, degree := len(r.around), int(p.degree[u])
	r.around, r.joins = p.appendRow(scratch.Grow(mem, r.around, degree), u), scratch.Grow(mem, r.joins, degree*degree/2)
	r.order, p.degree[u] = append(r.order, pivot{u, int32(degree)}), -1
	row := r.around[start:]
	for i, s := range row {
		p.degree[p.column[s]]--
		for _, t := range row[:i] {
			r.joins = append(r.joins, p.slot(p.column[s], p.column[t]))
		}
	}
	return row
}

func (r *reduction) keepCore(mem *scratch.Arena, p *pattern) {
	n := len(p.degree)
	number, count := scratch.Make[int32](mem, n), 0
	r.core = scratch.Make[int32](mem, n-len(r.order))[:0]
	for u, degree := range p.degree {
		if degree >= 0 {
			number[u], r.core, count = int32(len(r.core)), append(r.core, int32(u)), count+1+int(degree)
		}
	}
	r.coreLinks, r.coreSlots = scratch.Make[Transition](mem, count)[:0], scratch.Make[int32](mem, count)[:0]
	for _, u := range r.core[1:] {
		start := len(r.coreSlots)
		r.coreSlots = p.appendRow(r.coreSlots, u)
		for _, s := range r.coreSlots[start:] {
			r.coreLinks = append(r.coreLinks, Transition{Tail: number[p.column[s]], Head: number[u]})
		}
		r.coreLinks, r.coreSlots = append(r.coreLinks, Transition{Tail: number[u], Head: number[u]}), append(r.coreSlots, 0)
	}
	r.column, r.value, r.loop = p.column, scratch.Make[float64](mem, len(p.column)), scratch.Make[float64](mem, n)
	r.coreChance, r.coreRight = scratch.Make[float64](mem, len(r.coreLinks)), scratch.Make[float64](mem, len(r.core))
}

// compute does the elimination for these chances.
func (r *reduction) compute(chance []float64) error {
	value := r.value
	clear(value)
	clear(r.loop)
	for i, l := range r.links {
		if l.Tail == l.Head {
			r.loop[l.Head] += chance[i]
		} else if l.Tail != 0 {
			value[r.slots[i]] += chance[i]
		}
	}
	around, joins := r.around, r.joins
	for _, p := range r.order {
		row, leaving := around[:p.degree], 1-r.loop[p.node]
		if !(leaving > math.Inf(-1)) {
			return ErrOverflow
		}
		if leaving <= leastPivot {
			return ErrSingular
		}
		for i, s := range row {
			in, out := value[s^1]/leaving, value[s]/leaving
			r.loop[r.column[s]] += in * value[s]
			for j, t := range row[:i] {
				value[joins[j]] += in * value[t]
				value[joins[j]^1] += value[t^1] * out
			}
			joins = joins[i:]
		}
		around = around[p.degree:]
	}
	for i, l := range r.coreLinks {
		if l.Tail == l.Head {
			r.coreChance[i] = r.loop[r.core[l.Head]]
		} else {
			r.coreChance[i] = value[r.coreSlots[i]]
		}
	}
	return nil
}

// solve is [Chain.Solve].
func (r *reduction) solve(ctx context.Context, mem *scratch.Arena, b []float64, transposed bool, tolerance float64) error {
	flip, at := int32(oneIf(transposed)), 0
	for _, p := range r.order {
		x := b[p.node] / (1 - r.loop[p.node])
		for _, s := range r.around[at:][:p.degree] {
			b[r.column[s]] += r.value[s^1^flip] * x
		}
		at += int(p.degree)
	}
	for i, u := range r.core {
		r.coreRight[i] = b[u]
	}
	if err := r.sweeps.load(mem, len(r.core), r.coreLinks, r.coreChance, transposed); err != nil {
		return err
	}
	// The longest run keeps at most 256 MB of directions, unless the graph is huge.
	if err := r.sweeps.solve(ctx, mem, r.coreRight, tolerance, min(max(1<<24/len(r.core), 48), 384)); err != nil {
		return err
	}
	for i, u := range r.core {
		b[u] = r.coreRight[i]
	}
	for i := len(r.order) - 1; i >= 0; i-- {
		p := r.order[i]
		at -= int(p.degree)
		for _, s := range r.around[at:][:p.degree] {
			b[p.node] += r.value[s^flip] * b[r.column[s]]
		}
		b[p.node] /= 1 - r.loop[p.node]
	}
	return nil
}
