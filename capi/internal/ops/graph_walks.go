package ops

import (
	"strings"

	"gophax/capi/internal/table"
	"gophax/gocore/graph"
	"gophax/internal/check"
)

const onWalks = "costs:T(e) affinities:T(e) edges:I(e,2) goals:J(s) theta:T(1) "

func init() {
	registerOnGraph(onEdges+"targets:J(t) temperature:T(1) ", edgeParams+"everywhere:int",
		table.Op{Name: "graph_soft", Signature: "-> out:T(s,c)", Kernels: softKernels},
		table.Op{Name: "graph_soft_jvp", Signature: "tangent:T(e) -> out:T(s,c)", Kernels: softJVPKernels},
		table.Op{Name: "graph_soft_jvp2", Signature: "tangent:T(e) second:T(e) -> out:T(s,c)", Kernels: softJVP2Kernels},
		table.Op{Name: "graph_soft_vjp", Signature: "cotangent:T(s,c) -> out:T(e)", Kernels: softVJPKernels},
		table.Op{Name: "graph_soft_hvp", Signature: "tangent:T(e) cotangent:T(s,c) -> out:T(e)", Kernels: softHVPKernels},
	)
	// Here s counts the goals. The axis c counts the nodes or, if the op's name ends in _from, the sources.
	for suffix, operands := range map[string]string{"": onWalks, "_from": onWalks + "sources:J(c) "} {
		registerOnGraph(operands, "num_nodes:int", table.Op{Name: "graph_expected" + suffix, Signature: "-> out:T(s,c)", Kernels: expectedKernels})
		// The operands first, second and third are the amounts of [graph.WalkCumulants], each a number for
		// every edge. The parameter amounts says how many of them are used.
		registerOnGraph(operands+"first:T(e) second:T(e) ", "num_nodes:int amounts:int",
			table.Op{Name: "graph_cumulant" + suffix, Signature: "third:T(e) -> out:T(s,c)", Kernels: cumulantKernels},
			table.Op{Name: "graph_cumulant_vjp" + suffix, Signature: "cotangent:T(s,c) -> out:T(e)", Kernels: cumulantVJPKernels},
		)
	}
}

func soft[T float, I, J index](c *table.Call) error {
	return graph.SoftDistances(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), softQuery[T, J](c))
}

func softJVP[T float, I, J index](c *table.Call) error {
	return graph.SoftDistancesJVP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), softQuery[T, J](c), stackOf[T](c, "tangent"))
}

func softJVP2[T float, I, J index](c *table.Call) error {
	first, second := stackOf[T](c, "tangent"), stackOf[T](c, "second")
	return graph.SoftDistancesJVP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), softQuery[T, J](c), first, second)
}

func softVJP[T float, I, J index](c *table.Call) error {
	return graph.SoftDistancesVJP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), softQuery[T, J](c), stackOf[T](c, "cotangent"))
}

func softHVP[T float, I, J index](c *table.Call) error {
	cotangent, tangent := stackOf[T](c, "cotangent"), stackOf[T](c, "tangent")
	return graph.SoftDistancesVJP(c.Context, table.Data[T](c, "out"), graphOf[T, I](c), softQuery[T, J](c), cotangent, tangent)
}

func softQuery[T float, J index](c *table.Call) graph.SoftQuery[T, J] {
	return graph.SoftQuery[T, J]{Sources: stackOf[J](c, "sources"), Targets: targetsOf[J](c), Temperature: stackOf[T](c, "temperature")}
}

func expected[T float, I, J index](c *table.Call) error {
	return graph.ExpectedCostsFrom(c.Context, table.Data[T](c, "out"), walkOf[T, I](c), stackOf[J](c, "goals"), walkSources[J](c))
}

func cumulant[T float, I, J index](c *table.Call) error {
	amounts, err := amountsOf[T](c, "first", "second", "third")
	if err != nil {
		return err
	}
	return graph.WalkCumulantsFrom(c.Context, table.Data[T](c, "out"), walkOf[T, I](c), stackOf[J](c, "goals"), walkSources[J](c), amounts...)
}

func cumulantVJP[T float, I, J index](c *table.Call) error {
	amounts, err := amountsOf[T](c, "first", "second")
	if err != nil {
		return err
	}
	out, goals := table.Data[T](c, "out"), stackOf[J](c, "goals")
	return graph.WalkCumulantsFromVJP(c.Context, out, walkOf[T, I](c), goals, walkSources[J](c), stackOf[T](c, "cotangent"), amounts...)
}

func walkSources[J index](c *table.Call) *graph.Stack[J] {
	if !strings.HasSuffix(c.Name(), "_from") {
		return nil
	}
	sources := stackOf[J](c, "sources")
	return &sources
}

func walkOf[T float, I index](c *table.Call) graph.RandomWalk[T, I] {
	return graph.RandomWalk[T, I]{
		Nodes: c.Int("num_nodes"), Edges: stackOf[I](c, "edges"),
		Costs: stackOf[T](c, "costs"), Affinities: stackOf[T](c, "affinities"), Theta: stackOf[T](c, "theta"),
	}
}

func amountsOf[T float](c *table.Call, names ...string) (amounts []graph.Stack[T], err error) {
	if err := check.Between("the number of amounts", c.Int("amounts"), 0, len(names)); err != nil {
		return nil, err
	}
	for _, name := range names[:c.Int("amounts")] {
		amounts = append(amounts, stackOf[T](c, name))
	}
	return amounts, nil
}
