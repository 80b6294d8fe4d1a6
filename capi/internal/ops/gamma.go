package ops

import (
	"context"
	"math"

	"gophax/capi/internal/table"
	"gophax/gocore"
	"gophax/gocore/gamma"
)

func init() {
	table.Register(table.Op{
		Name:      "gamma_draw",
		Signature: "key:u32(w) index:I() a:T() -> x:T()",
		Params:    "stream:int form:int",
		Public:    true,
		Kernels: table.Kernels{
			{table.U32, table.F32}: gammaDraw[float32, uint32], {table.U32, table.F64}: gammaDraw[float64, uint32],
			{table.U64, table.F32}: gammaDraw[float32, uint64], {table.U64, table.F64}: gammaDraw[float64, uint64],
		},
	})
	table.Register(table.Op{
		Name:      "normal_draw",
		Signature: "key:u32(w) index:I() -> z:T()",
		Params:    "stream:int",
		Kernels: table.Kernels{
			{table.U32, table.F32}: normalDraw[float32, uint32], {table.U32, table.F64}: normalDraw[float64, uint32],
			{table.U64, table.F32}: normalDraw[float32, uint64], {table.U64, table.F64}: normalDraw[float64, uint64],
		},
	})
	table.Register(table.Op{
		Name:      "gamma_grad",
		Signature: "a:T() x:T() -> g:T()",
		Params:    "form:int",
		Public:    true,
		Kernels:   table.Kernels{{table.F32}: gammaGrad[float32], {table.F64}: gammaGrad[float64]},
	})
	table.Register(table.Op{
		Name:      "gamma_grad_jacobian",
		Signature: "a:T() x:T() -> da:T() dx:T()",
		Params:    "form:int",
		Kernels:   table.Kernels{{table.F32}: gammaGradJacobian[float32], {table.F64}: gammaGradJacobian[float64]},
	})
	table.Register(table.Op{
		Name:      "gamma_grad_hessian",
		Signature: "a:T() x:T() -> daa:T() dax:T() dxx:T()",
		Params:    "form:int",
		Kernels:   table.Kernels{{table.F32}: gammaGradHessian[float32], {table.F64}: gammaGradHessian[float64]},
	})
	registerIncomplete("gammainc", gamma.Lower, gamma.Lower)
	registerIncomplete("gammaincc", gamma.Upper, gamma.Upper)
	registerIncomplete("gammaincinv", gamma.LowerInverse, gamma.LowerInverse)
	table.Register(table.Op{
		Name:      "gammainc_jacobian",
		Signature: "a:T() x:T() -> da:T() dx:T()",
		Kernels:   table.Kernels{{table.F32}: gammaincJacobian[float32], {table.F64}: gammaincJacobian[float64]},
	})
	table.Register(table.Op{
		Name:      "gammainc_hessian",
		Signature: "a:T() x:T() -> daa:T() dax:T() dxx:T() score:T()",
		Kernels:   table.Kernels{{table.F32}: gammaincHessian[float32], {table.F64}: gammaincHessian[float64]},
	})
}

type incompleteGamma[T gamma.Float] func(ctx context.Context, dst, a, x []T) error

func (f incompleteGamma[T]) kernel(c *table.Call) error {
	data := table.Data[T]
	return f(c.Context, data(c, "y"), data(c, "a"), data(c, "x"))
}

func registerIncomplete(name string, single incompleteGamma[float32], double incompleteGamma[float64]) {
	table.Register(table.Op{
		Name:      name,
		Signature: "a:T() x:T() -> y:T()",
		Public:    true,
		Kernels:   table.Kernels{{table.F32}: single.kernel, {table.F64}: double.kernel},
	})
}

func gammaSource[I gamma.Index](c *table.Call) (source gamma.Source[I], err error) {
	stream := c.Int("stream")
	if stream < 0 || stream > math.MaxUint32 {
		return source, gocore.Errorf(gocore.ErrInvalid, "stream is %d, but must be from 0 to 2³² − 1", stream)
	}
	return gamma.Source[I]{
		Keys: table.Data[uint32](c, "key"), KeyWords: c.Dim("w"),
		Indices: table.Data[I](c, "index"), Stream: uint32(stream),
	}, nil
}

func gammaForm(c *table.Call) gamma.Form { return gamma.Form(c.Int("form")) }

func gammaDraw[T gamma.Float, I gamma.Index](c *table.Call) error {
	source, err := gammaSource[I](c)
	if err != nil {
		return err
	}
	return gamma.Draw(c.Context, table.Data[T](c, "x"), table.Data[T](c, "a"), source, gammaForm(c))
}

func normalDraw[T gamma.Float, I gamma.Index](c *table.Call) error {
	source, err := gammaSource[I](c)
	if err != nil {
		return err
	}
	return gamma.Normal(c.Context, table.Data[T](c, "z"), source)
}

func gammaGrad[T gamma.Float](c *table.Call) error {
	data := table.Data[T]
	return gamma.Grad(c.Context, data(c, "g"), data(c, "a"), data(c, "x"), gammaForm(c))
}

func gammaGradJacobian[T gamma.Float](c *table.Call) error {
	data := table.Data[T]
	return gamma.GradJacobian(c.Context, data(c, "da"), data(c, "dx"), data(c, "a"), data(c, "x"), gammaForm(c))
}

func gammaGradHessian[T gamma.Float](c *table.Call) error {
	data := table.Data[T]
	return gamma.GradHessian(c.Context, data(c, "daa"), data(c, "dax"), data(c, "dxx"), data(c, "a"), data(c, "x"), gammaForm(c))
}

func gammaincJacobian[T gamma.Float](c *table.Call) error {
	data := table.Data[T]
	return gamma.LowerJacobian(c.Context, data(c, "da"), data(c, "dx"), data(c, "a"), data(c, "x"))
}

func gammaincHessian[T gamma.Float](c *table.Call) error {
	data := table.Data[T]
	return gamma.LowerHessian(c.Context, data(c, "daa"), data(c, "dax"), data(c, "dxx"), data(c, "score"), data(c, "a"), data(c, "x"))
}
