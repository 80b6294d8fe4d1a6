package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/graph"
)

// The graph_paths ops are those of graph_distances, whose signatures are fixed, with more options.
// If paired is set, c is 1. The size of no_through is the number of nodes, or else 0 for none.
// A route's n is s, or else 0, and then one that does not fit is an error.
const (
	onPaths    = toTargets + "no_through:bool(marks) "
	pathParams = edgeParams + searchParams + " paired:int"
)

func init() {
	table.Register(table.Op{
		Name:      "graph_paths",
		Signature: onPaths + "-> out:T(r,c) " + trail,
		Params:    pathParams,
		Kernels:   pathsKernels,
		Fallible:  true,
	})
}

func paths[T float, I, J index](c *table.Call) error {
	q, err := pathSearchOf[T, J](c)
	if err != nil {
		return err
	}
	return graph.Distances(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), q)
}

func init() {
	table.Register(table.Op{
		Name:      "graph_paths_jvp",
		Signature: onPaths + trail + "tangent:T(e) -> out:T(r,c)",
		Params:    pathParams,
		Kernels:   pathsJVPKernels,
		Fallible:  true,
	})
}

func pathsJVP[T float, I, J index](c *table.Call) error {
	q, err := pathSearchOf[T, J](c)
	if err != nil {
		return err
	}
	return graph.DistancesJVP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), q, stackOf[T](c, "tangent"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_paths_vjp",
		Signature: onPaths + trail + "cotangent:T(r,c) -> out:T(e)",
		Params:    pathParams,
		Kernels:   pathsVJPKernels,
		Fallible:  true,
	})
}

func pathsVJP[T float, I, J index](c *table.Call) error {
	q, err := pathSearchOf[T, J](c)
	if err != nil {
		return err
	}
	return graph.DistancesVJP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), q, stackOf[T](c, "cotangent"))
}

// Demand that has no path is dropped by graph_assign, and is an error in graph_assign_all.
func init() {
	for _, name := range []string{"graph_assign", "graph_assign_all"} {
		table.Register(table.Op{
			Name:      name,
			Signature: onPaths + "demand:T(r,c) -> flows:T(e) dist:T(r,c)",
			Params:    pathParams,
			Kernels:   assignKernels,
			Fallible:  true,
		})
	}
}

func assign[T float, I, J index](c *table.Call) error {
	q := pathQueryOf[T, J](c)
	q.Nearest, q.Paired = c.Int("nearest") != 0, c.Int("paired") != 0
	q.Ties, q.ParallelMirrors = tiesOf(c)
	q.DropUnreachable = c.Name() == "graph_assign"
	flows, dist := table.Data[T](c, "flows"), table.Data[T](c, "dist")
	return graph.Assign(c.Context, flows, dist, graphOf[T, I](c), q, stackOf[T](c, "demand"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_routes",
		Signature: onPaths + "-> out:J(s,m) lengths:J(n)",
		Params:    edgeParams + "everywhere:int",
		Kernels:   routesKernels,
		Fallible:  true,
	})
}

func routes[T float, I, J index](c *table.Call) error {
	out, lengths := table.Data[J](c, "out"), table.Data[J](c, "lengths")
	return graph.Routes(c.Context, out, lengths, graphOf[T, I](c), pathQueryOf[T, J](c), c.Dim("m"))
}

func init() {
	table.Register(table.Op{
		Name:      "graph_nearest",
		Signature: onPaths + "-> out:J(1,c)",
		Params:    edgeParams + "everywhere:int",
		Kernels:   nearestKernels,
		Fallible:  true,
	})
}

func nearest[T float, I, J index](c *table.Call) error {
	return graph.NearestSources(c.Context, table.Data[J](c, "out"), graphOf[T, I](c), pathQueryOf[T, J](c))
}

func pathQueryOf[T float, J index](c *table.Call) graph.Query[T, J] {
	q := placesOf[T, J](c)
	q.NoThrough = stackOf[bool](c, "no_through")
	return q
}

func pathSearchOf[T float, J index](c *table.Call) (graph.Query[T, J], error) {
	q, err := queryOf[T, J](c)
	q.Paired, q.NoThrough = c.Int("paired") != 0, stackOf[bool](c, "no_through")
	return q, err
}
