package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/graph"
	"gophax/internal/check"
)

// In every graph op, r is the number of rows: 1 if nearest, and else s. If
// everywhere is set, targets is ignored and c is the number of nodes or cells. The
// trail's k is that number too, or else 0 for none.
const (
	onEdges         = "weights:T(e) edges:I(e,2) sources:J(s) "
	toTargets       = onEdges + "targets:J(t) limit:T(1) "
	withTemperature = onEdges + "targets:J(t) temperature:T(1) "
	trail           = "trail:i32(r,3,k) "

	edgeParams   = "num_nodes:int directed:int "
	searchParams = "everywhere:int nearest:int ties:int"
	softParams   = edgeParams + "everywhere:int"
)

func init() {
	table.Register(table.Op{
		Name:      "graph_distances",
		Signature: toTargets + "-> out:T(r,c) " + trail,
		Params:    edgeParams + searchParams,
		Kernels:   distancesKernels,
		Fallible:  true,
		Public:    true,
	})
}

func distances[T float, I, J index](c *table.Call) error {
	q, err := queryOf[T, J](c)
	if err != nil {
		return err
	}
	return graph.Distances(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), q)
}

func init() {
	table.Register(table.Op{
		Name:      "graph_distances_jvp",
		Signature: toTargets + trail + "tangent:T(e) -> out:T(r,c)",
		Params:    edgeParams + searchParams,
		Kernels:   distancesJVPKernels,
		Fallible:  true,
		Public:    true,
	})
}

func distancesJVP[T float, I, J index](c *table.Call) error {
	q, err := queryOf[T, J](c)
	if err != nil {
		return err
	}
	return graph.DistancesJVP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), q, stackOf[T](c, "tangent"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_distances_vjp",
		Signature: toTargets + trail + "cotangent:T(r,c) -> out:T(e)",
		Params:    edgeParams + searchParams,
		Kernels:   distancesVJPKernels,
		Fallible:  true,
		Public:    true,
	})
}

func distancesVJP[T float, I, J index](c *table.Call) error {
	q, err := queryOf[T, J](c)
	if err != nil {
		return err
	}
	return graph.DistancesVJP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), q, stackOf[T](c, "cotangent"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_predecessors",
		Signature: onEdges + "-> out:I(s,c)",
		Params:    edgeParams,
		Kernels:   predecessorsKernels,
		Fallible:  true,
	})
}

func predecessors[T float, I, J index](c *table.Call) error {
	return graph.Predecessors(c.Context, table.Data[I](c, "out"), graphOf[T, I](c), stackOf[J](c, "sources"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_soft",
		Signature: withTemperature + "-> out:T(s,c)",
		Params:    softParams,
		Kernels:   softKernels,
		Fallible:  true,
	})
}

func soft[T float, I, J index](c *table.Call) error {
	out, g, q := table.Data[T](c, "out"), graphOf[T, I](c), softQueryOf[T, J](c)
	return graph.SoftDistances(c.Context, out, g, q)
}

func init() {
	table.Register(table.Op{
		Name:      "graph_soft_jvp",
		Signature: withTemperature + "tangent:T(e) -> out:T(s,c)",
		Params:    softParams,
		Kernels:   softJVPKernels,
		Fallible:  true,
	})
}

func softJVP[T float, I, J index](c *table.Call) error {
	out, g, q := table.Data[T](c, "out"), graphOf[T, I](c), softQueryOf[T, J](c)
	return graph.SoftDistancesJVP(c.Context, out, g, q, stackOf[T](c, "tangent"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_soft_jvp2",
		Signature: withTemperature + "tangent:T(e) second:T(e) -> out:T(s,c)",
		Params:    softParams,
		Kernels:   softJVP2Kernels,
		Fallible:  true,
	})
}

