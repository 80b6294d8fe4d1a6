// Package vec chooses between the vector and the scalar kernels, and among the widths.
// No other package asks what the CPU can do.
//
// Code that uses package simd runs only if [On], and code that uses archsimd or
// assembly only if [AVX2], [AVX512] or [VBMI2]. All are false in a build without
// GOEXPERIMENT=simd. GODEBUG=simd=128 or 256 narrows the vectors, and 0 turns them off.
package vec

// Bits returns the width of a vector, or 0 where the scalar kernels run.
func Bits() int { return bits }

// On reports whether the vector kernels run. On amd64 they need AVX2 and FMA, at any width.
func On() bool { return bits > 0 }

// Pick returns the form of a kernel that runs on this machine.
func Pick[F any](vector, scalar F) F {
	if On() {
		return vector
	}
	return scalar
}

// AVX2 reports whether a kernel may use AVX2 and FMA, on vectors of 256 bits.
func AVX2() bool { return amd64 && bits >= 256 }

// AVX512 reports whether a kernel may also use AVX-512 F, CD, BW, DQ and VL.
func AVX512() bool { return amd64 && bits == 512 }

// VBMI2 reports whether a kernel may also use AVX-512 VBMI2.
func VBMI2() bool { return AVX512() && vbmi2 }

// OneIf returns 1 if the condition holds, and else 0. It compiles to no branch, so a hot loop can
// use it for an unpredictable condition. It is generic so that generic callers inline it.
func OneIf[B ~bool](condition B) int {
	if condition {
		return 1
	}
	return 0
}
