package graph

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/gocore"
	"gophax/internal/frontal"
)

type testQuery = Query[float64, int32]

// force makes every call use a hierarchy, or none, until the test ends.
func force(t *testing.T, hierarchy bool) {
	t.Cleanup(func() { hierarchyHandicap = 1 })
	if hierarchyHandicap = inf; hierarchy {
		hierarchyHandicap = 0
	}
}

// searchedRows counts the rows of a gradient that no hierarchy answers.
func searchedRows(t *testing.T, domain Domain[float64], q testQuery) (count int) {
	gocore.SetThreads(1)
	defer gocore.SetThreads(0)
	p, _ := newPlan(domain, q)
	p.offerHierarchy(t.Context(), sweepTask[float64]{load: (*pack[float64]).markAll, read: (*pack[float64]).traceAll})
	if err := p.run(t.Context(), nil, func(*worker, *problem[float64], int) error { count++; return nil }); err != nil {
		t.Fatal(err)
	}
	return count
}

func randomPlaces(rng *rand.Rand, count int, shape []int) (places []int32) {
	for i := range count * len(shape) {
		places = append(places, rng.Int32N(int32(shape[i%len(shape)])))
	}
	return places
}

// compareMethods runs each function with searches and with a hierarchy. The results and the errors must agree.
func compareMethods(t *testing.T, rng *rand.Rand, domain Domain[float64], q testQuery) {
	t.Helper()
	p, _ := newPlan(domain, q)
	cells, ctx := p.rows*p.cols, t.Context()
	tangent, cotangent := One(normals(rng, p.weights)), One(normals(rng, cells))
	for i := range cotangent.Data {
		cotangent.Data[i] *= float64(rng.IntN(2))
	}
	maxLength := []int{8, p.places()}[rng.IntN(2)]
	routes := make([]int32, p.rows*maxLength*len(p.shape))
	for name, kernel := range map[string]func(out []float64) error{
		"distances": func(out []float64) error { return Distances(ctx, out[:cells], domain, q) },
		"JVP":       func(out []float64) error { return DistancesJVP(ctx, out[:cells], domain, q, tangent) },
		"VJP":       func(out []float64) error { return DistancesVJP(ctx, out[:p.weights], domain, q, cotangent) },
		"assign": func(out []float64) error {
			return Assign(ctx, out[:p.weights], out[p.weights:][:cells], domain, q, cotangent)
		},
		"routes": func(out []float64) (err error) {
			if q.Paired {
				err = Routes(ctx, routes, nil, domain, q, maxLength)
				for i, x := range routes {
					out[i] = float64(x)
				}
			}
			return err
		},
	} {
		want := slices.Repeat([]float64{-7}, p.weights+cells+len(routes))
		got := slices.Clone(want)
		force(t, false)
		wantErr := kernel(want)
		force(t, true)
		if err := kernel(got); fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%s: the error is %v, want %v", name, err, wantErr)
		}
		for i := 0; wantErr == nil && i < len(got); i++ {
			if got[i] != want[i] {
				near(t, fmt.Sprint(name, " at ", i), got[i], want[i], 1e-11)
			}
		}
	}
}

// randomQuery has some of every option.
func randomQuery(rng *rand.Rand, shape []int, places int) testQuery {
	rows := 2 + rng.IntN(45)
	q := testQuery{Sources: One(randomPlaces(rng, rows, shape)), Ties: Ties(rng.IntN(3)), DropUnreachable: rng.IntN(4) > 0}
	if kind := rng.IntN(5); kind > 0 {
		if q.Paired = kind > 2; !q.Paired {
			rows = 1 + rng.IntN(9)
		}
		q.Targets = &Stack[int32]{Data: randomPlaces(rng, rows, shape)}
	}
	if rng.IntN(3) == 0 {
		q.Limit = One([]float64{float64(rng.IntN(6) - 1)})
	}
	for i := 0; i < places && (i > 0 || rng.IntN(3) == 0); i++ {
		q.NoThrough.Data = append(q.NoThrough.Data, rng.IntN(8) == 0)
	}
	return q
}

