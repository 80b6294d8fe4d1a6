package graph

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"gophax/gocore"
	"gophax/gocore/graph/internal/search"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// scans counts the scans of all the rows.
func scans(t *testing.T, domain Domain[float64], q Query[float64, int32]) (count int) {
	p, _ := newPlan(domain, q)
	var mem scratch.Arena
	defer mem.Reset()
	open, _ := p.prepare(t.Context(), &mem)
	first, _ := open(&mem, 0)
	w := p.newWorker(&mem)
	if err := p.speedUp(t.Context(), &mem, w, first); err != nil {
		t.Fatal(err)
	}
	if err := task[float64](func(w *worker, p *problem[float64], row int) error {
		err := w.Run(t.Context(), p.graph, p.sourcesOf(row), p.goalOf(row))
		count += len(w.Order)
		return err
	}).rows(t.Context(), w, first, 0, len(first.pending)); err != nil {
		t.Fatal(err)
	}
	return count
}

func drawn(n int, rng *rand.Rand, draw func(*rand.Rand) float64) Stack[float64] {
	x := make([]float64, n)
	for i := range x {
		x[i] = draw(rng)
	}
	return One(x)
}

// A second row, or a second target, makes a search serial and unguided.
func TestPartitionsGiveTheSerialSearch(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a large input")
	}
	defer gocore.SetThreads(0)
	const side, n = 370, 370 * 370
	ctx, trial := t.Context(), 0
	for _, name := range []string{"narrow", "outliers", "ties", "half free"} {
		rng := rand.New(rand.NewPCG(1, 3))
		g := grid[float64](side, func() float64 { return spreads[name](rng) })
		raster := Grid[float64]{Shape: []int{side, side}, Neighbors: 4, Cost: One(g.Weights.Data[:n]), Spacing: []float64{1, 1}}
		for rank, domain := range []Domain[float64]{g, raster} {
			source := [][]int32{{100*side + 150}, {100, 150}}[rank]
			q := Query[float64, int32]{Sources: One(slices.Repeat(source, 2))}
			if trial++; trial%3 == 0 {
				q.Targets = new(One([]int32{7, 9, 300, 200}))
			} else if trial%5 == 0 {
				q.Limit = One([]float64{20})
			}
			p, _ := newPlan(domain, q)
			cotangent := normals(rng, p.cols)
			want := result(t, 2*p.cols, func(out []float64) error { return Distances(ctx, out, domain, q) })[:p.cols]
			plain := result(t, p.weights, func(out []float64) error {
				return DistancesVJP(ctx, out, domain, q, One(append(cotangent, make([]float64, p.cols)...)))
			})
			q.Sources = One(source)
			var grads [][]float64
			for _, threads := range []int{1, 3} {
				_ = gocore.SetThreads(threads)
				dist := make([]float64, p.cols)
				grads = append(grads, result(t, p.weights, func(out []float64) error { return Assign(ctx, out, dist, domain, q, One(cotangent)) }))
				if !slices.Equal(dist, want) {
					t.Fatalf("%s, %T: the distances differ", name, domain)
				}
			}
			if !slices.Equal(grads[0], grads[1]) {
				t.Errorf("%s, %T: the gradient depends on the threads", name, domain)
			}
			for i, x := range grads[0] {
				near(t, name+": the gradient", x, plain[i], 1e-9)
			}
			if count := scans(t, domain, q); count > 3*n {
				t.Errorf("%s, %T: %d scans of %d nodes", name, domain, count, n)
			}
		}
	}
}

