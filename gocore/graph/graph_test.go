package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/simple"

	"gophax/gocore"
	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
)

type testGraph = Graph[float64, int32]

// spreads are ways to draw a weight, each hard on some part of the search.
var spreads = map[string]func(*rand.Rand) float64{
	"narrow":    func(r *rand.Rand) float64 { return 0.1 + r.Float64() },
	"from zero": (*rand.Rand).Float64,
	"ties":      func(r *rand.Rand) float64 { return float64(r.IntN(3)) },
	"decades":   func(r *rand.Rand) float64 { return math.Pow(10, 600*r.Float64()-300) },
	"subnormal": func(r *rand.Rand) float64 { return float64(r.IntN(9)) * math.SmallestNonzeroFloat64 },
	"rectified": func(r *rand.Rand) float64 { return max(r.NormFloat64(), 0) },
	"outliers":  func(r *rand.Rand) float64 { return (1 + r.Float64()) * []float64{1e-9, 1e9, 1}[min(r.IntN(50), 2)] },
	"half free": func(r *rand.Rand) float64 { return (1 + r.Float64()) * float64(r.IntN(2)) },
	"patchy":    func(r *rand.Rand) float64 { return r.Float64() * []float64{1e-9, 1, 1, inf}[r.IntN(4)] },
}

func randomGraph(rng *rand.Rand, nodes, edges int, weight func(*rand.Rand) float64) testGraph {
	g := testGraph{Nodes: nodes}
	for range edges {
		g.Edges.Data = append(g.Edges.Data, rng.Int32N(int32(nodes)), rng.Int32N(int32(nodes)))
		g.Weights.Data = append(g.Weights.Data, weight(rng))
	}
	return g
}

// dijkstra is gonum's answer.
func dijkstra(g testGraph, source int32) []float64 {
	peer := simple.NewWeightedDirectedGraph(0, inf)
	for u := range g.Nodes {
		peer.AddNode(simple.Node(u))
	}
	for e, w := range g.Weights.Data {
		u, v := simple.Node(g.Edges.Data[2*e]), simple.Node(g.Edges.Data[2*e+1])
		if old, _ := peer.Weight(u.ID(), v.ID()); w < old {
			peer.SetWeightedEdge(peer.NewWeightedEdge(u, v, w))
		}
	}
	tree, dist := path.DijkstraFrom(simple.Node(source), peer), make([]float64, g.Nodes)
	for v := range dist {
		dist[v] = tree.WeightTo(int64(v))
	}
	return dist
}

// result runs a kernel on a buffer of n elements that holds NaN.
func result(t *testing.T, n int, kernel func([]float64) error) []float64 {
	t.Helper()
	out := slices.Repeat([]float64{math.NaN()}, n)
	if err := kernel(out); err != nil {
		t.Fatal(err)
	}
	return out
}

func normals(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return x
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want))) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func TestDistancesEqualDijkstra(t *testing.T) {
	for name, weight := range spreads {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 1))
			for _, n := range []int{1, 2, 5, 9, 40, 70, 1500} {
				g, sources := randomGraph(rng, n, 4*n, weight), []int32{0, int32(n / 2), 0}
				want := slices.Concat(dijkstra(g, 0), dijkstra(g, sources[1]), dijkstra(g, 0))
				q := Query[float64, int32]{Sources: One(sources)}
				check := func(want []float64) {
					t.Helper()
					got := result(t, len(want), func(out []float64) error { return Distances(t.Context(), out, g, q) })
					if !slices.Equal(got, want) {
						t.Fatalf("%d nodes, %+v: the distances differ", n, q)
					}
				}
				check(want)

				q.Limit = One([]float64{want[rng.IntN(n)]})
				for i, d := range want {
					if d > q.Limit.Data[0] {
						want[i] = inf
					}
				}
				check(want)

				v := rng.IntN(n)
				q.Targets = &Stack[int32]{Data: []int32{int32(v)}}
				check([]float64{want[v], want[n+v], want[2*n+v]})
			}
		})
	}
}

// misjudged suggests buckets so wide that all of a search falls in one.
type misjudged struct {
	storage.Graph
	scans *int
}

func (g misjudged) Widths() storage.BucketWidths { return storage.BucketWidths{Serial: 1e200} }

func (g misjudged) Relax(mem *scratch.Arena, lowered []int32, dist []float64, nodes []int32) []int32 {
	*g.scans += len(nodes)
	return g.Graph.Relax(mem, lowered, dist, nodes)
}

