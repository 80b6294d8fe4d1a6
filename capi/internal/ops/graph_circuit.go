package ops

import (
	"strings"

	"gophax/capi/internal/table"
	"gophax/gocore/graph/circuit"
)

// The operands first and second are tangents, and the parameter "order" says how many of them are used.
// Each op has two forms. The one whose name ends in this suffix takes a [circuit.Listing]. The other is
// kept for exported programs, and treats each edge as a resistor.
const listed = "_listed"

func init() {
	for suffix, params := range map[string]string{"": "num_nodes:int order:int", listed: "num_nodes:int order:int listing:int"} {
		registerOnGraph("conductance:T(e) edges:I(e,2) sources:J(s) targets:J(t) first:T(e) ", params,
			table.Op{Name: "graph_resistances" + suffix, Signature: "second:T(e) -> out:T(s,t)", Kernels: resistancesKernels},
			table.Op{Name: "graph_resistances_vjp" + suffix, Signature: "cotangent:T(s,t) -> out:T(e)", Kernels: resistancesVJPKernels},
			table.Op{Name: "graph_currents" + suffix, Signature: "second:T(e) -> out:T(e)", Kernels: currentsKernels},
			table.Op{Name: "graph_currents_vjp" + suffix, Signature: "cotangent:T(e) -> out:T(e)", Kernels: currentsVJPKernels},
		)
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