func TestAStarGivesTheUnguidedSearch(t *testing.T) {
	rng, ctx := rand.New(rand.NewPCG(2, 3)), t.Context()
	draws := []func(*rand.Rand) float64{
		spreads["narrow"],
		func(r *rand.Rand) float64 { return []float64{1, 1, 1, inf}[r.IntN(4)] },
		func(r *rand.Rand) float64 { return []float64{1, 1, 2, 1e15, 1e17}[r.IntN(5)] },
		func(r *rand.Rand) float64 { return 1e-300 * (1 + r.Float64()) },
	}
	for trial := range 240 {
		g := Grid[float64]{Shape: []int{19, 23}, Neighbors: []int{4, 8, 16, 6, 26}[trial%5], Spacing: []float64{1, 1.5}, PerStep: trial%3 == 0}
		if len(Steps(g.Neighbors)[0]) == 3 {
			g.Shape, g.Spacing = []int{6, 9, 7}, []float64{2, 1, 1.5}
		}
		var source, target []int32
		size := 1 + (g.Neighbors-1)*vec.OneIf(g.PerStep)
		for _, n := range g.Shape {
			source, target, size = append(source, rng.Int32N(int32(n))), append(target, rng.Int32N(int32(n))), size*n
		}
		g.Cost = drawn(size, rng, draws[trial%4])
		var found [2][]float64
		for i := range found {
			q := Query[float64, int32]{Sources: One(source), Targets: new(One(slices.Repeat(target, 1+i))), Ties: Ties(trial / 60 % 3), DropUnreachable: true}
			dist := make([]float64, 1+i)
			found[i] = append(result(t, size, func(out []float64) error { return Assign(ctx, out, dist, g, q, One([]float64{1, 0}[:1+i])) }), dist[0])
		}
		if found[0][size] != found[1][size] {
			t.Fatalf("trial %d: the distance is %v, want %v", trial, found[0][size], found[1][size])
		}
		for i, x := range found[0][:size] {
			near(t, "the gradient", x, found[1][i], 1e-12)
		}
	}
}

func TestLandmarksGiveTheUnguidedSearchInFewerScans(t *testing.T) {
	const side, n, pairs = 24, 24 * 24, 400
	rng, ctx := rand.New(rand.NewPCG(4, 3)), t.Context()
	draws := []func(*rand.Rand) float64{
		func(r *rand.Rand) float64 { return 0.05 + r.Float64() },
		func(r *rand.Rand) float64 { return []float64{0, 1, 1, 2, 2, 3, 3, inf}[r.IntN(8)] },
		func(r *rand.Rand) float64 { return []float64{1e-9, 1, 2, 3, 4, 5, 6, 1e9}[r.IntN(8)] * r.Float64() },
	}
	for trial := range 12 {
		draw := draws[trial%3]
		g := grid[float64](side, func() float64 { return draw(rng) })
		g.Undirected = trial/3 == 1
		var domain Domain[float64] = g
		q := Query[float64, int32]{Targets: new(Stack[int32]), Paired: true, Ties: Ties(trial / 4), DropUnreachable: true}
		for i, source := range rng.Perm(n)[:pairs] {
			q.Sources.Data, q.Targets.Data = append(q.Sources.Data, int32(source/(1+99*vec.OneIf(i%50 == 0)))), append(q.Targets.Data, rng.Int32N(n))
			q.NoThrough.Data = append(q.NoThrough.Data, rng.IntN(30) == 0, false, false)
		}
		q.NoThrough.Data = q.NoThrough.Data[:n]
		rank := 1 + trial/6
		if perStep := trial >= 9; rank == 2 {
			domain = Grid[float64]{[]int{side, side}, 4, drawn(n<<(2*vec.OneIf(perStep)), rng, draw), []float64{1, 2}, true, perStep}
			for _, places := range []*Stack[int32]{&q.Sources, q.Targets} {
				var cells []int32
				for _, node := range places.Data {
					cells = append(cells, node/side, node%side)
				}
				places.Data = cells
			}
		}
		l, _ := domain.layout()
		demand, dist, want := normals(rng, pairs), make([]float64, pairs), make([]float64, pairs)
		flows := result(t, l.weights, func(out []float64) error { return Assign(ctx, out, dist, domain, q, One(demand)) })
		// In groups, the pairs are too few for landmarks.
		few, plain := q, 0
		for lo := 0; lo < pairs; lo += search.MinLandmarkPairs / 2 {
			hi := lo + search.MinLandmarkPairs/2
			few.Sources, few.Targets = One(q.Sources.Data[rank*lo:rank*hi]), new(One(q.Targets.Data[rank*lo:rank*hi]))
			floats.Sub(flows, result(t, l.weights, func(out []float64) error { return Assign(ctx, out, want[lo:hi], domain, few, One(demand[lo:hi])) }))
			plain += scans(t, domain, few)
		}
		if !slices.Equal(dist, want) {
			t.Errorf("trial %d: the distances differ", trial)
		}
		near(t, "the difference in flows", floats.Norm(flows, inf), 0, 1e-11)
		if guided := scans(t, domain, q); trial%3 == 0 && 2*guided > plain {
			t.Errorf("trial %d: %d scans with landmarks, and %d without", trial, guided, plain)
		}
	}
}