func TestAWrongWidthCostsFewScans(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	g := grid[float64](60, rand.New(rand.NewPCG(2, 2)).Float64)
	load, _ := g.loader(t.Context(), &mem, true)
	network, _ := load(&mem, 0)
	s, scans := search.New(&mem, search.Size{Nodes: g.Nodes, Arcs: len(g.Weights.Data)}), 0
	if err := s.Run(t.Context(), misjudged{network, &scans}, []int32{0}, search.Goal{Limit: inf}); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(s.Dist, dijkstra(g, 0)) || len(s.Settled()) != g.Nodes {
		t.Error("the distances differ")
	}
	if scans > 3*g.Nodes {
		t.Errorf("%d scans of %d nodes", scans, g.Nodes)
	}
}

func TestWorkIsLinearForAnyWeights(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a large input")
	}
	const side = 150
	draws := maps.Clone(spreads)
	for _, share := range []float64{0.3, 0.45, 0.6, 0.9, 1} {
		for _, small := range []float64{0, 1e-12, 1e-4} {
			draws[fmt.Sprint(share, " under ", small)] = func(r *rand.Rand) float64 {
				if r.Float64() < share {
					return small * r.Float64()
				}
				return r.ExpFloat64()
			}
		}
	}
	for name, draw := range draws {
		rng := rand.New(rand.NewPCG(8, 8))
		g := grid[float64](side, func() float64 { return draw(rng) })
		raster := Raster[float64]{side, side, One(g.Weights.Data[:side*side]), [2]float64{1, 1}, true, true}
		for _, domain := range []Domain[float64]{g, raster, randomGraph(rng, side*side, 4*side*side, draw)} {
			var mem scratch.Arena
			l, _ := domain.layout()
			load, _ := domain.loader(t.Context(), &mem, true)
			space, _ := load(&mem, 0)
			for _, source := range []int32{side + 3, side * (side + 1) / 2, side * (side - 9)} {
				w := l.newWorker(&mem)
				if err := w.Run(t.Context(), space, []int32{source}, search.Goal{Limit: inf}); err != nil {
					t.Fatal(err)
				}
				if len(w.Order) > 3*l.Nodes || w.Insertions > 16*l.Nodes {
					t.Errorf("%s, %T: %d scans and %d entries for %d nodes", name, domain, len(w.Order), w.Insertions, l.Nodes)
				}
			}
			mem.Reset()
		}
	}
}

// Distances are homogeneous, so their derivative along the weights is themselves.
func TestDerivativesKeepEulersIdentityAndAreTransposes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, name := range []string{"narrow", "from zero", "ties", "decades", "patchy"} {
		for trial := range 12 {
			g := randomGraph(rng, 144, 400, spreads[name])
			g.Undirected = trial%2 == 0
			domain, weights := Domain[float64](g), g.Weights.Data
			if trial >= 9 {
				weights = weights[:144]
				domain = Raster[float64]{12, 12, One(weights), [2]float64{1, 2}, true, g.Undirected}
			}
			q := Query[float64, int32]{Sources: One([]int32{0, 7, 3, 11}), Ties: Ties(trial % 3), Nearest: trial%4 == 0}
			p, _ := newPlan(domain, q)
			n, ctx := p.rows*p.cols, t.Context()
			jvp := func(tangent []float64) []float64 {
				return result(t, n, func(out []float64) error { return DistancesJVP(ctx, out, domain, q, One(tangent)) })
			}
			dist := result(t, n, func(out []float64) error { return Distances(ctx, out, domain, q) })
			for i, got := range jvp(weights) {
				if dist[i] == inf {
					dist[i] = 0
				}
				near(t, name+": the derivative along the weights", got, dist[i], 1e-10)
			}
			tangent, cotangent := normals(rng, len(weights)), normals(rng, n)
			grad := result(t, len(weights), func(out []float64) error { return DistancesVJP(ctx, out, domain, q, One(cotangent)) })
			near(t, name+": the transpose", floats.Dot(grad, tangent), floats.Dot(cotangent, jvp(tangent)), 1e-10)
		}
	}
}

