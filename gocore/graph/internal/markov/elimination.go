package markov

import (
	"context"
	"math"
	"math/bits"

	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// An elimination is Gaussian elimination of only the nodes that have few neighbours, in order of minimum
// degree (Tinney and Walker, 1967). That removes the paths, trees and strips in which walks take long.
// What remains, the core, is a well-connected chain, which is solved by iteration.
//
// The pattern is kept symmetric. An entry of P off the diagonal is stored in a slot s, and its transpose in s^1.
type elimination struct {
	column []int32   // by slot
	value  []float64 // by slot
	loop   []float64 // by node: the entry on the diagonal

	transitions []Transition
	slots       []int32 // each transition's slot; unused for a loop, or if the tail is node 0

	order     []pivot
	rows      []int32 // for each pivot in turn, the slots of its row
	fillSlots []int32 // likewise, for each pair of its neighbours, the slot of the entry that joins them

	core            []int32 // the nodes that remain, with node 0 first
	coreTransitions []Transition
	coreSlots       []int32 // the slot of each transition of the core; unused for a loop
	coreProb        []float64
	coreRHS         []float64
	gcr             gcr
}

type pivot struct{ node, degree int32 }

// maxDegree is the greatest degree at which a node is eliminated.
const maxDegree = 32

// A pattern is the elimination graph, while the order is being chosen.
type pattern struct {
	column []int32
	next   []int32 // by slot: the next slot of its row, plus one
	latest []int32 // by node: the slot last added, which heads its row's list, plus one
	degree []int32 // by node; -1 once it is eliminated
	table  []int32 // a hash table of even slots, plus one
}

// slot finds the entry in row u and column v, and makes it if need be.
func (p *pattern) slot(u, v int32) int32 {
	lo, hi := min(u, v), max(u, v)
	at, _ := bits.Mul64((uint64(lo)<<32|uint64(hi))*0x9e3779b97f4a7c15, uint64(len(p.table)))
	for ; p.table[at] != 0; at = (at + 1) % uint64(len(p.table)) {
		if s := p.table[at] - 1; p.column[s] == hi && p.column[s+1] == lo {
			return s + int32(vec.OneIf(u > v))
		}
	}
	s := int32(len(p.column))
	p.column, p.next = append(p.column, hi, lo), append(p.next, p.latest[lo], p.latest[hi])
	p.table[at], p.latest[lo], p.latest[hi] = s+1, s+1, s+2
	p.degree[u]++
	p.degree[v]++
	return s + int32(vec.OneIf(u > v))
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

// newElimination chooses what to eliminate. Its work and its fill are in proportion to the graph.
func newElimination(ctx context.Context, mem *scratch.Arena, n int, transitions []Transition) (*elimination, error) {
	capacity, work := min(8*len(transitions)+1<<16, math.MaxInt32-1), 64*(n+len(transitions))
	if 2*len(transitions) > capacity {
		return nil, ErrSlow
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	p := &pattern{
		column: scratch.Make[int32](mem, capacity)[:0], next: scratch.Make[int32](&temporary, capacity)[:0],
		latest: scratch.Zeros[int32](&temporary, n), degree: scratch.Zeros[int32](&temporary, n), table: scratch.Zeros[int32](&temporary, capacity),
	}
	r := &elimination{transitions: transitions, slots: scratch.Make[int32](mem, len(transitions)), order: scratch.Make[pivot](mem, n)[:0]}
	for i, t := range transitions {
		if t.Tail != 0 && t.Tail != t.Head {
			r.slots[i] = p.slot(t.Head, t.Tail)
		}
	}

	var waiting [maxDegree + 1][]int32 // by degree, including entries that are out of date
	least := 0
	offer := func(u int32) {
		if d := int(p.degree[u]); d <= maxDegree {
			waiting[d], least = append(scratch.Grow(&temporary, waiting[d], 1), u), min(least, d)
		}
	}
	for u := 1; u < n; u++ {
		offer(int32(u))
	}
	for least <= maxDegree && len(p.column)+least*least <= capacity && len(r.fillSlots) < work {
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
func (r *elimination) eliminate(mem *scratch.Arena, p *pattern, u int32) []int32 {
	start, degree := len(r.rows), int(p.degree[u])
	r.rows, r.fillSlots = p.appendRow(scratch.Grow(mem, r.rows, degree), u), scratch.Grow(mem, r.fillSlots, degree*degree/2)
	r.order, p.degree[u] = append(r.order, pivot{u, int32(degree)}), -1
	row := r.rows[start:]
	for i, s := range row {
		p.degree[p.column[s]]--
		for _, t := range row[:i] {
			r.fillSlots = append(r.fillSlots, p.slot(p.column[s], p.column[t]))
		}
	}
	return row
}

// keepCore numbers the nodes that remain, lists the transitions among them, and allocates the values.
func (r *elimination) keepCore(mem *scratch.Arena, p *pattern) {
	n := len(p.degree)
	number, count := scratch.Make[int32](mem, n), 0
	r.core = scratch.Make[int32](mem, n-len(r.order))[:0]
	for u, degree := range p.degree {
		if degree >= 0 {
			number[u], r.core, count = int32(len(r.core)), append(r.core, int32(u)), count+1+int(degree)
		}
	}
	r.coreTransitions, r.coreSlots = scratch.Make[Transition](mem, count)[:0], scratch.Make[int32](mem, count)[:0]
	for _, u := range r.core[1:] {
		start := len(r.coreSlots)
		r.coreSlots = p.appendRow(r.coreSlots, u)
		for _, s := range r.coreSlots[start:] {
			r.coreTransitions = append(r.coreTransitions, Transition{Tail: number[p.column[s]], Head: number[u]})
		}
		r.coreTransitions, r.coreSlots = append(r.coreTransitions, Transition{Tail: number[u], Head: number[u]}), append(r.coreSlots, 0)
	}
	r.column, r.value, r.loop = p.column, scratch.Make[float64](mem, len(p.column)), scratch.Make[float64](mem, n)
	r.coreProb, r.coreRHS = scratch.Make[float64](mem, len(r.coreTransitions)), scratch.Make[float64](mem, len(r.core))
}

// compute does the elimination for these probabilities.
func (r *elimination) compute(prob []float64) error {
	value := r.value
	clear(value)
	clear(r.loop)
	for i, t := range r.transitions {
		if t.Tail == t.Head {
			r.loop[t.Head] += prob[i]
		} else if t.Tail != 0 {
			value[r.slots[i]] += prob[i]
		}
	}
	rows, fillSlots := r.rows, r.fillSlots
	for _, p := range r.order {
		row, leaving := rows[:p.degree], 1-r.loop[p.node]
		if !(leaving > math.Inf(-1)) {
			return ErrOverflow
		}
		if leaving <= minPivot {
			return ErrSingular
		}
		for i, s := range row {
			in, out := value[s^1]/leaving, value[s]/leaving
			r.loop[r.column[s]] += in * value[s]
			for j, t := range row[:i] {
				value[fillSlots[j]] += in * value[t]
				value[fillSlots[j]^1] += value[t^1] * out
			}
			fillSlots = fillSlots[i:]
		}
		rows = rows[p.degree:]
	}
	for i, t := range r.coreTransitions {
		if t.Tail == t.Head {
			r.coreProb[i] = r.loop[r.core[t.Head]]
		} else {
			r.coreProb[i] = value[r.coreSlots[i]]
		}
	}
	return nil
}

// solve does [Chain.Solve] by substitution on the eliminated nodes and iteration on the core.
func (r *elimination) solve(ctx context.Context, mem *scratch.Arena, b []float64, transposed bool, tolerance float64) error {
	flip, at := int32(vec.OneIf(transposed)), 0
	for _, p := range r.order {
		x := b[p.node] / (1 - r.loop[p.node])
		for _, s := range r.rows[at:][:p.degree] {
			b[r.column[s]] += r.value[s^1^flip] * x
		}
		at += int(p.degree)
	}
	for i, u := range r.core {
		r.coreRHS[i] = b[u]
	}
	if err := r.gcr.load(mem, len(r.core), r.coreTransitions, r.coreProb, transposed); err != nil {
		return err
	}
	// The longest restart keeps at most 256 MB of directions, unless the graph is huge.
	if err := r.gcr.solve(ctx, mem, r.coreRHS, tolerance, min(max(1<<24/len(r.core), 48), 384)); err != nil {
		return err
	}
	for i, u := range r.core {
		b[u] = r.coreRHS[i]
	}
	for i := len(r.order) - 1; i >= 0; i-- {
		p := r.order[i]
		at -= int(p.degree)
		for _, s := range r.rows[at:][:p.degree] {
			b[p.node] += r.value[s^flip] * b[r.column[s]]
		}
		b[p.node] /= 1 - r.loop[p.node]
	}
	return nil
}
