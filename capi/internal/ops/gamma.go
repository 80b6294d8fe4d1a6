package ops

import (
	"math"

	"gophax/capi/internal/table"
	"gophax/gocore/gamma"
	"gophax/internal/check"
)

func init() {
	// The key, the index and the stream are those of a [gamma.Source], and form is a [gamma.Form].
	register("gamma_draw", "key:u32(w) index:I() a:T() -> x:T()", "stream:int form:int", gammaDrawKernels)
	// This op is gamma_draw at the indices 0 to n − 1, which need no array. The shape parameter a has
	// either one value, which all n draws share, or one for each draw.
	register("gamma_draw_run", "key:u32(w) a:T(m) -> x:T(n)", "stream:int form:int", each(gammaDrawRunKernels))
	register("normal_draw", "key:u32(w) index:I() -> z:T()", "stream:int", normalDrawKernels)
}

func gammaDraw[I unsigned, T float](c *table.Call) error {
	source, err := gammaSource(c, table.Data[I](c, "index"))
	if err != nil {
		return err
	}
	return gamma.Draw(c.Context, table.Data[T](c, "x"), table.Data[T](c, "a"), source, gammaForm(c))
}

func gammaDrawRun[T float](c *table.Call) error {
	source, err := gammaSource[uint64](c, nil)
	if err != nil {
		return err
	}
	return gamma.Draw(c.Context, table.Data[T](c, "x"), table.Data[T](c, "a"), source, gammaForm(c))
}

func normalDraw[I unsigned, T float](c *table.Call) error {
	source, err := gammaSource(c, table.Data[I](c, "index"))
	if err != nil {
		return err
	}
	return gamma.Normal(c.Context, table.Data[T](c, "z"), source)
}

