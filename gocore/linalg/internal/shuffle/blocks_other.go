//go:build !(go1.27 && goexperiment.simd && amd64)

package shuffle

// For32 returns the Shuffler for vectors of so many float32 lanes.
func For32(lanes int) Shuffler[float32] { return elementwise[float32](lanes) }

// For64 is [For32] for float64.
func For64(lanes int) Shuffler[float64] { return elementwise[float64](lanes) }
