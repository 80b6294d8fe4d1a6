//go:build !(go1.27 && goexperiment.simd)

package graph

// addFour adds four scaled rows to dst.
func addFour(dst []float64, scales *[4]float64, rows *[4][]float64) {
	addFourScalar(dst, scales, rows, 0)
}
