package ops

import (
	"context"
	"regexp"
	"strings"

	"gophax/capi/internal/table"
	"gophax/gocore/gamma"
)

// elementwise registers an op whose operands are scalars of one float type, listed as "a x -> y". Its
// kernels, for float32 and float64, take a context, a slice for each result, a slice for each
// argument, and the parameter "form" if the op has it.
func elementwise(name, operands, params string, single, double any) {
	arguments, results, _ := strings.Cut(operands, "->")
	names := strings.Fields(results + " " + arguments)
	signature := regexp.MustCompile(`\w+`).ReplaceAllString(operands, "$0:T()")
	register(name, signature, params, realKernels(withSlices[float32](single, names), withSlices[float64](double, names)))
}

// withSlices returns a kernel that calls f with the named operands.
func withSlices[T float](f any, names []string) table.Kernel {
	return func(c *table.Call) error {
		var s [9][]T
		for i, name := range names {
			s[i] = table.Data[T](c, name)
		}
		switch f := f.(type) {
		case func(_ context.Context, _, _, _ []T) error:
			return f(c.Context, s[0], s[1], s[2])
		case func(_ context.Context, _, _, _, _ []T) error:
			return f(c.Context, s[0], s[1], s[2], s[3])
		case func(_ context.Context, _, _, _, _, _ []T) error:
			return f(c.Context, s[0], s[1], s[2], s[3], s[4])
		case func(_ context.Context, _, _, _, _, _, _ []T) error:
			return f(c.Context, s[0], s[1], s[2], s[3], s[4], s[5])
		case func(_ context.Context, _, _, _, _, _, _, _ []T) error:
			return f(c.Context, s[0], s[1], s[2], s[3], s[4], s[5], s[6])
		case func(_ context.Context, _, _, _, _, _, _, _, _, _ []T) error:
			return f(c.Context, s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8])
		case func(_ context.Context, _, _, _ []T, _ gamma.Form) error:
			return f(c.Context, s[0], s[1], s[2], gammaForm(c))
		case func(_ context.Context, _, _, _, _ []T, _ gamma.Form) error:
			return f(c.Context, s[0], s[1], s[2], s[3], gammaForm(c))
		case func(_ context.Context, _, _, _, _, _ []T, _ gamma.Form) error:
			return f(c.Context, s[0], s[1], s[2], s[3], s[4], gammaForm(c))
		}
		panic("withSlices has no case for the kernel of " + c.Name())
	}
}
