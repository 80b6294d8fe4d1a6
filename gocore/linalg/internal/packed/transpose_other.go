//go:build go1.27 && goexperiment.simd && !amd64

package packed

func shuffler32(lanes int) shuffler[float32] { return plainShuffler[float32](lanes) }
func shuffler64(lanes int) shuffler[float64] { return plainShuffler[float64](lanes) }
