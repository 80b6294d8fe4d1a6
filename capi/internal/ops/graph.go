package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore"
	"gophax/gocore/graph"
)

// In every graph op, r is the number of rows: 1 if nearest, and else s. If
// everywhere is set, targets is ignored and c is the number of nodes or cells. The
// trail's k is that number too, or else 0 for none.
func init() {
	const (
		onEdges = "weights:T(e) edges:I(e,2) sources:J(s) "
		onCells = "weights:T(h,w) sources:J(s,2) targets:J(t,2) limit:T(1) "
		hard    = onEdges + "targets:J(t) limit:T(1) "
		soft    = onEdges + "targets:J(t) temperature:T(1) "
		trail   = "trail:i32(r,3,k) "

		edgeParams   = "num_nodes:int directed:int "
		cellParams   = "dy:float dx:float diagonal:int cut_corners:int "
		searchParams = "everywhere:int nearest:int ties:int"
		softParams   = edgeParams + "everywhere:int"
	)
	for _, op := range []struct {
		name, signature, params string
		job                     graphJob
		public                  bool
	}{
		{"graph_distances", hard + "-> out:T(r,c) " + trail, edgeParams + searchParams, pathValue, true},
		{"graph_distances_jvp", hard + trail + "tangent:T(e) -> out:T(r,c)", edgeParams + searchParams, pathJVP, true},
		{"graph_distances_vjp", hard + trail + "cotangent:T(r,c) -> out:T(e)", edgeParams + searchParams, pathVJP, true},
		{"graph_predecessors", onEdges + "-> out:I(s,c)", edgeParams, pathTree, false},
		{"graph_soft", soft + "-> out:T(s,c)", softParams, softValue, false},
		{"graph_soft_jvp", soft + "tangent:T(e) -> out:T(s,c)", softParams, softJVP, false},
		{"graph_soft_jvp2", soft + "tangent:T(e) second:T(e) -> out:T(s,c)", softParams, softJVP2, false},
		{"graph_soft_vjp", soft + "cotangent:T(s,c) -> out:T(e)", softParams, softVJP, false},
		{"graph_soft_hvp", soft + "tangent:T(e) cotangent:T(s,c) -> out:T(e)", softParams, softHVP, false},
	} {
		table.Register(table.Op{
			Name: op.name, Signature: op.signature, Params: op.params, Fallible: true, Public: op.public,
			Kernels: table.Kernels{
				{table.F32, table.I32, table.I32}: onGraph[float32, int32, int32](op.job),
				{table.F32, table.I32, table.I64}: onGraph[float32, int32, int64](op.job),
				{table.F32, table.I64, table.I32}: onGraph[float32, int64, int32](op.job),
				{table.F32, table.I64, table.I64}: onGraph[float32, int64, int64](op.job),
				{table.F64, table.I32, table.I32}: onGraph[float64, int32, int32](op.job),
				{table.F64, table.I32, table.I64}: onGraph[float64, int32, int64](op.job),
				{table.F64, table.I64, table.I32}: onGraph[float64, int64, int32](op.job),
				{table.F64, table.I64, table.I64}: onGraph[float64, int64, int64](op.job),
			},
		})
	}
	for _, op := range []struct {
		name, signature string
		job             graphJob
	}{
		{"graph_grid", onCells + "-> out:T(r,c) " + trail, pathValue},
		{"graph_grid_jvp", onCells + trail + "tangent:T(h,w) -> out:T(r,c)", pathJVP},
		{"graph_grid_vjp", onCells + trail + "cotangent:T(r,c) -> out:T(h,w)", pathVJP},
	} {
		table.Register(table.Op{
			Name: op.name, Signature: op.signature, Params: cellParams + searchParams, Fallible: true,
			Kernels: table.Kernels{
				{table.F32, table.I32}: onRaster[float32, int32](op.job),
				{table.F32, table.I64}: onRaster[float32, int64](op.job),
				{table.F64, table.I32}: onRaster[float64, int32](op.job),
				{table.F64, table.I64}: onRaster[float64, int64](op.job),
			},
		})
	}
	table.Register(table.Op{
		Name: "graph_first_copies", Signature: "edges:I(e,2) -> first:I(e)", Params: "num_nodes:int",
		Kernels: table.Kernels{{table.I32}: table.Each(firstCopies[int32]), {table.I64}: table.Each(firstCopies[int64])},
	})
}

