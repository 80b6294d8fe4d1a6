//go:build cuda

package cuda

import (
	"math"
	"slices"
	"testing"

	"gophax/capi/internal/table"
	"gophax/gocore/graph"
	"gophax/internal/vec"
)

// A query is a call of graph_paths or graph_grid, less its results.
type query struct {
	op                   string
	operands             []array // the weights first
	params               []int64
	batch                []int
	rows, columns, nodes int
	weightShape          []int
}

func (q query) shaped(dtype table.DType, value func(int) float64, core ...int) array {
	return filled(dtype, value, slices.Concat(q.batch, core)...)
}

func (q query) distances(trail int) call {
	garbage := func(int) float64 { return -77 }
	results := []array{q.shaped(q.operands[0].dtype, garbage, q.rows, q.columns), q.shaped(table.I32, garbage, q.rows, 3, trail)}
	return call{q.op, slices.Concat(q.operands, results), 2, q.params}
}

// derivatives returns the JVP and the VJP.
func (q query) derivatives(trail array) [2]call {
	dtype := q.operands[0].dtype
	byWeight, byDistance := q.shaped(dtype, noise, q.weightShape...), q.shaped(dtype, noise, q.rows, q.columns)
	return [2]call{
		{q.op + "_jvp", slices.Concat(q.operands, []array{trail, byWeight, byDistance}), 1, q.params},
		{q.op + "_vjp", slices.Concat(q.operands, []array{trail, byDistance, byWeight}), 1, q.params},
	}
}

// check holds the distances to the CPU's bits, and the derivatives to rounding. Those follow the
// device's trail, if asked, which the CPU must then take too.
func (q query) check(t *testing.T, trailed bool) {
	t.Helper()
	forward := q.distances(vec.OneIf(trailed) * q.nodes)
	want, err := forward.onCPU(t)
	must(t, err)
	got, trail := forward.onDevice(t), forward.operands[len(forward.operands)-1]
	if trail.values = got[1]; !slices.Equal(got[0], want[0]) {
		t.Fatalf("%s %v: the distances are not the CPU's", q.op, q.params)
	}
	for _, c := range q.derivatives(trail) {
		c.agrees(t, 50, len(c.operands[len(c.operands)-1].values))
	}
}

func below(n int) func(int) float64 { return func(int) float64 { return float64(random.IntN(n)) } }

func oneOf[T any](choices ...T) T { return choices[random.IntN(len(choices))] }

func constant(x float64) func(int) float64 { return func(int) float64 { return x } }

// anyWeights returns ones that never tie, that often do, that form cycles of zeros, or of all sizes.
func anyWeights() func(int) float64 {
	weight := oneOf(logUniform(0.1, 10), constant(1), below(3), func(int) float64 { return float64(1+random.IntN(3)) / 10 }, logUniform(1e-20, 1e20))
	return func(i int) float64 {
		if random.IntN(12) == 0 {
			return math.Inf(1)
		}
		return weight(i)
	}
}

// ask adds sources, targets and a limit, in any of the forms of a query. It returns the parameters for them.
func (q *query) ask(form int, places func(count int) array) []int64 {
	sources, targets := 1+random.IntN(3), 1+random.IntN(3)
	everywhere, nearest, paired := form%2 == 0 && form != 4, form/2 == 1, form == 4
	q.rows, q.columns = sources, targets
	switch {
	case paired:
		targets, q.columns = sources, 1
	case everywhere:
		targets, q.columns = 0, q.nodes
	}
	if nearest {
		q.rows = 1
	}
	limit := filled(q.operands[0].dtype, constant(oneOf(math.Inf(1), math.Inf(1), math.Inf(1), 3, 0.6, -1)), 1)
	q.operands = append(q.operands, places(sources), places(targets), limit)
	return []int64{int64(vec.OneIf(everywhere)), int64(vec.OneIf(nearest)), random.Int64N(3), int64(vec.OneIf(paired))}
}

func anyNetwork(dtype table.DType, nodes, form int, batch ...int) query {
	edges, index, place := 3*nodes, oneOf(table.I32, table.I64), oneOf(table.I32, table.I64)
	q := query{op: "graph_paths", batch: batch, nodes: nodes, weightShape: []int{edges}}
	weights, ends := q.shaped(dtype, anyWeights(), edges), filled(index, below(nodes), slices.Concat(oneOf(nil, batch), []int{edges, 2})...)
	for at := 0; at < len(weights.values); at += edges {
		weights.values[at], ends.values[2*at%len(ends.values)] = math.Inf(1), -1 // padding
	}
	q.operands = []array{weights, ends}
	asked := q.ask(form, func(count int) array { return q.shaped(place, below(nodes), count) })
	q.operands = append(q.operands, filled(table.Bool, func(int) float64 { return float64(vec.OneIf(random.IntN(5) == 0)) }, oneOf(0, 0, nodes)))
	q.params = append([]int64{int64(nodes), random.Int64N(2)}, asked...)
	return q
}