func softJVP2[T float, I, J index](c *table.Call) error {
	out, g, q := table.Data[T](c, "out"), graphOf[T, I](c), softQueryOf[T, J](c)
	return graph.SoftDistancesJVP(c.Context, out, g, q, stackOf[T](c, "tangent"), stackOf[T](c, "second"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_soft_vjp",
		Signature: withTemperature + "cotangent:T(s,c) -> out:T(e)",
		Params:    softParams,
		Kernels:   softVJPKernels,
		Fallible:  true,
	})
}

func softVJP[T float, I, J index](c *table.Call) error {
	out, g, q := table.Data[T](c, "out"), graphOf[T, I](c), softQueryOf[T, J](c)
	return graph.SoftDistancesVJP(c.Context, out, g, q, stackOf[T](c, "cotangent"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_soft_hvp",
		Signature: withTemperature + "tangent:T(e) cotangent:T(s,c) -> out:T(e)",
		Params:    softParams,
		Kernels:   softHVPKernels,
		Fallible:  true,
	})
}

func softHVP[T float, I, J index](c *table.Call) error {
	out, g, q := table.Data[T](c, "out"), graphOf[T, I](c), softQueryOf[T, J](c)
	return graph.SoftDistancesVJP(c.Context, out, g, q, stackOf[T](c, "cotangent"), stackOf[T](c, "tangent"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_first_copies",
		Signature: "edges:I(e,2) -> first:I(e)",
		Params:    "num_nodes:int",
		Kernels:   each(firstCopiesKernels),
	})
}

func firstCopies[I index](c *table.Call) error {
	return graph.FirstCopies(c.Context, table.Data[I](c, "first"), table.Data[I](c, "edges"), c.Int("num_nodes"))
}

func graphOf[T float, I index](c *table.Call) graph.Graph[T, I] {
	return graph.Graph[T, I]{
		Nodes: c.Int("num_nodes"), Undirected: c.Int("directed") == 0,
		Edges: stackOf[I](c, "edges"), Weights: stackOf[T](c, "weights"),
	}
}

func placesOf[T float, J index](c *table.Call) graph.Query[T, J] {
	return graph.Query[T, J]{Sources: stackOf[J](c, "sources"), Targets: targetsOf[J](c), Limit: stackOf[T](c, "limit")}
}

func queryOf[T float, J index](c *table.Call) (graph.Query[T, J], error) {
	q := placesOf[T, J](c)
	q.Nearest, q.Trail = c.Int("nearest") != 0, stackOf[int32](c, "trail")
	q.Ties, q.ParallelMirrors = tiesOf(c)
	rows := c.Dim("s")
	if q.Nearest {
		rows = 1
	}
	if c.Dim("r") != rows {
		return q, check.Invalid("the distances have %d rows, but need %d", c.Dim("r"), rows)
	}
	return q, nil
}

// tiesOf decodes the parameter ties. It is a [graph.Ties], under which every edge of the list counts
// on its own, or else 3: that is [graph.Paths], without [graph.Query.ParallelMirrors].
func tiesOf(c *table.Call) (ties graph.Ties, parallelMirrors bool) {
	if c.Int("ties") == 3 {
		return graph.Paths, false
	}
	return graph.Ties(c.Int("ties")), true
}

func softQueryOf[T float, J index](c *table.Call) graph.SoftQuery[T, J] {
	return graph.SoftQuery[T, J]{Sources: stackOf[J](c, "sources"), Targets: targetsOf[J](c), Temperature: stackOf[T](c, "temperature")}
}

func stackOf[E any](c *table.Call, name string) graph.Stack[E] {
	if c.Shared(name) {
		return graph.One(table.Data[E](c, name))
	}
	return graph.Stack[E]{Data: table.Data[E](c, name), Count: c.Count}
}

func targetsOf[J index](c *table.Call) *graph.Stack[J] {
	if c.Int("everywhere") != 0 {
		return nil
	}
	targets := stackOf[J](c, "targets")
	return &targets
}
