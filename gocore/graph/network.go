package graph

import (
	"math"
	"unsafe"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
)

type arc[T Float] struct {
	head   int32
	weight T
}

// A network is the space of one [Graph].
type network[T Float, I Index] struct {
	ends       []I
	weights    []T
	undirected bool
	mirror     []int32 // by edge, if the list is undirected and has every edge in both directions

	// The rest is there only if the network is to be searched.
	adjacency
	arcs []arc[T]
	gauge
	negative *signedArcs
}

func (g *network[T, I]) degree(u int32) int  { return int(g.first[u+1] - g.first[u]) }
func (g *network[T, I]) reach() int          { return g.span }
func (g *network[T, I]) signed() *signedArcs { return g.negative }

// A mirrorable space may list each of its edges twice.
type mirrorable interface {
	// findMirrors looks whether it does.
	findMirrors(mem *scratch.Arena, nodes int)
	// multiplicity is what an edge counts for in a number of paths.
	multiplicity(edge int32) float64
}

func (g *network[T, I]) findMirrors(mem *scratch.Arena, nodes int) {
	if g.undirected {
		g.mirror = storage.MirrorsIfAll(mem, g.ends, nodes, g.weights, T(inf))
	}
}

func (g *network[T, I]) multiplicity(edge int32) float64 {
	if g.mirror != nil && g.mirror[edge] >= 0 && isTight(0, float64(g.weights[edge]), float64(g.weights[g.mirror[edge]])) {
		return 0.5
	}
	return 1
}

// An offer is an arc to be relaxed, and above that the place of its tail in a batch of nodes.
type offer uint64

func (o offer) arc() int  { return int(uint32(o)) }
func (o offer) tail() int { return int(o >> 32 % blockSize) }

func (g *network[T, I]) relax(mem *scratch.Arena, lowered []int32, dist []float64, nodes []int32) []int32 {
	var from [blockSize]float64
	lowered, offers := g.offersOf(mem, lowered, &from, dist, nodes)
	lowered = lowered[:take(rawOf(lowered), offers, &from, rawOf(dist), rawOf(g.arcs))]
	g.expect(lowered)
	return lowered
}

// offersOf lists the arcs of some nodes, and sets from to their distances. One flat list takes no
// branch on a degree, which would often be mispredicted and keep cache misses from overlapping.
// It borrows the room that the heads will take.
func (g *network[T, I]) offersOf(mem *scratch.Arena, room []int32, from *[blockSize]float64, dist []float64, nodes []int32) ([]int32, []offer) {
	room = resize(mem, room, 2*(min(len(g.arcs), blockSize*g.widest)+4))
	offers := (*offer)(unsafe.Pointer(unsafe.SliceData(room)))
	return room, unsafe.Slice(offers, listOffers(raw[offer]{offers}, from, rawOf(dist), rawOf(g.first), nodes))
}

//go:noinline
func listOffers(offers raw[offer], from *[blockSize]float64, dist raw[float64], first raw[int32], nodes []int32) (n int) {
	for k, u := range nodes {
		from[uint(k)%blockSize] = *dist.at(int(u))
		lo := *first.at(int(u))
		end := n + int(*first.at(int(u) + 1)-lo)
		for o := offer(k)<<32 | offer(uint32(lo)); ; o += 4 {
			four := (*[4]offer)(unsafe.Pointer(offers.at(n)))
			four[0], four[1], four[2], four[3] = o, o+1, o+2, o+3
			if n += 4; n >= end {
				break
			}
		}
		n = end
	}
	return n
}

//go:noinline
func take[T Float](lowered raw[int32], offers []offer, from *[blockSize]float64, dist raw[float64], arcs raw[arc[T]]) (n int) {
	for _, o := range offers {
		a := arcs.at(o.arc())
		*lowered.at(n) = a.head
		n += lower(dist.at(int(a.head)), from[o.tail()]+float64(a.weight))
	}
	return n
}

// cachedArcs is about how many arcs stay in a core's own cache.
const cachedArcs = 1 << 15

// expect begins to fetch the arcs of nodes that will be scanned.
func (g *network[T, I]) expect(nodes []int32) {
	if len(g.arcs) > cachedArcs {
		prefetch.Groups(g.arcs, g.first, nodes)
	}
}

// lower offers a node the distance d, and returns 1 if it is taken. Floats that are
// not negative order as their bits do, and integers have a minimum without a branch.
func lower(dist *float64, d float64) int {
	old := *(*int64)(unsafe.Pointer(dist))
	change := int64(math.Float64bits(d)) - old
	taken := change >> 63
	*(*int64)(unsafe.Pointer(dist)) = old + change&taken
	return -int(taken)
}

func (g *network[T, I]) tightFrom(mem *scratch.Arena, steps []step, dist []float64, nodes []int32) []step {
	for _, u := range nodes {
		lo, hi := g.first[u], g.first[u+1]
		steps = scratch.Grow(mem, steps, int(hi-lo))
		out, n := steps[:cap(steps)], len(steps)
		for i, a := range g.arcs[lo:hi] {
			out[n] = step{u, a.head, int32(g.origin[int(lo)+i] / 2)}
			n += oneIf(isTight(dist[u], float64(a.weight), dist[a.head]))
		}
		steps = out[:n]
	}
	return steps
}

func (g *network[T, I]) allTight(mem *scratch.Arena, steps []step, dist []float64) []step {
	var found [1024]int32
	for lo := 0; lo < len(g.weights); lo += len(found) / 2 {
		hi := min(lo+len(found)/2, len(g.weights))
		ends, weights := g.ends[2*lo:2*hi], g.weights[lo:hi]
		steps = scratch.Grow(mem, steps, len(found))
		for _, o := range found[:siftEdges(rawOf(found[:]), dist, rawOf(ends), weights, g.undirected)] {
			if tail, head := ends[o], ends[o^1]; isTight(dist[tail], float64(weights[o>>1]), dist[head]) {
				steps = append(steps, step{int32(tail), int32(head), int32(lo) + o>>1})
			}
		}
	}
	return steps
}

// siftEdges writes the origins of the arcs that may be tight, and counts them.
//
//go:noinline
func siftEdges[T Float, I Index](found raw[int32], dist []float64, ends raw[I], weights []T, undirected bool) (n int) {
	for e, weight := range weights {
		tail, head := uint(*ends.at(2 * e)), uint(*ends.at(2*e + 1))
		if tail >= uint(len(dist)) || head >= uint(len(dist)) {
			continue
		}
		from, w, to := dist[tail], float64(weight), dist[head]
		signed := int((math.Float64bits(from) | math.Float64bits(w)) >> 63)
		*found.at(n) = int32(2 * e)
		n += oneIf(mayBeTight(from, w, to)) | signed
		if undirected {
			*found.at(n) = int32(2*e + 1)
			n += oneIf(mayBeTight(to, w, from)) | int((math.Float64bits(to)|math.Float64bits(w))>>63)
		}
	}
	return n
}

func (g *network[T, I]) gather(change []float64, steps []step, tangent []T) {
	for i, s := range steps {
		change[i] = float64(tangent[s.edge])
	}
}

func (g *network[T, I]) scatter(grad []float64, flows []flow) {
	for _, f := range flows {
		grad[f.edge] += f.amount
	}
}

// store is scatter for flows that use no edge twice.
func (g *network[T, I]) store(grad []T, flows []flow) {
	for _, f := range flows {
		grad[f.edge] = T(f.amount)
	}
}