func anyRaster(dtype table.DType, side, neighbors, form int, batch ...int) query {
	shape, axes := []int{oneOf(1, 1, neighbors), 1, side, side + 2}, len(graph.Steps(neighbors)[0])
	if axes == 3 {
		shape[1], shape[2] = 3, side/2
	}
	q := query{op: "graph_grid", batch: batch, nodes: shape[1] * shape[2] * shape[3], weightShape: shape}
	q.operands = []array{q.shaped(dtype, anyWeights(), shape...)}
	q.operands[0].values[5] = math.NaN()
	place := oneOf(table.I32, table.I64)
	asked := q.ask(form, func(count int) array {
		return filled(place, func(i int) float64 { return below(shape[4-axes+i%axes])(i) }, count, axes)
	})
	mask := filled(table.Bool, nil, 0)
	if asked[1] == 1 && random.IntN(2) == 0 {
		q.operands[1], mask = filled(place, nil, 0, axes), filled(table.Bool, func(i int) float64 { return float64(vec.OneIf(i%23 == 7)) }, q.nodes)
	}
	spacing := func() int64 { return int64(math.Float64bits(oneOf(1, 1, 0.3))) }
	q.operands, q.params = append(q.operands, mask), append([]int64{int64(neighbors), spacing(), spacing(), spacing(), random.Int64N(2)}, asked...)
	return q
}

func TestSearchesOfABlockEach(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for i := range 30 {
			anyNetwork(dtype, oneOf(1, 2, 12, 40, 200), i%5, oneOf(nil, []int{2})...).check(t, i%2 == 0)
			anyRaster(dtype, 6, []int{4, 8, 16, 6, 18, 26}[i%6], i%5, oneOf(nil, []int{2})...).check(t, i%4 < 2)
		}
	})
}

func TestMoreSearchesThanTeams(t *testing.T) {
	batch := 25
	if useDevice(t) {
		batch = 2500
	}
	anyNetwork(table.F32, 10, 0, batch, 2).check(t, false)
}

func TestSearchesOfSeveralBlocks(t *testing.T) {
	defer func(usual int) { arcsOfOneBlock = usual }(arcsOfOneBlock)
	arcsOfOneBlock = 100
	side := 20
	if useDevice(t) {
		side = 300
	}
	for i := range 10 {
		anyNetwork(table.F64, side*side, i%5).check(t, i%2 == 0)
		anyRaster(table.F64, side, oneOf(4, 8), i%5).check(t, i%2 == 1)
	}
}

// chain returns a query from node 0 to all, on edges of one weight.
func chain(nodes int, ends []float64, weight float64, ties graph.Ties) query {
	edges := len(ends) / 2
	return query{"graph_paths", []array{
		filled(table.F64, constant(weight), edges), {table.I32, []int{edges, 2}, ends}, filled(table.I32, constant(0), 1),
		filled(table.I32, nil, 0), filled(table.F64, constant(math.Inf(1)), 1), filled(table.Bool, nil, 0),
	}, []int64{int64(nodes), 1, 1, 0, int64(ties), 0}, nil, 1, nodes, nodes, []int{edges}}
}

func TestMorePathsThanADoubleCanCount(t *testing.T) {
	useDevice(t)
	var ends []float64
	for node := range 400 {
		ends = append(ends, slices.Repeat([]float64{float64(node), float64(node + 1)}, 7)...)
	}
	chain(401, ends, 1, graph.Paths).check(t, true)
}

func TestAssign(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for form := range 5 {
			q := anyNetwork(dtype, 30, form, 2)
			demand, flows := q.shaped(dtype, noise, q.rows, q.columns), result(dtype, 2, 90)
			call{"graph_assign", append(q.operands, demand, flows, demand), 2, q.params}.agrees(t, 50, 90, 1)
		}
	})
}

func TestSearchesHaveTheCPUsErrors(t *testing.T) {
	useDevice(t)
	for i, spoil := range []func(network, raster *query){
		func(n, r *query) { n.operands[0].values[35], r.operands[0].values[50] = math.NaN(), -1 },
		func(n, r *query) { n.operands[2].values[1], r.operands[1].values[1] = 10, 8 },
		func(n, r *query) { n.operands[3].values[0], r.operands[2].values[0] = -1, -1 },
		func(n, r *query) { n.operands[4].values[0], r.operands[3].values[0] = math.NaN(), math.NaN() },
		func(n, r *query) { n.operands[0].values[0], r.params[0] = 1, 5 },
		func(n, r *query) { n.params[4], r.columns = 4, 9 },
	} {
		network, raster := anyNetwork(table.F32, 10, 1, 2), anyRaster(table.F32, 6, 8, 1, 2)
		spoil(&network, &raster)
		for _, q := range []query{network, raster} {
			derivatives := q.derivatives(result(table.I32, q.rows, 3, 0))
			for _, c := range append(derivatives[:], q.distances(0)) {
				if c.isAsOnCPU(t) == nil {
					t.Errorf("%s takes fault %d", c.op, i)
				}
			}
		}
	}
}

func TestTheHostTakesNegativeWeightsLongChainsAndHubs(t *testing.T) {
	useDevice(t)
	chain(3, []float64{0, 1, 1, 2}, -1, graph.Split).distances(3).passesToHost(t)
	var path, star []float64
	for node := range 3000 {
		path, star = append(path, float64(node), float64(node+1)), append(star, 0, float64(node+1))
	}
	chain(3001, path, 1, graph.Split).distances(3001).passesToHost(t)
	chain(3001, star, 1, graph.Split).distances(3001).passesToHost(t)
	// Colouring finds one component of this chain at a time.
	ends := []float64{0, 399, 1, 2}
	for node := 399.0; node > 1; node-- {
		ends = append(ends, node, node-1)
	}
	chain(400, ends, 0, graph.Split).derivatives(result(table.I32, 1, 3, 0))[1].passesToHost(t)
}
