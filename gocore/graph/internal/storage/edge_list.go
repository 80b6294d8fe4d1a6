package storage

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"gophax/internal/check"
	"gophax/internal/digraph"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// An EdgeList is a [Weighted] graph that is given as a list of edges. With only its first three
// fields set, it supports AllTight, Gather and Scatter. A search needs [EdgeList.Load] too.
type EdgeList[T Float, I Index] struct {
	Ends       []I // the tail and then the head of each edge
	Weights    []T
	Undirected bool

	Adjacency
	Arcs []OutArc[T] // in the order of the adjacency
	BucketWidths
	signed *SignedGraph
	mirror []int32 // by edge, if FindMirrors found that every edge is listed twice
}

// An OutArc is an arc whose tail is implied by its position in an adjacency.
type OutArc[T Float] struct {
	Head   int32
	Weight T
}

// Load checks the weights, and copies them into the order of the adjacency.
func (g *EdgeList[T, I]) Load(ctx context.Context, mem *scratch.Arena, adjacency Adjacency) error {
	nodes, ends, weights := len(adjacency.First)-1, g.Ends, g.Weights
	g.Adjacency, g.Arcs = adjacency, scratch.Make[OutArc[T]](mem, len(adjacency.Origin))
	var negativeOrNaN atomic.Bool
	err := parallel.For(ctx, len(g.Arcs), parallel.Grain(1), func(lo, hi int) error {
		if !fillArcs(g.Arcs[lo:hi], g.Origin[lo:hi], ends, weights, nodes) {
			negativeOrNaN.Store(true)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, e := range g.outOfRange {
		if w := float64(weights[e]); w != inf {
			return check.OutOfRange(
				"edge %d, from node %d to node %d, is out of range for %d nodes. If it is padding, give it the weight inf, not %v",
				e, ends[2*int(e)], ends[2*int(e)+1], nodes, weights[e])
		}
	}
	if !negativeOrNaN.Load() {
		g.BucketWidths = estimateWidths(len(g.Arcs), float64(len(g.Arcs))/float64(nodes), func(i int) float64 {
			return float64(g.Arcs[i].Weight)
		})
		return nil
	}
	for e, w := range weights {
		if math.IsNaN(float64(w)) || float64(w) == -inf {
			return check.Invalid("the weight of edge %d, from node %d to node %d, is %v. Use inf for an edge that is absent",
				e, ends[2*e], ends[2*e+1], w)
		}
	}
	g.signed = newSignedGraph(mem, g.First, g.Arcs)
	return nil
}

// fillArcs sets the head and the weight of each arc, and reports whether every weight is at least 0.
//
//go:noinline
func fillArcs[T Float, I Index](arcs []OutArc[T], origin []uint32, ends []I, weights []T, nodes int) (ok bool) {
	ok = true
	for i, o := range origin[:len(arcs)] {
		w, head := weights[o/2], *Uncheck(ends).At(int(o ^ 1))
		// Searches trust the heads, so they must stay in range even if the caller changes its array.
		arcs[i] = OutArc[T]{int32(min(uint(head), uint(nodes-1))), w}
		if !(w >= 0) {
			ok = false
		}
	}
	return ok
}

func (g *EdgeList[T, I]) Degree(u int32) int   { return int(g.First[u+1] - g.First[u]) }
func (g *EdgeList[T, I]) Bandwidth() int       { return g.bandwidth }
func (g *EdgeList[T, I]) Signed() *SignedGraph { return g.signed }

// A candidate is an arc that is about to be relaxed. Its low half is the number of the arc, and its
// high half is the position of the arc's tail in a batch of nodes.
type candidate uint64

func arcOf[C candidate](c C) int  { return int(uint32(c)) }
func tailOf[C candidate](c C) int { return int(c >> 32 % BatchSize) }

func (g *EdgeList[T, I]) Relax(mem *scratch.Arena, lowered []int32, dist []float64, nodes []int32) []int32 {
	var tailDist [BatchSize]float64
	lowered, candidates := g.candidates(mem, lowered, &tailDist, dist, nodes)
	lowered = lowered[:relaxCandidates(Uncheck(lowered), candidates, &tailDist, Uncheck(dist), Uncheck(g.Arcs))]
	g.prefetchArcs(lowered)
	return lowered
}

// candidates lists the arcs that leave the nodes, and sets tailDist to the nodes' distances. A loop over one
// flat list has no branch on a degree, which would often be mispredicted and keep cache misses from overlapping.
// The list is stored in buffer, which is returned too, so that Relax can reuse it for the lowered heads.
func (g *EdgeList[T, I]) candidates(mem *scratch.Arena, buffer []int32, tailDist *[BatchSize]float64, dist []float64, nodes []int32) ([]int32, []candidate) {
	buffer = scratch.Resize(mem, buffer, 2*(min(len(g.Arcs), BatchSize*g.maxDegree)+4))
	list := (*candidate)(unsafe.Pointer(unsafe.SliceData(buffer)))
	return buffer, unsafe.Slice(list, listCandidates(Unchecked[candidate]{list}, tailDist, Uncheck(dist), Uncheck(g.First), nodes))
}

// listCandidates writes four at a time, so it may write up to four past the n that it returns.
//
//go:noinline
func listCandidates(list Unchecked[candidate], tailDist *[BatchSize]float64, dist Unchecked[float64], first Unchecked[int32], nodes []int32) (n int) {
	for k, u := range nodes {
		tailDist[uint(k)%BatchSize] = *dist.At(int(u))
		lo := *first.At(int(u))
		end := n + int(*first.At(int(u) + 1)-lo)
		for c := candidate(k)<<32 | candidate(uint32(lo)); ; c += 4 {
			four := (*[4]candidate)(unsafe.Pointer(list.At(n)))
			four[0], four[1], four[2], four[3] = c, c+1, c+2, c+3
			if n += 4; n >= end {
				break
			}
		}
		n = end
	}
	return n
}

//go:noinline
func relaxCandidates[T Float](lowered Unchecked[int32], candidates []candidate, tailDist *[BatchSize]float64, dist Unchecked[float64], arcs Unchecked[OutArc[T]]) (n int) {
	for _, c := range candidates {
		a := arcs.At(arcOf(c))
		*lowered.At(n) = a.Head
		n += lower(dist.At(int(a.Head)), tailDist[tailOf(c)]+float64(a.Weight))
	}
	return n
}

// prefetchArcs begins to load the arcs of nodes that will be scanned.
func (g *EdgeList[T, I]) prefetchArcs(nodes []int32) {
	const cachedArcs = 1 << 15 // about how many stay in a core's own cache
	if len(g.Arcs) > cachedArcs {
		prefetch.Groups(g.Arcs, g.First, nodes)
	}
}

func (g *EdgeList[T, I]) TightFrom(mem *scratch.Arena, arcs []Arc, dist []float64, nodes []int32) []Arc {
	for batch := range slices.Chunk(nodes, BatchSize) {
		g.prefetchArcs(batch)
		degrees := 0
		for _, u := range batch {
			degrees += g.Degree(u)
		}
		arcs = scratch.Grow(mem, arcs, degrees)
		found := arcs[len(arcs):cap(arcs)]
		found = found[:filterArcs(Uncheck(found), Uncheck(dist), Uncheck(g.First), Uncheck(g.Arcs), batch)]
		for i, a := range found {
			found[i].Head, found[i].Edge = g.Arcs[a.Edge].Head, int32(g.Origin[a.Edge]/2)
		}
		arcs = arcs[:len(arcs)+len(found)]
	}
	return arcs
}

// filterArcs writes the tail of each of the n tight arcs that leave some nodes, and as its Edge its place in arcs.
//
//go:noinline
func filterArcs[T Float](found Unchecked[Arc], dist Unchecked[float64], first Unchecked[int32], arcs Unchecked[OutArc[T]], nodes []int32) (n int) {
	for _, u := range nodes {
		tailDist := *dist.At(int(u))
		for i, end := *first.At(int(u)), *first.At(int(u) + 1); i < end; i++ {
			a, out := arcs.At(int(i)), found.At(n)
			out.Tail, out.Edge = u, i
			n += vec.OneIf(IsTight(tailDist, float64(a.Weight), *dist.At(int(a.Head))))
		}
	}
	return n
}

// AllTight marks the tight arcs of each part of the list, and then writes them, both on all threads.
func (g *EdgeList[T, I]) AllTight(mem *scratch.Arena, arcs []Arc, dist []float64) []Arc {
	const wordsPerPart = 1 << 10
	var temporary scratch.Arena
	defer temporary.Reset()
	marks := scratch.Make[uint64](&temporary, (len(g.Weights)+edgesPerWord-1)/edgesPerWord)
	first := scratch.Zeros[int32](&temporary, len(marks)/wordsPerPart+2)
	near := widestTie(dist)
	// These loops are too short to need stopping, and cannot fail.
	_ = parallel.For(context.Background(), len(marks), wordsPerPart, func(lo, hi int) error {
		count := 0
		for i := lo; i < hi; i++ {
			e := i * edgesPerWord
			ends, weights := g.Ends[2*e:], g.Weights[e:min(e+edgesPerWord, len(g.Weights))]
			if marks[i] = markTight(dist, Uncheck(ends), Uncheck(ends[1:]), weights, near); g.Undirected {
				marks[i] |= markTight(dist, Uncheck(ends[1:]), Uncheck(ends), weights, near) << 1
			}
			count += bits.OnesCount64(marks[i])
		}
		first[lo/wordsPerPart+1] = int32(count)
		return nil
	})
	count := int(digraph.RunningSum(first))
	arcs = scratch.Grow(mem, arcs, count)
	added := arcs[len(arcs):][:count]
	_ = parallel.For(context.Background(), len(marks), wordsPerPart, func(lo, hi int) error {
		writeMarked(Uncheck(added[first[lo/wordsPerPart]:]), marks[lo:hi], Uncheck(g.Ends), lo*edgesPerWord)
		return nil
	})
	return arcs[:len(arcs)+count]
}

// edgesPerWord is how many edges share a uint64 of marks, which has a bit for each of their ends.
const edgesPerWord = 32

// widestTie returns a bound on how far any tight arc can be from an exact tie.
func widestTie(dist []float64) float64 {
	farthest := uint64(0)
	for _, d := range dist {
		if size := magnitude(d); size > farthest && size < magnitude(inf) {
			farthest = size
		}
	}
	return 8 * Tolerance * math.Float64frombits(farthest>>1)
}

// magnitude returns an integer that sorts as |x| does, with NaN last. It is x's bits, with the sign shifted out.
func magnitude[D float64](x D) uint64 { return math.Float64bits(float64(x)) << 1 }

// markTight sets bit 2e of a word if the arc from tails[2e] to heads[2e] is tight, for at most edgesPerWord
// weights. An exact tie is tight, and an arc that misses by more than widestTie is not. Only the few arcs in between go
// to [IsTight], which is slower.
//
//go:noinline
func markTight[T Float, I Index](dist []float64, tails, heads Unchecked[I], weights []T, widestTie float64) (marks uint64) {
	near := magnitude(widestTie)
	for e, w := range weights {
		marks >>= 2
		if tail, head := uint(*tails.At(2 * e)), uint(*heads.At(2 * e)); tail < uint(len(dist)) && head < uint(len(dist)) {
			gap := magnitude(dist[tail] + float64(w) - dist[head])
			if gap-1 < near && IsTight(dist[tail], float64(w), dist[head]) {
				gap = 0
			}
			marks |= uint64(vec.OneIf(gap == 0)) << 62
		}
	}
	return marks >> (64 - 2*len(weights))
}

//go:noinline
func writeMarked[I Index](arcs Unchecked[Arc], marks []uint64, ends Unchecked[I], firstEdge int) {
	n := 0
	for i, word := range marks {
		for first := 2 * (firstEdge + i*edgesPerWord); word != 0; word &= word - 1 {
			o, a := first+bits.TrailingZeros64(word), arcs.At(n)
			a.Tail, a.Head, a.Edge = int32(*ends.At(o)), int32(*ends.At(o ^ 1)), int32(o>>1)
			n++
		}
	}
}

func (g *EdgeList[T, I]) AllArcs(mem *scratch.Arena) ([]Arc, []float64) {
	arcs, lengths := scratch.Make[Arc](mem, len(g.Arcs)), scratch.Make[float64](mem, len(g.Arcs))
	for u, end := range g.First[1:] {
		for i := g.First[u]; i < end; i++ {
			arcs[i], lengths[i] = Arc{int32(u), g.Arcs[i].Head, int32(g.Origin[i] / 2)}, float64(g.Arcs[i].Weight)
		}
	}
	return arcs, lengths
}

func (g *EdgeList[T, I]) Gather(change []float64, arcs []Arc, tangent []T) {
	for i, a := range arcs {
		change[i] = float64(tangent[a.Edge])
	}
}

func (g *EdgeList[T, I]) Scatter(grad []float64, flows []Flow) {
	for _, f := range flows {
		grad[f.Edge] += f.Amount
	}
}

func (g *EdgeList[T, I]) Store(grad []T, flows []Flow) {
	for _, f := range flows {
		grad[f.Edge] = T(f.Amount)
	}
}