func TestAHierarchyGivesTheAnswersOfSearches(t *testing.T) {
	rng, trials := rand.New(rand.NewPCG(1, 2)), 12
	if testing.Short() {
		trials = 1
	}
	weights := maps.Clone(spreads)
	weights["tenths"] = func(r *rand.Rand) float64 { return 0.1 * float64(1+r.IntN(40)) }
	weights["near ties"] = func(r *rand.Rand) float64 { return float64(1+r.IntN(20)) + 1e-14*r.Float64() }
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		t.Run(name, func(t *testing.T) {
			weight := weights[name]
			for range trials {
				g := grid[float64](1+rng.IntN(10), func() float64 { return weight(rng) })
				if rng.IntN(2) == 0 {
					g = randomGraph(rng, g.Nodes, rng.IntN(3*g.Nodes), weight)
				}
				// List some edges again, reversed.
				for e := range len(g.Weights.Data) * rng.IntN(3) / 2 {
					g.Edges.Data, g.Weights.Data = append(g.Edges.Data, g.Edges.Data[2*e+1], g.Edges.Data[2*e]), append(g.Weights.Data, g.Weights.Data[e])
				}
				g.Undirected = rng.IntN(2) == 0
				compareMethods(t, rng, g, randomQuery(rng, []int{g.Nodes}, g.Nodes))
			}
			for range (trials + 2) / 3 {
				r := Grid[float64]{Neighbors: []int{4, 8, 16, 6, 18, 26}[rng.IntN(6)], CutCorners: rng.IntN(2) == 0, PerStep: rng.IntN(3) == 0}
				cells := 1
				for range Steps(r.Neighbors)[0] {
					r.Shape, r.Spacing = append(r.Shape, 1+rng.IntN(6)), append(r.Spacing, 1+rng.Float64())
					cells *= r.Shape[len(r.Shape)-1]
				}
				if r.Cost = drawn(cells, rng, weight); r.PerStep {
					r.Cost = drawn(cells*r.Neighbors, rng, weight)
				}
				compareMethods(t, rng, r, randomQuery(rng, r.Shape, cells))
			}
		})
	}
}

// The graph is large enough for fronts of several strips, and for several tasks.
func TestALargeHierarchyEqualsDijkstraOnAnyThreadCount(t *testing.T) {
	defer gocore.SetThreads(0)
	rng, side := rand.New(rand.NewPCG(3, 4)), 80
	if testing.Short() {
		side = 24
	}
	g := grid[float64](side, rng.Float64)
	q := testQuery{Sources: One(randomPlaces(rng, 40, []int{g.Nodes}))}
	force(t, true)
	dist := result(t, 40*g.Nodes, func(out []float64) error { return Distances(t.Context(), out, g, q) })
	for v, want := range dijkstra(g, q.Sources.Data[39]) {
		near(t, "a distance", dist[39*g.Nodes+v], want, 1e-14)
	}
	q.Targets = &Stack[int32]{Data: randomPlaces(rng, 30, []int{g.Nodes})}
	cotangent := One(normals(rng, 40*30))
	gradient := func(threads int) []float64 {
		gocore.SetThreads(threads)
		return result(t, len(g.Weights.Data), func(out []float64) error { return DistancesVJP(t.Context(), out, g, q, cotangent) })
	}
	got := gradient(1)
	if !slices.Equal(gradient(3), got) {
		t.Error("the gradient differs on 3 threads")
	}
	force(t, false)
	for e, want := range gradient(2) {
		near(t, "the gradient", got[e], want, 1e-12)
	}
}

func TestOnlyTiedSourcesAreSearched(t *testing.T) {
	force(t, true)
	// Two paths of equal length lead from node 0 to node 3. The last edge is the mirror of the one before.
	g := testGraph{Nodes: 6, Edges: One([]int32{0, 1, 0, 2, 1, 3, 2, 3, 3, 4, 4, 5, 5, 4}), Weights: One([]float64{1, 2, 2, 1, 5, 3, 3})}
	q := testQuery{Sources: One([]int32{0, 1, 2, 3, 4, 5}), Targets: &Stack[int32]{Data: []int32{4, 5}}}
	for _, g.Undirected = range []bool{false, true} {
		if count := searchedRows(t, g, q); count != 1 {
			t.Errorf("%d sources are searched, want 1", count)
		}
	}
	q.NoThrough = One([]bool{1: true, 5: false})
	if count := searchedRows(t, g, q); count != 0 {
		t.Errorf("%d sources are searched where one path is barred, want 0", count)
	}
}

