package search

import (
	"context"
	"sync/atomic"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A partition is a range of nodes with a heap of its own. Partitions let one search use several threads
// if its arcs join only nodes with nearby numbers, as on a grid.
//
// The schedule is red-black. A round has two turns: all the odd partitions advance some way at once, and
// then all the even ones. A partition lowers distances in its two neighbours, which are idle, and leaves
// those nodes for them to scan.
//
// Some scans come too early, and are repeated. Once the repeats or the rounds cost too much, the search
// goes back to one thread. Nothing here depends on the number of threads, so neither does the order of scans.
type partition struct {
	Search
	lo, hi       int32
	below, above []int32      // the nodes that it has lowered in its neighbours
	next         uint64       // the least key in its heap
	turn         atomic.Int64 // the last turn for which a thread has claimed it
	repeated     int          // the cost of its last turn's repeated scans: each is degree / mean degree, at least 1
}

const (
	// serialScans is how many scans a search makes on one thread, until its frontier is worth sharing.
	serialScans  = 1 << 12
	minPartition = 1 << 14 // about the fewest nodes in a partition
	// turnCost is the cost of a partition's turn, measured in scans.
	turnCost = 8
)

// countPartitions returns how many partitions suit a graph, or 0 if it is better not split.
func countPartitions(nodes, bandwidth int) int {
	// A partition should span at least 32 times the bandwidth, so that few of its nodes have arcs into a
	// neighbour. It may span as little as 12 times if that is needed to make 8 partitions, the fewest that
	// are used. Only half of them run in each turn. There are at most 64, since each adds turnCost to a round.
	if count := min(nodes/max(12*bandwidth, minPartition), max(nodes/(32*max(bandwidth, 1)), 8), 64); count >= 8 {
		return count
	}
	return 0
}

// runParallel continues the search in partitions. It stops when every target has been scanned, the rounds
// reach the goal's limit, the heaps are empty, or too much work has been wasted. Distances may not be final
// by then, so it leaves the pending nodes in the search's own heap, for [Search.Run] to finish.
func (s *Search) runParallel(ctx context.Context, g storage.Graph, count int, goal Goal) error {
	parts, size := make([]partition, count+2), (s.Nodes+count-1)/count // the first and the last stay empty
	for i := range parts {
		p, mem := &parts[i], new(scratch.Arena)
		defer mem.Reset()
		p.Size, p.Dist, p.NoThrough = s.Size, s.Dist, s.NoThrough
		p.radixHeap = radixHeap{mem: mem, priority: s.Dist, state: s.state, offset: s.offset}
		p.lo, p.hi, p.rescanned = int32(min(max(i-1, 0)*size, s.Nodes)), int32(min(i*size, s.Nodes)), scratch.Make[int32](mem, storage.BatchSize)
	}
	until := s.last
	s.drain(func(nodes []int32) {
		for i, node := range nodes {
			parts[1+int(node)/size].push(nodes[i : i+1])
		}
	})

	// The window is the range of keys that a round covers. It is adjusted so that a round makes about
	// quota scans. A wider window would scan more nodes before their distances are final, and those scans
	// would be repeated. Scans earn credit, and repeats and turns spend it.
	window, quota, credit := 4.0, size/8, s.Nodes/64
	turn := int64(0)
	for awaited := goal.Targets; credit > 0 && until < s.key(goal.Limit); {
		until = min(until+uint64(window), s.key(goal.Limit))
		before, least := len(s.Order), uint64(noKey)
		for first := 1; first <= 2; first++ {
			turn++
			tasks := (count + 2 - first) / 2
			threads := min(parallel.Threads(), tasks)
			err := parallel.For(ctx, threads, 1, func(thread, _ int) error {
				// A thread takes its usual partitions first, which are in its cache, and then steals
				// others.
				for other := range threads {
					for i := (thread + other) % threads; i < tasks; i += threads {
						if at := first + 2*i; parts[at].turn.Swap(turn) != turn {
							parts[at].advance(g, until, &parts[at-1].above, &parts[at+1].below)
						}
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
			for at := first; at <= count; at += 2 {
				p := &parts[at]
				s.Order = append(scratch.Grow(s.mem, s.Order, len(p.Order)), p.Order...)
				s.repeats, least = s.repeats || p.repeated > 0, min(least, p.next)
				credit += len(p.Order)/4 - p.repeated - turnCost
			}
		}
		for len(awaited) > 0 && s.Reached(awaited[0]) {
			awaited = awaited[1:]
		}
		if least == noKey || goal.Targets != nil && len(awaited) == 0 {
			break
		}
		until = max(until, least-1)
		window = min(max(window*min(max(float64(quota)/float64(len(s.Order)-before), 0.5), 1.5), 1), 1<<40)
	}

	s.last = 0
	for i := range parts {
		p := &parts[i]
		p.drain(s.push)
		s.push(p.below)
		s.push(p.above)
	}
	return nil
}

// advance takes the nodes that the neighbours have lowered, and scans up to a key.
func (p *partition) advance(g storage.Graph, until uint64, arrivals ...*[]int32) {
	least := inf
	for _, nodes := range arrivals {
		for _, node := range *nodes {
			least = min(least, p.Dist[node])
		}
	}
	p.rewind(least)
	for _, nodes := range arrivals {
		p.push(*nodes)
		*nodes = (*nodes)[:0]
	}
	p.Order, p.repeated = p.Order[:0], 0
	// The last two conditions bound the waste, and how long Ctrl-C waits.
	for p.next = p.peek(); p.next <= until && 2*p.repeated <= len(p.Order)+tolerableWaste && len(p.Order) < 1<<20; p.next = p.peek() {
		batch := p.admit(p.pop(p.next))
		for _, node := range p.rescanned {
			p.repeated += max(g.Degree(node)*p.Nodes/max(p.Arcs, 1), 1)
		}
		p.lowered = g.Relax(p.mem, p.lowered, p.Dist, p.dropNoThrough(batch))
		p.push(p.handOver(p.lowered))
	}
}

// handOver sets the neighbours' nodes aside, and returns the partition's own.
func (p *partition) handOver(nodes []int32) []int32 {
	own, lo, size := 0, p.lo, uint32(p.hi-p.lo)
	for _, node := range nodes {
		switch {
		case uint32(node-lo) < size:
			nodes[own] = node
			own++
		case node < lo:
			p.below = append(scratch.Grow(p.mem, p.below, storage.BatchSize), node)
		default:
			p.above = append(scratch.Grow(p.mem, p.above, storage.BatchSize), node)
		}
	}
	return nodes[:own]
}
