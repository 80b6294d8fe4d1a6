package search

import (
	"context"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// margin widens a limit, to include the distances that round down to it or tie with it.
const margin = 1 + 1e-6

// Run searches from the sources, and sets Dist and Order. It may also reach nodes beyond its goal.
//
// The method is Δ-stepping (Meyer and Sanders, 2003). It scans all the nodes of one bucket together, so
// its loops are long and have no branches on the data. An arc that is shorter than a bucket can make it
// scan a node again, and a [widthController] keeps that work to O(V + E). The distances have the same
// bits at any width.
func (s *Search) Run(ctx context.Context, g storage.Graph, sources []int32, goal Goal) error {
	if signed := g.Signed(); signed != nil {
		return s.BellmanFord(ctx, signed, sources, storage.None)
	}
	s.reset()
	s.priority, s.heuristic = s.Dist, nil
	widths, partitions := g.Widths(), 0
	control := widthController{width: widths.Serial, allowance: 1 + s.Arcs/max(2*s.Nodes, 1)}
	if goal.Heuristic != nil && len(goal.Targets) == 1 {
		s.heuristic, s.target, s.estimates = goal.Heuristic, goal.Targets[0], scratch.Resize(s.mem, s.estimates, s.Nodes)
		s.priority = s.estimates
		control.width /= 4 // A*'s priorities rise less along an arc than distances do
	} else if goal.Parallel && widths.Parallel > 0 {
		if partitions = countPartitions(s.Nodes, g.Bandwidth()); partitions > 0 {
			control.width = widths.Parallel
		}
	}
	s.setWidth(control.width)
	for _, source := range sources {
		s.Dist[source] = 0
	}
	s.enqueue(sources)
	for i, source := range sources {
		if s.isNoThrough(source) {
			s.scan(g, s.admit(sources[i:i+1]))
		}
	}
	withoutHeuristic := Goal{Limit: goal.Limit, Targets: goal.Targets}
	goal.Limit = max(goal.Limit*margin, 0)
	awaited, maxInsertions := goal.Targets, s.Insertions+16*s.Nodes+s.Arcs
	for round := 1; ; round++ {
		key := s.peek()
		if key > s.key(goal.Limit) {
			s.stop(goal.Limit)
			return nil
		}
		batch := s.admit(s.pop(key))
		rescannedArcs := 0
		for _, node := range s.rescanned {
			rescannedArcs += 1 + g.Degree(node)
			s.repeats = true
		}
		s.scan(g, s.dropNoThrough(batch))

		for len(awaited) > 0 && s.Reached(awaited[0]) {
			if awaited = awaited[1:]; len(awaited) == 0 {
				goal.Limit = min(goal.Limit, s.farthest(goal.Targets)*margin)
			}
		}
		if width, changed := control.update(&s.radixHeap, len(batch), len(s.rescanned), rescannedArcs); changed {
			s.rebuild(func() { s.setWidth(width) })
		}
		if partitions > 0 && len(s.Order) >= serialScans && s.offset > 0 {
			if err := s.runParallel(ctx, g, partitions, goal); err != nil {
				return err
			}
			partitions = 0
		}
		// Rounding can make a heuristic inconsistent, and then nothing bounds the repeated scans.
		if s.heuristic != nil && s.Insertions > maxInsertions {
			s.stop(-1)
			return s.Run(ctx, g, sources, withoutHeuristic)
		}
		if goal.MaxScans > 0 && len(s.Order) >= goal.MaxScans {
			s.stop(-1)
			return nil
		}
		if round%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (s *Search) scan(g storage.Graph, nodes []int32) {
	s.lowered = g.Relax(s.mem, s.lowered, s.Dist, nodes)
	s.enqueue(s.lowered)
}

func (s *Search) enqueue(nodes []int32) {
	if s.heuristic != nil {
		s.rewind(s.heuristic.Estimate(s.priority, s.Dist, nodes, s.target))
	}
	s.push(nodes)
}

// dropNoThrough returns those nodes of a batch through which a path may pass.
func (s *Search) dropNoThrough(nodes []int32) []int32 {
	if s.NoThrough == nil {
		return nodes
	}
	n := 0
	for _, node := range nodes {
		s.passable[n] = node
		n += vec.OneIf(!s.NoThrough[node])
	}
	return s.passable[:n]
}

// admit marks the popped nodes as scanned. It returns those that were pending, and appends them to Order.
// It sets s.rescanned to those among them that had been scanned before.
func (s *Search) admit(popped []int32) []int32 {
	s.Order = scratch.Grow(s.mem, s.Order, len(popped))
	start := len(s.Order)
	state, order, rescanned := storage.Uncheck(s.state), storage.Uncheck(s.Order), storage.Uncheck(s.rescanned)
	end, repeated := start, 0
	for _, node := range popped {
		was := *state.At(int(node))
		*state.At(int(node)), *order.At(end) = scanned, node
		end += int(was & pending)
		if was == pending|scanned {
			*rescanned.At(repeated) = node
			repeated++
		}
	}
	s.Order, s.rescanned = s.Order[:end], s.rescanned[:repeated]
	return s.Order[start:]
}

func (s *Search) farthest(nodes []int32) (dist float64) {
	for _, node := range nodes {
		dist = max(dist, s.Dist[node])
	}
	return dist
}

// stop empties the heap. It forgets the nodes whose priority is past the limit, since their distances
// may not be final. So a limit of -1 forgets them all. An infinite limit means that the heap is already empty.
func (s *Search) stop(limit float64) {
	forget := func(nodes []int32) {
		for _, node := range nodes {
			if s.priority[node] > limit {
				s.repeats = s.repeats || s.Reached(node)
				s.Dist[node], s.state[node] = inf, 0
			}
		}
	}
	if limit < inf {
		s.drain(forget)
		forget(s.Order)
	}
}