func init() {
	elementwise("gamma_grad", "a x -> g", "form:int", gamma.Grad[float32], gamma.Grad[float64])
	elementwise("gamma_grad_jacobian", "a x -> da dx", "form:int", gamma.GradJacobian[float32], gamma.GradJacobian[float64])
	elementwise("gamma_grad_hessian", "a x -> daa dax dxx", "form:int", gamma.GradHessian[float32], gamma.GradHessian[float64])

	elementwise("gammainc", "a x -> y", "", gamma.Lower[float32], gamma.Lower[float64])
	elementwise("gammaincc", "a x -> y", "", gamma.Upper[float32], gamma.Upper[float64])
	elementwise("gammainc_jacobian", "a x -> da dx", "", gamma.LowerJacobian[float32], gamma.LowerJacobian[float64])
	elementwise("gammainc_hessian", "a x -> daa dax dxx score", "", gamma.LowerHessian[float32], gamma.LowerHessian[float64])
	elementwise("gamma_density", "a x -> y", "", gamma.Density[float32], gamma.Density[float64])
	elementwise("gamma_density_jacobian", "a x -> da dx", "", gamma.DensityJacobian[float32], gamma.DensityJacobian[float64])
	// In these two inverses, x is a probability and y is the quantile.
	elementwise("gammaincinv", "a x -> y", "", gamma.LowerInverse[float32], gamma.LowerInverse[float64])
	elementwise("gammainccinv", "a x -> y", "", gamma.UpperInverse[float32], gamma.UpperInverse[float64])

	elementwise("betainc", "a b x -> y", "", gamma.BetaLower[float32], gamma.BetaLower[float64])
	elementwise("betaincc", "a b x -> y", "", gamma.BetaUpper[float32], gamma.BetaUpper[float64])
	elementwise("betainc_jacobian", "a b x -> da db", "", gamma.BetaLowerJacobian[float32], gamma.BetaLowerJacobian[float64])
	elementwise("betainc_hessian", "a b x -> daa dab dbb", "", gamma.BetaLowerHessian[float32], gamma.BetaLowerHessian[float64])
	elementwise("beta_density", "a b x -> y", "", gamma.BetaDensity[float32], gamma.BetaDensity[float64])
	elementwise("beta_density_jacobian", "a b x -> da db dx", "", gamma.BetaDensityJacobian[float32], gamma.BetaDensityJacobian[float64])
	elementwise("betaincinv", "a b p -> x", "", gamma.BetaInverse[float32], gamma.BetaInverse[float64])
	elementwise("betaincinv_both", "a b p -> x y", "", gamma.BetaInverseBoth[float32], gamma.BetaInverseBoth[float64])
	elementwise("betaincinv_jacobian", "a b p -> x da db dp", "", gamma.BetaInverseJacobian[float32], gamma.BetaInverseJacobian[float64])
	elementwise("betaincinv_hessian", "a b p -> daa dab dap dbb dbp dpp", "", gamma.BetaInverseHessian[float32], gamma.BetaInverseHessian[float64])

	elementwise("gamma_log_tail", "a x -> y", "upper:int", gamma.LogTail[float32], gamma.LogTail[float64])
	elementwise("gamma_log_tail_jacobian", "a x -> da dx", "upper:int", gamma.LogTailJacobian[float32], gamma.LogTailJacobian[float64])
	elementwise("beta_log_tail", "a b x -> y", "upper:int", gamma.BetaLogTail[float32], gamma.BetaLogTail[float64])
	elementwise("beta_log_tail_jacobian", "a b x -> da db dx", "upper:int", gamma.BetaLogTailJacobian[float32], gamma.BetaLogTailJacobian[float64])
	elementwise("beta_log_tail_hessian", "a b x -> daa dab dbb", "upper:int", gamma.BetaLogTailHessian[float32], gamma.BetaLogTailHessian[float64])

	// [gamma.Formula] says what the arguments and the slopes of each of these are.
	formula("gamma_logpdf", gamma.GammaLogPDF, "x a rate", "da")
	formula("beta_logpdf", gamma.BetaLogPDF, "x a b", "da db")
	formula("t_logpdf", gamma.StudentLogPDF, "x df scale", "ddf")
	formula("poisson_logpmf", gamma.PoissonLogPMF, "k mean", "")
	formula("binom_logpmf", gamma.BinomialLogPMF, "k m u v", "")
	formula("nbinom_logpmf", gamma.NegativeBinomialLogPMF, "k r u v", "dr")
	formula("betabinom_logpmf", gamma.BetaBinomialLogPMF, "k m a b", "da db")
	formula("betaln", gamma.LogBeta, "a b", "da db")
	formula("gamma_entropy", gamma.GammaEntropy, "a n", "da")
	formula("t_entropy", gamma.StudentEntropy, "df", "ddf")
	formula("gamma_kl", gamma.GammaKL, "a b alpha beta", "da dalpha dlog")
	formula("beta_kl", gamma.BetaKL, "a b alpha beta", "da db dalpha dbeta")

	// The arguments and results are the fields of [gamma.DirichletPoints]. s is 1 if the logs are wanted, and else 0.
	register("dirichlet_log_ratio", "x:T(n,m) alpha:T(n) centre:T(n) -> y:T(m) log_sum:T(m) logs:T(s,n,m)", "strict:int", each(dirichletLogRatioKernels))
}

func dirichletLogRatio[T float](c *table.Call) error {
	return gamma.DirichletLogRatio(c.Context, gamma.DirichletPoints[T]{
		X: table.Data[T](c, "x"), Alpha: table.Data[T](c, "alpha"), Centre: table.Data[T](c, "centre"), Strict: c.Int("strict") != 0,
		LogRatio: table.Data[T](c, "y"), LogSum: table.Data[T](c, "log_sum"), Logs: table.Data[T](c, "logs"),
	})
}

func gammaSource[I unsigned](c *table.Call, indices []I) (source gamma.Source[I], err error) {
	stream := c.Int("stream")
	if err := check.Between("stream", stream, 0, math.MaxUint32); err != nil {
		return source, err
	}
	return gamma.Source[I]{
		Keys: table.Data[uint32](c, "key"), KeyWords: c.Dim("w"),
		Indices: indices, Stream: uint32(stream),
	}, nil
}

func gammaForm(c *table.Call) gamma.Form { return gamma.Form(c.Int("form")) }
