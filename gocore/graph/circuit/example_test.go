package circuit_test

import (
	"context"
	"fmt"

	"gophax/gocore/graph/circuit"
)

// A triangle of unit conductances, with current flowing from node 0 to node 1.
var triangle = circuit.Networks[float64, int32, int32]{
	Count: 1, Nodes: 3, Edges: 3, Ends: []int32{0, 1, 1, 2, 2, 0}, Conductance: []float64{1, 1, 1},
	NumSources: 1, NumTargets: 1, Sources: []int32{0}, Targets: []int32{1},
}

func ExampleResistances() {
	resistance := make([]float64, 1)
	err := circuit.Resistances(context.Background(), resistance, triangle)
	fmt.Printf("%.3f %v\n", resistance, err)
	// Output: [0.667] <nil>
}

func ExampleResistancesVJP() {
	grad := make([]float64, 3)
	err := circuit.ResistancesVJP(context.Background(), grad, triangle, []float64{9})
	fmt.Printf("%.3f %v\n", grad, err)
	// Output: [-4.000 -1.000 -1.000] <nil>
}

func ExampleCurrents() {
	currents := make([]float64, 3)
	err := circuit.Currents(context.Background(), currents, triangle)
	fmt.Printf("%.3f %v\n", currents, err)
	// Output: [0.667 0.333 0.333] <nil>
}

func ExampleCurrentsVJP() {
	grad := make([]float64, 3)
	err := circuit.CurrentsVJP(context.Background(), grad, triangle, []float64{9, 0, 0})
	fmt.Printf("%.3f %v\n", grad, err)
	// Output: [2.000 -1.000 -1.000] <nil>
}

// A path of two unit resistors, each of which is listed in both directions.
func ExampleListing() {
	path := circuit.Networks[float64, int32, int32]{
		Count: 1, Nodes: 3, Edges: 4, Ends: []int32{0, 1, 1, 0, 1, 2, 2, 1}, Conductance: []float64{1, 1, 1, 1},
		NumSources: 1, NumTargets: 1, Sources: []int32{0}, Targets: []int32{2},
	}
	for _, path.Listing = range []circuit.Listing{circuit.Mirrored, circuit.Once, circuit.Unstated} {
		resistance := make([]float64, 1)
		err := circuit.Resistances(context.Background(), resistance, path)
		fmt.Printf("%.3f %v\n", resistance, err == nil)
	}
	// Output:
	// [2.000] true
	// [1.000] true
	// [0.000] false
}
