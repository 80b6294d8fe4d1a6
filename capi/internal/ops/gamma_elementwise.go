package ops

import (
	"context"
	"regexp"
	"strings"

	"gophax/capi/internal/table"
	"gophax/gocore/gamma"
)

var word = regexp.MustCompile(`\w+`)

// elementwise registers an op whose operands are scalars of one float type, listed as "a x -> y". Its
// kernels, for float32 and float64, take a context, a slice for each result, a slice for each
// argument, and the parameter "form" or "upper" if the op has one.
func elementwise(name, operands, params string, single, double any) {
	arguments, results, _ := strings.Cut(operands, "->")
	names := strings.Fields(results + " " + arguments)
	signature := word.ReplaceAllString(operands, "$0:T()")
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
		case func(_ context.Context, _, _, _ []T, _ bool) error:
			return f(c.Context, s[0], s[1], s[2], c.Int("upper") != 0)
		case func(_ context.Context, _, _, _, _ []T, _ bool) error:
			return f(c.Context, s[0], s[1], s[2], s[3], c.Int("upper") != 0)
		case func(_ context.Context, _, _, _, _, _, _ []T, _ bool) error:
			return f(c.Context, s[0], s[1], s[2], s[3], s[4], s[5], c.Int("upper") != 0)
		}
		panic("withSlices has no case for the kernel of " + c.Name())
	}
}

// formula registers a gamma.Formula. Its results are its value y, and then its slopes. Those have one
// axis, whose size s is 1 if they are wanted and 0 if not.
func formula(name string, f gamma.Formula, arguments, slopes string) {
	signature := word.ReplaceAllString(arguments+" -> y", "$0:T()") + word.ReplaceAllString(" "+slopes, "$0:T(s)")
	in, out := strings.Fields(arguments), strings.Fields("y "+slopes)
	register(name, strings.TrimSpace(signature), "", realKernels(withFormula[float32](f, in, out), withFormula[float64](f, in, out)))
}

func withFormula[T float](f gamma.Formula, in, out []string) table.Kernel {
	return func(c *table.Call) error {
		var arguments, results [5][]T
		for i, name := range in {
			arguments[i] = table.Data[T](c, name)
		}
		wanted := 0
		for _, name := range out {
			if results[wanted] = table.Data[T](c, name); len(results[wanted]) > 0 {
				wanted++
			}
		}
		return gamma.Evaluate(c.Context, f, results[:wanted], arguments[:len(in)]...)
	}
}
