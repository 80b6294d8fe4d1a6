//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// The condition number needs only the two extreme singular values. For a bidiagonal B, their squares are
// the outermost roots of det(BᵀB − λI). Laguerre's iteration approaches each from outside, and converges
// cubically (Li and Zeng, "The Laguerre iteration in solving the symmetric tridiagonal eigenproblem,
// revisited", 1994). A lane in which it is slow, overflows or underflows takes the QR iteration instead.

// CondBody32 does a Cond job.
func CondBody32(job *Cond, mem *scratch.Arena) parallel.Body {
	n, f := job.A.Rows, newSVD32(mem, &job.A, 0, 0)
	d, result, squares := f.s.cells[:n], packFor32(mem, &job.Cond), scratch.Make[[2]simd.Float32s](mem, n)
	return eachPack32(func(first int) {
		var zero, sum simd.Float32s
		f.a.load(&job.A, first)
		for _, x := range f.a.cells {
			sum = sum.Add(x.Abs())
		}
		f.scale = f.a.normalise()
		f.bidiagonalise(f.a.whole(), n, n)
		cond := laguerreCond32(d, f.e, squares)
		if missing := cond.Equal(zero); vmath.Any32(missing.And(sum.Greater(zero))) {
			f.diagonalise(d)
			least, greatest := splat32(inf32), zero
			for _, x := range d {
				least, greatest = least.Min(x.Abs()), greatest.Max(x.Abs())
			}
			// The scale divided by itself is 1, or NaN where the matrix is not finite.
			cond = greatest.Div(least).Mul(f.scale.Div(f.scale)).IfElse(missing, cond)
		}
		*result.first = nanWhere32(cond.IfElse(cond.Greater(zero), splat32(inf32)), sum.NotEqual(sum))
		result.store(&job.Cond, first)
	})
}

// laguerreCond32 returns the condition number of the bidiagonal matrix with diagonal d and superdiagonal
// e, or 0 where the iteration has not converged. It overwrites squares.
func laguerreCond32(d, e []simd.Float32s, squares [][2]simd.Float32s) simd.Float32s {
	var zero, trace, least, greatest simd.Float32s
	for i, x := range d {
		trace = e[i].MulAdd(e[i], x.MulAdd(x, trace))
	}
	unit := splat32(1).Div(trace)
	for i, x := range d {
		squares[i][0], squares[i][1] = x.Mul(x).Mul(unit), e[i].Mul(e[i]).Mul(unit)
	}
	// Each iterate is moved a little outwards, since the recurrence divides by zero at a root.
	shrink, grow := splat32(1-64*eps32), splat32(1+64*eps32)
	low, high := zero, grow
	for rest := maxLaguerre; rest > 0 && vmath.Any32(least.Mul(greatest).Equal(zero).And(trace.Greater(zero))); rest-- {
		nextLow, lowFound := laguerreStep32(squares, low)
		nextHigh, highFound := laguerreStep32(squares, high)
		least = nextLow.IfElse(lowFound.And(least.Equal(zero)), least)
		greatest = nextHigh.IfElse(highFound.And(greatest.Equal(zero)), greatest)
		low, high = nextLow.Mul(shrink), nextHigh.Mul(grow)
	}
	return greatest.Div(least).Max(splat32(1)).Sqrt().Masked(least.Mul(greatest).Greater(zero))
}

// laguerreStep32 returns the iterate after lambda, and reports where that is a root to working precision.
func laguerreStep32(squares [][2]simd.Float32s, lambda simd.Float32s) (simd.Float32s, simd.Mask32s) {
	// The pivots of BᵀB − λI come from the differential stationary qd transform (Dhillon and Parlett,
	// 2004), which keeps the relative accuracy of small roots. Differentiating it twice gives the sums
	// g = Σ 1/(λ − λᵢ) and h = Σ 1/(λ − λᵢ)².
	var zero, curvature, g, h simd.Float32s
	one, n := splat32(1), count32(len(squares))
	t, slope := lambda.Neg(), one.Neg()
	for i := range squares {
		reciprocal := one.Div(squares[i][0].Add(t))
		ratio, side := slope.Mul(reciprocal), squares[i][1].Mul(reciprocal)
		g, h = g.Add(ratio), ratio.MulAdd(ratio, h).Sub(curvature.Mul(reciprocal))
		factor := side.Mul(squares[i][0].Mul(reciprocal))
		curvature = curvature.Sub(slope.Add(slope).Mul(ratio)).Mul(factor)
		t, slope = side.Mul(t).Sub(lambda), slope.Mul(factor).Sub(one)
	}
	// n h − g² cancels if the roots cluster. Adding its rounding error keeps the step from passing them.
	spread := n.Mul(h).Sub(g.Mul(g)).Max(zero).Add(n.Mul(splat32(8 * eps32)).Mul(g).Mul(g))
	root := n.Sub(one).Mul(spread).Sqrt()
	step := n.Div(g.Add(root.IfElse(g.Greater(zero), root.Neg())))
	// The distance to the root lies between the step and g/h.
	next := lambda.Sub(step)
	return next, g.Div(h).Sub(step).Abs().Less(next.Mul(splat32(4 * eps32))).And(root.Less(splat32(inf32)))
}