func firstCopies[I graph.Index](c *table.Call) error {
	return graph.FirstCopies(c.Context, table.Data[I](c, "first"), table.Data[I](c, "edges"), c.Int("num_nodes"))
}

// A graphJob is what a graph op computes.
type graphJob int

const (
	pathValue graphJob = iota
	pathJVP
	pathVJP
	pathTree
	softValue
	softJVP
	softJVP2
	softVJP
	softHVP
)

func onGraph[T graph.Float, I, J graph.Index](job graphJob) table.Kernel {
	return func(c *table.Call) error {
		g := graph.Graph[T, I]{
			Nodes: c.Int("num_nodes"), Undirected: c.Int("directed") == 0,
			Edges: graphStack[I](c, "edges"), Weights: graphStack[T](c, "weights"),
		}
		switch {
		case job < pathTree:
			return searchPaths[T, J](c, job, g)
		case job == pathTree:
			return graph.Predecessors(c.Context, table.Data[I](c, "out"), g, graphStack[J](c, "sources"))
		}
		return sumWalks[T, I, J](c, job, g)
	}
}

func onRaster[T graph.Float, J graph.Index](job graphJob) table.Kernel {
	return func(c *table.Call) error {
		return searchPaths[T, J](c, job, graph.Raster[T]{
			Rows: c.Dim("h"), Cols: c.Dim("w"), Cost: graphStack[T](c, "weights"),
			Spacing:  [2]float64{c.Float("dy"), c.Float("dx")},
			Diagonal: c.Int("diagonal") != 0, CutCorners: c.Int("cut_corners") != 0,
		})
	}
}

func searchPaths[T graph.Float, J graph.Index](c *table.Call, job graphJob, domain graph.Domain[T]) error {
	out := table.Data[T](c, "out")
	q := graph.Query[T, J]{
		Sources: graphStack[J](c, "sources"), Targets: graphTargets[J](c), Limit: graphStack[T](c, "limit"),
		Nearest: c.Int("nearest") != 0, Ties: graph.Ties(c.Int("ties")), Trail: graphStack[int32](c, "trail"),
	}
	rows := c.Dim("s")
	if q.Nearest {
		rows = 1
	}
	if c.Dim("r") != rows {
		return gocore.Errorf(gocore.ErrInvalid, "the distances have %d rows, but need %d", c.Dim("r"), rows)
	}
	switch job {
	case pathJVP:
		return graph.DistancesJVP(c.Context, out, domain, q, graphStack[T](c, "tangent"))
	case pathVJP:
		return graph.DistancesVJP(c.Context, out, domain, q, graphStack[T](c, "cotangent"))
	}
	return graph.Distances(c.Context, out, domain, q)
}

func sumWalks[T graph.Float, I, J graph.Index](c *table.Call, job graphJob, g graph.Graph[T, I]) error {
	out := table.Data[T](c, "out")
	arg := func(name string) graph.Stack[T] { return graphStack[T](c, name) }
	q := graph.SoftQuery[T, J]{Sources: graphStack[J](c, "sources"), Targets: graphTargets[J](c), Temperature: arg("temperature")}
	switch job {
	case softJVP:
		return graph.SoftDistancesJVP(c.Context, out, g, q, arg("tangent"))
	case softJVP2:
		return graph.SoftDistancesJVP(c.Context, out, g, q, arg("tangent"), arg("second"))
	case softVJP:
		return graph.SoftDistancesVJP(c.Context, out, g, q, arg("cotangent"))
	case softHVP:
		return graph.SoftDistancesVJP(c.Context, out, g, q, arg("cotangent"), arg("tangent"))
	}
	return graph.SoftDistances(c.Context, out, g, q)
}

func graphStack[E any](c *table.Call, name string) graph.Stack[E] {
	if c.Shared(name) {
		return graph.One(table.Data[E](c, name))
	}
	return graph.Stack[E]{Data: table.Data[E](c, name), Count: c.Count}
}

func graphTargets[J graph.Index](c *table.Call) *graph.Stack[J] {
	if c.Int("everywhere") != 0 {
		return nil
	}
	targets := graphStack[J](c, "targets")
	return &targets
}
