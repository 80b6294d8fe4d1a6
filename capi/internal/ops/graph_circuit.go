package ops

import (
	"strings"

	"gophax/capi/internal/table"
	"gophax/gocore/graph/circuit"
)

// Each of these uses as many of its tangents as the order says. It is registered twice. Under the name
// that ends in "_listed" it takes a [circuit.Listing]. Under the other, which exported programs hold,
// each edge is a resistor.
const (
	onNetwork     = "conductance:T(e) edges:I(e,2) sources:J(s) targets:J(t) first:T(e) "
	networkParams = "num_nodes:int order:int"
	listed        = "_listed"
)

func init() {
	for _, op := range []table.Op{
		{Name: "graph_resistances", Signature: "second:T(e) -> out:T(s,t)", Kernels: resistancesKernels},
		{Name: "graph_resistances_vjp", Signature: "cotangent:T(s,t) -> out:T(e)", Kernels: resistancesVJPKernels},
		{Name: "graph_currents", Signature: "second:T(e) -> out:T(e)", Kernels: currentsKernels},
		{Name: "graph_currents_vjp", Signature: "cotangent:T(e) -> out:T(e)", Kernels: currentsVJPKernels},
	} {
		op.Signature, op.Params, op.Fallible = onNetwork+op.Signature, networkParams, true
		table.Register(op)
		op.Name, op.Params = op.Name+listed, op.Params+" listing:int"
		table.Register(op)
	}
}

func resistances[T float, I, J index](c *table.Call) error {
	tangents, err := tangentsOf[T](c, "first", "second")
	if err != nil {
		return err
	}
	return circuit.Resistances(c.Context, table.Data[T](c, "out"), networksOf[T, I, J](c), tangents...)
}

func resistancesVJP[T float, I, J index](c *table.Call) error {
	tangent, err := tangentsOf[T](c, "first")
	if err != nil {
		return err
	}
	return circuit.ResistancesVJP(c.Context, table.Data[T](c, "out"), networksOf[T, I, J](c), table.Data[T](c, "cotangent"), tangent...)
}

func currents[T float, I, J index](c *table.Call) error {
	tangents, err := tangentsOf[T](c, "first", "second")
	if err != nil {
		return err
	}
	return circuit.Currents(c.Context, table.Data[T](c, "out"), networksOf[T, I, J](c), tangents...)
}

func currentsVJP[T float, I, J index](c *table.Call) error {
	tangent, err := tangentsOf[T](c, "first")
	if err != nil {
		return err
	}
	return circuit.CurrentsVJP(c.Context, table.Data[T](c, "out"), networksOf[T, I, J](c), table.Data[T](c, "cotangent"), tangent...)
}

func networksOf[T float, I, J index](c *table.Call) circuit.Networks[T, I, J] {
	listing := circuit.Once
	if strings.HasSuffix(c.Name(), listed) {
		listing = circuit.Listing(c.Int("listing"))
	}
	return circuit.Networks[T, I, J]{
		Count: c.Count, Nodes: c.Int("num_nodes"), Edges: c.Dim("e"), Listing: listing,
		Ends: table.Data[I](c, "edges"), Conductance: table.Data[T](c, "conductance"),
		NumSources: c.Dim("s"), NumTargets: c.Dim("t"), Sources: table.Data[J](c, "sources"), Targets: table.Data[J](c, "targets"),
	}
}
