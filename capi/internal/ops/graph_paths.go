package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/graph"
	"gophax/internal/check"
)

// The axes of the ops for shortest paths:
//
//   - A result has r rows: 1 if nearest is set, and else s, one for each source. If paired is set, c is 1.
//   - The axes k and marks are the number of nodes or cells, or 0 to leave out their operand. The operand
//     no_through marks the nodes that no path may pass, and mask marks the cells that are sources.
//   - A route has room for m edges or cells. If n is s, the op also gives how many edges or cells each
//     route has. If n is 0, it fails when a route does not fit.
//   - A grid has one layer unless it has three axes, and steps is 1 unless it has a cost for each step.
//     The axis named axes has a cell's 2 or 3 coordinates.
const (
	onPaths = onEdges + "targets:J(t) limit:T(1) no_through:bool(marks) "
	cells   = "steps,layers,h,w"
	onCells = "weights:T(" + cells + ") sources:J(s,axes) targets:J(t,axes) limit:T(1) mask:bool(marks) "
	trail   = "trail:i32(r,3,k) "
	loading = "demand:T(r,c) -> flows:T(e) dist:T(r,c)"

	cellParams   = "neighbors:int dz:float dy:float dx:float cut_corners:int "
	searchParams = "everywhere:int nearest:int ties:int paired:int"
)

func init() {
	registerOnGraph(onPaths, edgeParams+searchParams,
		table.Op{Name: "graph_paths", Signature: "-> out:T(r,c) " + trail, Kernels: checkRows(pathsKernels)},
		table.Op{Name: "graph_paths_jvp", Signature: trail + "tangent:T(e) -> out:T(r,c)", Kernels: checkRows(pathsJVPKernels)},
		table.Op{Name: "graph_paths_vjp", Signature: trail + "cotangent:T(r,c) -> out:T(e)", Kernels: checkRows(pathsVJPKernels)},
		// The first drops demand that has no path, and the second refuses it.
		table.Op{Name: "graph_assign", Signature: loading, Kernels: checkRows(assignKernels)},
		table.Op{Name: "graph_assign_all", Signature: loading, Kernels: checkRows(assignKernels)},
	)
	registerOnGraph(onPaths, edgeParams+"everywhere:int",
		table.Op{Name: "graph_routes", Signature: "-> out:J(s,m) lengths:J(n)", Kernels: routesKernels},
		table.Op{Name: "graph_nearest", Signature: "-> out:J(1,c)", Kernels: nearestKernels},
	)
	registerOnGraph(onEdges, edgeParams, table.Op{Name: "graph_predecessors", Signature: "-> out:I(s,c)", Kernels: predecessorsKernels})
	registerOnGraph(onEdges+"limit:T(1) ", edgeParams+"nearest:int",
		table.Op{Name: "graph_predecessors_within", Signature: "-> out:I(r,c)", Kernels: checkRows(predecessorsWithinKernels)},
	)
	registerOnGraph(onCells, cellParams+searchParams,
		table.Op{Name: "graph_grid", Signature: "-> out:T(r,c) " + trail, Kernels: checkRows(gridKernels)},
		table.Op{Name: "graph_grid_jvp", Signature: trail + "tangent:T(" + cells + ") -> out:T(r,c)", Kernels: checkRows(gridJVPKernels)},
		table.Op{Name: "graph_grid_vjp", Signature: trail + "cotangent:T(r,c) -> out:T(" + cells + ")", Kernels: checkRows(gridVJPKernels)},
	)
	registerOnGraph(onCells, cellParams+"everywhere:int",
		table.Op{Name: "graph_grid_routes", Signature: "-> out:J(s,m,axes) lengths:J(n)", Kernels: gridRoutesKernels},
		table.Op{Name: "graph_grid_nearest", Signature: "-> out:J(1,c)", Kernels: gridNearestKernels},
	)
}

// checkRows wraps kernels so that they first check the size of the axis r.
func checkRows(kernels table.Kernels) table.Kernels {
	checked := table.Kernels{}
	for types, kernel := range kernels {
		checked[types] = func(c *table.Call) error {
			rows := c.Dim("s")
			if c.Int("nearest") != 0 {
				rows = 1
			}
			if c.Dim("r") != rows {
				return check.Invalid("the distances have %d rows, but need %d", c.Dim("r"), rows)
			}
			return kernel(c)
		}
	}
	return checked
}

func paths[T float, I, J index](c *table.Call) error {
	return graph.Distances(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), withTrail(c, pathQuery[T, J](c)))
}

func pathsJVP[T float, I, J index](c *table.Call) error {
	return graph.DistancesJVP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), withTrail(c, pathQuery[T, J](c)), stackOf[T](c, "tangent"))
}