func TestSoftDerivativesEqualDifferences(t *testing.T) {
	rng, ctx := rand.New(rand.NewPCG(4, 4)), t.Context()
	for trial := range 30 {
		g := randomGraph(rng, 20, 60, func(r *rand.Rand) float64 { return 1 + r.Float64() })
		for e := range 60 * (trial % 2) { // no cycles but loops
			slices.Sort(g.Edges.Data[2*e:][:2])
		}
		g.Undirected = trial%5 == 0
		q := SoftQuery[float64, int32]{Sources: One([]int32{0, 1}[trial%3/2:]), Temperature: One([]float64{0.5})}
		size := 20 * len(q.Sources.Data)
		a, b, c := One(normals(rng, 60)), One(normals(rng, 60)), One(normals(rng, size))
		jvp := func(g testGraph, tangents ...Stack[float64]) float64 {
			return floats.Dot(c.Data, result(t, size, func(out []float64) error { return SoftDistancesJVP(ctx, out, g, q, tangents...) }))
		}
		vjp := func(tangent ...Stack[float64]) []float64 {
			return result(t, 60, func(out []float64) error { return SoftDistancesVJP(ctx, out, g, q, c, tangent...) })
		}
		value := func(g testGraph) (sum float64) {
			for i, d := range result(t, size, func(out []float64) error { return SoftDistances(ctx, out, g, q) }) {
				if d < inf {
					sum += c.Data[i] * d
				}
			}
			return sum
		}
		const h = 1e-5
		up, down := g, g
		up.Weights.Data = floats.AddScaledTo(make([]float64, 60), g.Weights.Data, h, a.Data)
		down.Weights.Data = floats.AddScaledTo(make([]float64, 60), g.Weights.Data, -h, a.Data)
		near(t, "the derivative", jvp(g, a), (value(up)-value(down))/(2*h), 1e-7)
		near(t, "the gradient", floats.Dot(vjp(), a.Data), jvp(g, a), 1e-11)
		near(t, "the second derivative", jvp(g, a, b), (jvp(up, b)-jvp(down, b))/(2*h), 1e-6)
		near(t, "the Hessian product", floats.Dot(vjp(a), b.Data), jvp(g, a, b), 1e-11)
	}
}

func TestTrailsGiveTheSameGradient(t *testing.T) {
	rng, ctx := rand.New(rand.NewPCG(7, 7)), t.Context()
	g := randomGraph(rng, 100, 400, spreads["ties"])
	for _, domain := range []Domain[float64]{g, Raster[float64]{10, 10, One(g.Weights.Data[:100]), [2]float64{1, 1}, true, true}} {
		for _, limit := range []float64{0, 2, inf} {
			q := Query[float64, int32]{Sources: One([]int32{0, 5, 9, 3}), Limit: One([]float64{limit})}
			p, _ := newPlan(domain, q)
			cotangent := One(normals(rng, 100*p.rows))
			gradient := func(out []float64) error { return DistancesVJP(ctx, out, domain, q, cotangent) }
			want := result(t, p.weights, gradient)
			q.Trail.Data = make([]int32, 300*p.rows)
			if err := gradient(make([]float64, p.weights)); !errors.Is(err, gocore.ErrInvalid) {
				t.Errorf("a trail of zeros gives %v", err)
			}
			result(t, 100*p.rows, func(out []float64) error { return Distances(ctx, out, domain, q) })
			if !slices.Equal(result(t, p.weights, gradient), want) {
				t.Errorf("%T, limit %v: the gradients differ", domain, limit)
			}
		}
	}
}

// A free loop on each source is a tie that changes no path, and so forces the dag.
func TestATreeGivesTheResultsOfTheDag(t *testing.T) {
	rng, ctx := rand.New(rand.NewPCG(9, 9)), t.Context()
	for trial := range 40 {
		const n = 300
		g := randomGraph(rng, n, 3*n, spreads["from zero"])
		g.Undirected = trial%2 == 0
		copy(g.Edges.Data, []int32{0, 0, 5, 5})
		q := Query[float64, int32]{Sources: One([]int32{0, 5}), Nearest: trial%3 == 0, Limit: One([]float64{[]float64{inf, 1.5}[trial%5/4]})}
		for range n * (trial / 20) {
			q.NoThrough.Data = append(q.NoThrough.Data, rng.IntN(9) == 0)
		}
		p, _ := newPlan(g, q)
		size := p.rows * n
		q.Trail.Data = make([]int32, 3*size*(trial/2%2))
		tangent, cotangent := One(normals(rng, 3*n)), One(normals(rng, size))
		for i, x := range cotangent.Data {
			cotangent.Data[i] = math.Round(x * 0x1p30) // whole numbers have the same sum in any order
		}
		var found [2][]float64
		for loop := range found {
			storage.Fill(g.Weights.Data[:2], float64(loop))
			found[loop] = slices.Concat(
				result(t, size, func(out []float64) error { return Distances(ctx, out, g, q) }),
				result(t, size, func(out []float64) error { return DistancesJVP(ctx, out, g, q, tangent) }),
				result(t, 3*n, func(out []float64) error { return DistancesVJP(ctx, out, g, q, cotangent) }),
			)
		}
		if !slices.Equal(found[0], found[1]) {
			t.Errorf("trial %d: the results differ", trial)
		}
	}
}

