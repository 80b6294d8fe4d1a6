//go:build !(go1.27 && goexperiment.simd)

package lanes

const bits = 0
