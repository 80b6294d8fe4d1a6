//go:build go1.27 && goexperiment.simd

package packed

import "simd"

// solveThree overwrites the 3×k matrix b with A⁻¹ b, in registers, since at this size the loops
// of system32 cost more than its arithmetic. It does the same operations, and so gives the same
// bits. If any lane is singular or would need a scale, it changes nothing and returns false.
func (b view32) solveThree(a view32, k int) bool {
	var zero simd.Float32s
	a00, a01, a02 := *a.at(0, 0), *a.at(0, 1), *a.at(0, 2)
	a10, a11, a12 := *a.at(1, 0), *a.at(1, 1), *a.at(1, 2)
	a20, a21, a22 := *a.at(2, 0), *a.at(2, 1), *a.at(2, 2)
	size := sumThree32(a00, a01, a02).Add(sumThree32(a10, a11, a12)).Add(sumThree32(a20, a21, a22))
	least, most := splat32(2/roomy32), splat32(roomy32/2)
	fit := size.Greater(least).And(size.Less(most))
	for j := range k {
		size = sumThree32(*b.at(0, j), *b.at(1, j), *b.at(2, j))
		fit = fit.And(size.Greater(least).Or(size.Equal(zero))).And(size.Less(most))
	}

	// The first pivot is in the third row, or else in the second, or else in place.
	third := a20.Abs().Greater(a00.Abs().Max(a10.Abs()))
	second := a10.Abs().Greater(a00.Abs()).And(a10.Abs().GreaterEqual(a20.Abs()))
	a00, a10, a20 = a20.IfElse(third, a10.IfElse(second, a00)), a00.IfElse(second, a10), a00.IfElse(third, a20)
	a01, a11, a21 = a21.IfElse(third, a11.IfElse(second, a01)), a01.IfElse(second, a11), a01.IfElse(third, a21)
	a02, a12, a22 = a22.IfElse(third, a12.IfElse(second, a02)), a02.IfElse(second, a12), a02.IfElse(third, a22)
	l10, l20 := a10.Div(zero.Sub(a00)), a20.Div(zero.Sub(a00))
	a11, a12, a21, a22 = l10.MulAdd(a01, a11), l10.MulAdd(a02, a12), l20.MulAdd(a01, a21), l20.MulAdd(a02, a22)

	last := a21.Abs().Greater(a11.Abs())
	a11, a21 = a21.IfElse(last, a11), a11.IfElse(last, a21)
	a12, a22 = a22.IfElse(last, a12), a12.IfElse(last, a22)
	l21 := a21.Div(zero.Sub(a11))
	a22 = l21.MulAdd(a12, a22)

	// A zero pivot before the last has made that one NaN.
	if some32(a22.Abs().Masked(fit.And(a22.Equal(a22))).Equal(zero)) {
		return false
	}
	for j := range k {
		p0, p1, p2 := b.at(0, j), b.at(1, j), b.at(2, j)
		x0, x1, x2 := p2.IfElse(third, p1.IfElse(second, *p0)), p0.IfElse(second, *p1), p0.IfElse(third, *p2)
		x1, x2 = l10.MulAdd(x0, x1), l20.MulAdd(x0, x2)
		x1, x2 = x2.IfElse(last, x1), x1.IfElse(last, x2)
		x2 = l21.MulAdd(x1, x2).Div(a22)
		x1 = x1.Sub(x2.MulAdd(a12, zero)).Div(a11)
		*p0, *p1, *p2 = x0.Sub(x1.MulAdd(a01, x2.MulAdd(a02, zero))).Div(a00), x1, x2
	}
	return true
}

func sumThree32(x, y, z simd.Float32s) simd.Float32s { return x.Abs().Add(y.Abs()).Add(z.Abs()) }
