package graph

import (
	"context"
	"math"
	"slices"

	"gophax/internal/scratch"
)

// searchable is the part of a space that finding distances takes.
type searchable interface {
	// relax lowers dist along every arc that leaves the labels' nodes. It returns
	// a label for each time that it did, in the storage of lowered if they fit.
	relax(mem *scratch.Arena, lowered []label, dist []float64, labels []label) []label
	degree(node int32) int
	// width suggests a width for the queue's buckets.
	width() float64
	// signed returns nil unless some arc is negative.
	signed() *signedArcs
}

// A search finds distances from one set of sources after another. Its cost is
// that of the part of the graph it explores.
//
// It scans all the labels of one bucket together, as Δ-stepping does (Meyer and
// Sanders, 2003), so that its loops are long and free of branches on the data. An
// arc shorter than the bucket can make it scan a node again. If that happens too
// often it narrows the buckets, until in the end it is Dijkstra's algorithm. The
// distances are the same, to the bit, at any width.
type search struct {
	mem         *scratch.Arena
	nodes, arcs int

	dist  []float64 // +Inf outside order
	order []int32   // the nodes reached, by the time of their last scan
	seen  []bool    // whether a node is in order

	queue   queue
	lowered []label
	forest  forest
}

// A goal says when a search may stop.
type goal struct {
	bound   float64 // no greater distance is wanted
	targets []int32 // or nil, if every node is wanted
}

const (
	// margin widens a bound, to take in what rounds down to it or ties with it.
	margin = 1 + 1e-6
	// narrowings is how many times buckets are narrowed before the order is exact.
	narrowings = 3
)

// run sets dist and order. It may also reach nodes beyond its goal.
func (s *search) run(ctx context.Context, g searchable, sources []int32, to goal) error {
	if arcs := g.signed(); arcs != nil {
		return s.runSigned(ctx, arcs, sources, nowhere)
	}
	s.reset()
	width := g.width()
	s.queue.reset(width)
	for _, source := range sources {
		if s.dist[source] != 0 {
			s.dist[source] = 0
			s.queue.push([]label{{0, source}})
		}
	}
	var (
		batch    [blockSize]label
		bound    = max(to.bound*margin, 0)
		awaited  = to.targets
		allowed  = 2 + s.arcs/max(2*s.nodes, 1) // rescanned arcs for each scan
		wasted   int                            // rescanned arcs, less those allowed
		narrowed int
		repeats  bool
	)
	for round := 1; ; round++ {
		popped := s.queue.pop()
		if len(popped) == 0 || s.queue.last > s.queue.key(bound) {
			s.forgetBeyond(bound, popped)
			break
		}
		live := s.current(&batch, popped)
		wasted -= allowed * len(live) / 2
		s.order = scratch.Grow(s.mem, s.order, len(live))
		for _, l := range live {
			if s.seen[l.node] {
				wasted += allowed + g.degree(l.node)
				repeats = true
			}
			s.seen[l.node] = true
			s.order = append(s.order, l.node)
		}
		s.lowered = g.relax(s.mem, s.lowered, s.dist, live)
		s.queue.push(s.lowered)

		for len(awaited) > 0 && s.seen[awaited[0]] {
			if awaited = awaited[1:]; len(awaited) == 0 {
				bound = min(bound, s.farthest(to.targets)*margin)
			}
		}
		if wasted > 1024 {
			if width /= 16; narrowed >= narrowings {
				width = 0
			}
			s.requeue(width)
			wasted, narrowed = 0, narrowed+1
		}
		if round%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if repeats || bound < inf {
		s.prune(bound)
	}
	return nil
}

// reset forgets the last search.
func (s *search) reset() {
	switch {
	case s.dist == nil:
		s.dist = scratch.Make[float64](s.mem, s.nodes)
		s.seen = scratch.Make[bool](s.mem, s.nodes)
		s.order = scratch.Make[int32](s.mem, s.nodes+s.nodes/4+blockSize)
		s.queue.mem = s.mem
		fallthrough
	case len(s.order) > s.nodes/8:
		fill(s.dist, inf)
		clear(s.seen)
	default:
		for _, node := range s.order {
			s.dist[node], s.seen[node] = inf, false
		}
	}
	s.order = s.order[:0]
}

// current copies the labels that no shorter path has made stale.
func (s *search) current(batch *[blockSize]label, labels []label) []label {
	dist, n := s.dist, 0
	for _, l := range labels {
		batch[n&(blockSize-1)] = l
		n += oneIf(math.Float64bits(dist[l.node]) == math.Float64bits(l.dist))
	}
	return batch[:n]
}

func (s *search) farthest(nodes []int32) (dist float64) {
	for _, node := range nodes {
		dist = max(dist, s.dist[node])
	}
	return dist
}

// requeue moves every label into buckets of another width.
func (s *search) requeue(width float64) {
	s.lowered = s.lowered[:0]
	s.queue.drain(func(labels []label) {
		s.lowered = append(scratch.Grow(s.mem, s.lowered, len(labels)), labels...)
	})
	s.queue.reset(width)
	s.queue.push(s.lowered)
}

// forgetBeyond empties the queue, and undoes the labels past the bound that it,
// or its last pop, held.
func (s *search) forgetBeyond(bound float64, popped []label) {
	forget := func(labels []label) {
		for _, l := range labels {
			if s.dist[l.node] > bound {
				s.dist[l.node] = inf
			}
		}
	}
	forget(popped)
	s.queue.drain(forget)
}

// prune removes from order all but the last scan of a node, and the nodes past
// the bound, whose distances may not be final.
func (s *search) prune(bound float64) {
	kept := len(s.order)
	for _, node := range slices.Backward(s.order) {
		last := s.seen[node]
		s.seen[node] = false
		if bound < inf && s.dist[node] > bound {
			s.dist[node] = inf
			continue
		}
		s.order[kept-1] = node
		kept -= oneIf(last)
	}
	s.order = s.order[:copy(s.order, s.order[kept:])]
	for _, node := range s.order {
		s.seen[node] = true
	}
}

// widthFor suggests a bucket width from a sample of n arc lengths: one under
// which a node of the given degree has about half an arc.
func widthFor(n int, degree float64, length func(i int) float64) float64 {
	const samples = 64
	var store [samples]float64
	sample := store[:0]
	for k := range min(n, samples) {
		// Multiples of the golden ratio resonate with no period in the data.
		i, _ := math.Modf(float64(uint32(k)*0x9e3779b9) / (1 << 32) * float64(n))
		if w := length(int(i)); w > 0 && w < inf {
			sample = append(sample, w)
		}
	}
	if len(sample) == 0 {
		return 0
	}
	slices.Sort(sample)
	rank := float64(len(sample)) / (2 * max(degree, 1))
	return sample[int(rank)] * min(2*rank, 1)
}
