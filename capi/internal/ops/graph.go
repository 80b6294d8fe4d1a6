package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/graph"
)

// The first operands and parameters of the ops for shortest paths and soft distances on a list of edges.
//
// A result of distances has c columns, one for each target. If an op has no operand targets, or its parameter
// everywhere is set, c is the number of nodes or cells. That parameter makes the op ignore the targets.
const (
	onEdges    = "weights:T(e) edges:I(e,2) sources:J(s) "
	edgeParams = "num_nodes:int directed:int "
)

// registerOnGraph registers several ops. Each takes the given operands and parameters before its own.
func registerOnGraph(operands, params string, ops ...table.Op) {
	for _, op := range ops {
		op.Signature, op.Params = operands+op.Signature, params+op.Params
		table.Register(op)
	}
}

func init() {
	register("graph_first_copies", "edges:I(e,2) -> first:I(e)", "num_nodes:int", each(firstCopiesKernels))
	register("graph_tail_sums", "values:T(e) edges:I(e,2) -> out:T(e)", "num_nodes:int", each(tailSumsKernels))
}

func firstCopies[I index](c *table.Call) error {
	return graph.FirstCopies(c.Context, table.Data[I](c, "first"), table.Data[I](c, "edges"), c.Int("num_nodes"))
}

func tailSums[T float, I index](c *table.Call) error {
	return graph.TailSums(table.Data[T](c, "out"), table.Data[T](c, "values"), table.Data[I](c, "edges"), c.Int("num_nodes"))
}

func graphOf[T float, I index](c *table.Call) graph.Graph[T, I] {
	return graph.Graph[T, I]{
		Nodes: c.Int("num_nodes"), Undirected: c.Int("directed") == 0,
		Edges: stackOf[I](c, "edges"), Weights: stackOf[T](c, "weights"),
	}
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