func TestAHierarchyIsChosenWhereItPays(t *testing.T) {
	if testing.Short() {
		t.Skip("the graphs are large")
	}
	rng := rand.New(rand.NewPCG(5, 6))
	plane, tangle := grid[float64](36, rng.Float64), randomGraph(rng, 4000, 20000, (*rand.Rand).Float64)
	sources, few := One(randomPlaces(rng, 1000, []int{plane.Nodes})), &Stack[int32]{Data: []int32{0, 700}}
	for name, c := range map[string]struct {
		g        testGraph
		q        testQuery
		searched int
	}{
		"many sources":  {plane, testQuery{Sources: sources, Targets: few}, 0},
		"few sources":   {plane, testQuery{Sources: One(sources.Data[:8]), Targets: few}, 8},
		"a short limit": {plane, testQuery{Sources: sources, Targets: few, Limit: One([]float64{math.SmallestNonzeroFloat64})}, 1000},
		"no separator":  {tangle, testQuery{Sources: sources, Targets: few}, 1000},
	} {
		if count := searchedRows(t, c.g, c.q); count != c.searched {
			t.Errorf("%s: %d sources are searched, want %d", name, count, c.searched)
		}
	}
}

// Each customer is a front with one pivot, whose contribution block has a row and a column for every depot.
func TestAHierarchyWithHugeContributionBlocksIsRefused(t *testing.T) {
	const depots, customers = 50, 1000
	rng, g := rand.New(rand.NewPCG(7, 8)), testGraph{Nodes: depots + customers, Undirected: true}
	for e := range int32(depots * customers) {
		g.Edges.Data, g.Weights.Data = append(g.Edges.Data, e%depots, depots+e/depots), append(g.Weights.Data, rng.Float64())
	}
	force(t, true)
	if count := searchedRows(t, g, testQuery{Sources: One([]int32{0, 1})}); count != 2 {
		t.Errorf("%d sources are searched, want 2", count)
	}
}

func TestTheLabelsMustFitInMemory(t *testing.T) {
	defer func(limit func() float64) { frontal.MemoryLimit = limit }(frontal.MemoryLimit)
	force(t, true)
	rng := rand.New(rand.NewPCG(9, 10))
	g := grid[float64](20, rng.Float64)
	frontal.MemoryLimit = func() float64 { return 3 * 1500 * float64(g.Nodes) }
	q := testQuery{Sources: One(randomPlaces(rng, 100, []int{g.Nodes}))}
	everywhere := searchedRows(t, g, q)
	q.Sources, q.Targets = One(q.Sources.Data[:2]), &Stack[int32]{Data: []int32{0}}
	if toOne := searchedRows(t, g, q); everywhere != 100 || toOne != 0 {
		t.Errorf("%d sources are searched to all nodes and %d to one, want 100 and 0", everywhere, toOne)
	}
}

// The limit is one of the distances, so some sums are above it until they are rounded.
func TestAHierarchyGivesTheAnswersOfSearchesInFloat32(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	g := grid[float32](9, rng.Float64)
	q := Query[float32, int32]{Sources: One(randomPlaces(rng, 40, []int{g.Nodes}))}
	cells, edges := 40*g.Nodes, len(g.Weights.Data)
	answers := func(hierarchy bool) []float32 {
		force(t, hierarchy)
		out := make([]float32, 2*cells+edges)
		if err := errors.Join(
			Distances(t.Context(), out[:cells], g, q),
			DistancesJVP(t.Context(), out[cells:2*cells], g, q, g.Weights),
			DistancesVJP(t.Context(), out[2*cells:], g, q, One(slices.Repeat([]float32{1}, cells))),
		); err != nil {
			t.Fatal(err)
		}
		return out
	}
	for _, limit := range append(answers(false)[:8], float32(inf)) {
		q.Limit = One([]float32{limit})
		got := answers(true)
		for i, want := range answers(false) {
			if got[i] != want {
				near(t, fmt.Sprint("number ", i, " with the limit ", limit), float64(got[i]), float64(want), 2e-7)
			}
		}
	}
}