// erratic is a heuristic whose estimates are true bounds, but rise and fall at random.
type erratic struct{ rest []float64 }

func (e erratic) Estimate(ranks, dist []float64, nodes []int32, _ int32) float64 {
	least := inf
	for _, node := range nodes {
		ranks[node] = dist[node] + e.rest[node]*float64(uint32(node)*0x9e3779b9>>31)
		least = min(least, ranks[node])
	}
	return least
}

func TestAnInconsistentHeuristicCostsLinearWork(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	g := grid[float64](60, rand.New(rand.NewPCG(5, 3)).Float64)
	want := dijkstra(g, 0)
	back := g
	back.Edges.Data, back.Weights.Data = slices.Clone(g.Edges.Data), slices.Clone(g.Weights.Data)
	slices.Reverse(back.Edges.Data)
	slices.Reverse(back.Weights.Data)
	l, _ := g.layout()
	load, _ := g.loader(t.Context(), &mem, true)
	network, _ := load(&mem, 0)
	w, target := l.newWorker(&mem), int32(g.Nodes-1)
	if err := w.Run(t.Context(), network, []int32{0}, search.Goal{Limit: inf, Targets: []int32{target}, Heuristic: erratic{dijkstra(back, target)}}); err != nil {
		t.Fatal(err)
	}
	if w.Dist[target] != want[target] || w.Insertions > 30*g.Nodes {
		t.Errorf("the distance is %v after %d entries, want %v", w.Dist[target], w.Insertions, want[target])
	}
}

// watched counts the looks at a context, of which a signed search takes one in 1,024 scans.
type watched struct {
	context.Context
	looks int
}

func (c *watched) Err() error {
	c.looks++
	return nil
}

func TestLongestPathsWithNoCycleScanEachNodeOnce(t *testing.T) {
	const n = 5000
	var mem scratch.Arena
	defer mem.Reset()
	rng := rand.New(rand.NewPCG(6, 3))
	g, want := Graph[float64, int32]{Nodes: n}, make([]float64, n)
	for v := int32(1); v < n; v++ {
		for _, u := range []int32{v - 1, rng.Int32N(v), rng.Int32N(v)} {
			w := -rng.Float64()
			g.Edges.Data, g.Weights.Data = append(g.Edges.Data, u, v, v, u), append(g.Weights.Data, w, inf)
			want[v] = min(want[v], want[u]+w)
		}
	}
	l, _ := g.layout()
	load, _ := g.loader(t.Context(), &mem, true)
	network, _ := load(&mem, 0)
	w, ctx := l.newWorker(&mem), &watched{Context: t.Context()}
	if err := w.Run(ctx, network, []int32{0}, search.Goal{Limit: inf}); err != nil || !slices.Equal(w.Dist, want) {
		t.Errorf("the distances differ, or %v", err)
	}
	if ctx.looks > n/1024 {
		t.Errorf("about %d scans of %d nodes", 1024*ctx.looks, n)
	}
}

func TestAStarSavesScans(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	g := Raster[float64]{200, 200, drawn(200*200, rng, func(r *rand.Rand) float64 { return 2 + r.Float64() }), [2]float64{1, 1}, true, true}
	q := Query[float64, int32]{Sources: One([]int32{100, 100}), Targets: new(One([]int32{30, 150}))}
	aimed := scans(t, g, q)
	q.Targets.Data = slices.Repeat(q.Targets.Data, 2)
	if plain := scans(t, g, q); 3*aimed > plain {
		t.Errorf("%d scans with A*, and %d without", aimed, plain)
	}
}