func pathsVJP[T float, I, J index](c *table.Call) error {
	return graph.DistancesVJP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), withTrail(c, pathQuery[T, J](c)), stackOf[T](c, "cotangent"))
}

func assign[T float, I, J index](c *table.Call) error {
	q := withOptions(c, pathQuery[T, J](c))
	q.DropUnreachable = c.Name() == "graph_assign"
	return graph.Assign(c.Context, table.Data[T](c, "flows"), table.Data[T](c, "dist"), graphOf[T, I](c), q, stackOf[T](c, "demand"))
}

func routes[T float, I, J index](c *table.Call) error {
	return graph.Routes(c.Context, table.Data[J](c, "out"), table.Data[J](c, "lengths"), graphOf[T, I](c), pathQuery[T, J](c), c.Dim("m"))
}

func nearest[T float, I, J index](c *table.Call) error {
	return graph.NearestSources(c.Context, table.Data[J](c, "out"), graphOf[T, I](c), pathQuery[T, J](c))
}

func predecessors[T float, I, J index](c *table.Call) error {
	return graph.Predecessors(c.Context, table.Data[I](c, "out"), graphOf[T, I](c), stackOf[J](c, "sources"))
}

func predecessorsWithin[T float, I, J index](c *table.Call) error {
	q := graph.Query[T, J]{Sources: stackOf[J](c, "sources"), Limit: stackOf[T](c, "limit"), Nearest: c.Int("nearest") != 0}
	return graph.PredecessorsOf(c.Context, table.Data[I](c, "out"), graphOf[T, I](c), q)
}

func grid[T float, J index](c *table.Call) error {
	return graph.Distances(c.Context, table.Data[T](c, "out"), gridOf[T](c), withTrail(c, gridQuery[T, J](c)))
}

func gridJVP[T float, J index](c *table.Call) error {
	return graph.DistancesJVP(c.Context, table.Data[T](c, "out"), gridOf[T](c), withTrail(c, gridQuery[T, J](c)), stackOf[T](c, "tangent"))
}

func gridVJP[T float, J index](c *table.Call) error {
	return graph.DistancesVJP(c.Context, table.Data[T](c, "out"), gridOf[T](c), withTrail(c, gridQuery[T, J](c)), stackOf[T](c, "cotangent"))
}

func gridRoutes[T float, J index](c *table.Call) error {
	return graph.Routes(c.Context, table.Data[J](c, "out"), table.Data[J](c, "lengths"), gridOf[T](c), gridQuery[T, J](c), c.Dim("m"))
}

func gridNearest[T float, J index](c *table.Call) error {
	return graph.NearestSources(c.Context, table.Data[J](c, "out"), gridOf[T](c), gridQuery[T, J](c))
}

func gridOf[T float](c *table.Call) graph.Grid[T] {
	g := graph.Grid[T]{
		Shape: []int{c.Dim("layers"), c.Dim("h"), c.Dim("w")}, Spacing: []float64{c.Float("dz"), c.Float("dy"), c.Float("dx")},
		Neighbors: c.Int("neighbors"), Cost: stackOf[T](c, "weights"),
		CutCorners: c.Int("cut_corners") != 0, PerStep: c.Dim("steps") != 1,
	}
	if c.Dim("axes") == 2 {
		g.Shape, g.Spacing = g.Shape[1:], g.Spacing[1:]
	}
	return g
}

func pathQuery[T float, J index](c *table.Call) graph.Query[T, J] {
	return graph.Query[T, J]{
		Sources: stackOf[J](c, "sources"), Targets: targetsOf[J](c), Limit: stackOf[T](c, "limit"), NoThrough: stackOf[bool](c, "no_through"),
	}
}

func gridQuery[T float, J index](c *table.Call) graph.Query[T, J] {
	return graph.Query[T, J]{
		Sources: stackOf[J](c, "sources"), Targets: targetsOf[J](c), Limit: stackOf[T](c, "limit"), SourceMask: stackOf[bool](c, "mask"),
	}
}

// withOptions adds the searchParams to a query. If the parameter ties is 3, it means [graph.Paths] with
// an edge and its mirror counted as one edge. Any other value is a [graph.Ties], and counts them as two.
func withOptions[T float, J index](c *table.Call, q graph.Query[T, J]) graph.Query[T, J] {
	q.Nearest, q.Paired = c.Int("nearest") != 0, c.Int("paired") != 0
	if q.Ties, q.ParallelMirrors = graph.Ties(c.Int("ties")), true; q.Ties == 3 {
		q.Ties, q.ParallelMirrors = graph.Paths, false
	}
	return q
}

// withTrail is withOptions for an op that has a trail.
func withTrail[T float, J index](c *table.Call, q graph.Query[T, J]) graph.Query[T, J] {
	q.Trail = stackOf[int32](c, "trail")
	return withOptions(c, q)
}