func TestGradientsHaveTheSameBitsOnAnyThreadCount(t *testing.T) {
	defer gocore.SetThreads(0)
	rng := rand.New(rand.NewPCG(5, 5))
	g := grid[float64](40, rng.Float64)
	g.Weights = Stack[float64]{slices.Repeat(g.Weights.Data, 5), 5}
	q := Query[float64, int32]{Sources: One([]int32{0, 9, 99, 999, 5, 55, 555}), Targets: &Stack[int32]{Data: []int32{1, 1599}}}
	cotangent := One(normals(rng, 14))
	var want []float64
	for _, threads := range []int{1, 2, 3, 16} {
		if err := gocore.SetThreads(threads); err != nil {
			t.Fatal(err)
		}
		got := result(t, len(g.Weights.Data), func(out []float64) error { return DistancesVJP(t.Context(), out, g, q, cotangent) })
		if want == nil {
			want = slices.Repeat(got[:len(got)/5], 5)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the gradient differs on %d threads", threads)
		}
	}
}

func TestFirstCopies(t *testing.T) {
	first := make([]int64, 6)
	err := FirstCopies(t.Context(), first, []int64{1, 0, 0, 0, 2, 0, 1, 0, 1, 1, 0, 0}, 2)
	if want := []int64{0, 1, -1, 0, 4, 1}; err != nil || !slices.Equal(first, want) {
		t.Errorf("got %v, %v; want %v", first, err, want)
	}
}

func TestBadArguments(t *testing.T) {
	type query = Query[float64, int32]
	ctx, out := t.Context(), make([]float64, 2)
	g, q := testGraph{2, One([]int32{0, 1}), One([]float64{1}), false}, query{Sources: One([]int32{0})}
	raster := Raster[float64]{Rows: 1, Cols: 2, Cost: One([]float64{1, 1}), Spacing: [2]float64{1, 1}}
	soft := SoftQuery[float64, int32]{Sources: q.Sources, Temperature: g.Weights}
	for name, err := range map[string]error{
		"short result":   Distances(ctx, out[:1], g, q),
		"odd ends":       Distances(ctx, out, testGraph{2, One([]int32{0}), g.Weights, false}, q),
		"negative nodes": Distances(ctx, out, testGraph{-1, g.Edges, g.Weights, false}, q),
		"ragged stack":   Distances(ctx, out, g, query{Sources: Stack[int32]{[]int32{0, 0, 0}, 2}}),
		"two counts":     Distances(ctx, out, g, query{Sources: Stack[int32]{Count: 2}, Limit: Stack[float64]{Count: 3}}),
		"two limits":     Distances(ctx, out, g, query{Sources: q.Sources, Limit: One(out)}),
		"unknown ties":   Distances(ctx, out, g, query{Sources: q.Sources, Ties: 3}),
		"half a cell":    Distances(ctx, out, raster, q),
		"huge raster":    Distances(ctx, out, Raster[float64]{Rows: 1 << 32, Cols: 1 << 32}, q),
		"long tangent":   DistancesJVP(ctx, out, g, q, One(out)),
		"long gradient":  DistancesVJP(ctx, out, g, q, One(out)),
		"short tree":     Predecessors(ctx, []int32{0}, g, q.Sources),
		"no temperature": SoftDistances(ctx, out, g, SoftQuery[float64, int32]{Sources: q.Sources}),
		"no tangent":     SoftDistancesJVP(ctx, out, g, soft),
		"long soft":      SoftDistancesVJP(ctx, out[:1], g, soft, One(out), One(out)),
	} {
		if !errors.Is(err, gocore.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g := grid[float64](3, func() float64 { return 1 })
	if err := Distances(ctx, make([]float64, 9), g, Query[float64, int32]{Sources: One([]int32{0})}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSoftDistancesCountAMirroredEdgeOnce(t *testing.T) {
	soft := func(ends []int32, weights []float64) []float64 {
		g := Graph[float64, int32]{Nodes: 3, Edges: One(ends), Weights: One(weights), Undirected: true}
		q := SoftQuery[float64, int32]{Sources: One([]int32{0}), Temperature: One([]float64{0.5})}
		return result(t, 3, func(out []float64) error { return SoftDistances(t.Context(), out, g, q) })
	}
	once := soft([]int32{0, 1, 1, 2, 0, 2}, []float64{1, 1, 2})
	twice := soft([]int32{0, 1, 1, 2, 0, 2, 1, 0, 2, 1, 2, 0}, []float64{1, 1, 2, 1, 1, 2})
	for v := range once {
		if !(math.Abs(once[v]-twice[v]) < 1e-13) {
			t.Fatalf("listed once, the distances are %v, and listed twice %v", once, twice)
		}
	}
}
