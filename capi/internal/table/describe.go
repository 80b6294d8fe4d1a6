package table

import (
	"encoding/json"
	"maps"
	"slices"
)

// Describe returns the table as JSON, from which Python learns each op's signature. onDevice lists
// the ops that have CUDA kernels.
func Describe(onDevice []string) ([]byte, error) {
	ops := map[string]any{}
	for _, e := range Entries() {
		var operands []any
		for _, o := range e.Operands {
			operands = append(operands, e.describe(o))
		}
		var types [][]DType
		for _, t := range e.AllTypes() {
			types = append(types, t[:len(e.Variables)])
		}
		ops[e.Name] = map[string]any{
			"args": operands[:e.NumArgs], "results": operands[e.NumArgs:],
			"variables": e.Variables, "types": types, "params": e.Parameters,
			"signature": e.Signature, "cuda": slices.Contains(onDevice, e.Name),
		}
	}
	return json.Marshal(ops)
}

// describe returns an operand's name, type and axes. A fixed type or axis is a number, and a
// variable one is a name.
func (e *Entry) describe(o Operand) []any {
	var dtype any = o.DType
	if o.DType == 0 {
		dtype = e.Variables[o.Variable]
	}
	core := []any{}
	for _, axis := range o.Core {
		if axis.Index < 0 {
			core = append(core, axis.Size)
		} else {
			core = append(core, e.Axes[axis.Index])
		}
	}
	return []any{o.Name, dtype, core}
}

// AllTypes returns, in order, the combinations of types that have a kernel.
func (e *Entry) AllTypes() []Types {
	return slices.SortedFunc(maps.Keys(e.Kernels), func(a, b Types) int { return slices.Compare(a[:], b[:]) })
}
