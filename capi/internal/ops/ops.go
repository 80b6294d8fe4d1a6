// Package ops registers the entries of the op table. An entry is a signature and a generic function
// f, which passes a checked call to gocore. Command instantiate generates fKernels, which lists the
// instances of f.
package ops

import "gophax/capi/internal/table"

//go:generate go run gophax/internal/cmd/instantiate

// The types that a variable of a signature may take. A uint8 is a bool.
type (
	float  interface{ float32 | float64 }
	scalar interface {
		float32 | float64 | complex64 | complex128
	}
	index    interface{ int32 | int64 }
	unsigned interface{ uint32 | uint64 }
	number   interface {
		uint8 | int32 | int64 | float32 | float64 | complex64 | complex128
	}
	ordered interface {
		uint8 | uint32 | uint64 | int32 | int64 | float32 | float64
	}
)

// register adds an op to the table. See table.Op for the form of the signature and the parameters.
func register(name, signature, params string, kernels table.Kernels) {
	table.Register(table.Op{Name: name, Signature: signature, Params: params, Kernels: kernels})
}

// each applies table.Each to kernels that take one element of a batch.
func each(kernels table.Kernels) table.Kernels {
	batched := table.Kernels{}
	for types, kernel := range kernels {
		batched[types] = table.Each(kernel)
	}
	return batched
}
