//go:build go1.27 && goexperiment.simd

package dense

import (
	"simd"
	"unsafe"

	"gophax/internal/vec"
)

// AddProduct32 adds A B to C, one term at a time. Each row of B and C is width contiguous bytes, which must
// be a whole number of vectors. It needs [vec.On].
func AddProduct32(c, a, b Operand, m, k, width int) {
	if m <= 0 || k <= 0 {
		return
	}
	if vec.AVX512() {
		c.Across, c.Next, b.Next = 64, 128, 128
		addStrips32AVX512(c, a, b, m, k, width>>7, width>>6&1)
		return
	}
	if vec.AVX2() {
		c.Across, c.Next, b.Next = 32, 64, 64
		addStrips32(c, a, b, m, k, width>>6, width>>5&1)
		return
	}
	size := int(unsafe.Sizeof(*at32(c.First, 0)))
	c.Across, c.Next, b.Next = size, 2*size, 2*size
	strips32(c, a, b, m, k, width/size/2, width/size%2, false)
}

func at32(p unsafe.Pointer, bytes int) *simd.Float32s { return (*simd.Float32s)(unsafe.Add(p, bytes)) }

func splat32(p unsafe.Pointer, bytes int) simd.Float32s {
	return simd.BroadcastFloat32s(*(*float32)(unsafe.Add(p, bytes)))
}

// strips32 is the product kernel in Go, on tiles of four rows. It adds A B to C, or subtracts it. A tile with
// fewer rows repeats its last one, and a strip that is one vector wide computes that vector twice. The arguments
// wide and narrow count the strips that are two vectors wide, which come first, and those that are one.
func strips32(c, a, b Operand, m, k, wide, narrow int, subtract bool) {
	for strip := range wide + narrow {
		if strip == wide {
			c.Across = 0
		}
		for i := 0; i < m; i += 4 {
			r1, r2, r3 := min(1, m-i-1), min(2, m-i-1), min(3, m-i-1)
			left := unsafe.Add(c.First, strip*c.Next+i*c.Down)
			right := unsafe.Add(left, c.Across)
			c1, c2, c3 := r1*c.Down, r2*c.Down, r3*c.Down
			var s0, s1, s2, s3, t0, t1, t2, t3 simd.Float32s
			if !subtract {
				s0, s1, s2, s3 = *at32(left, 0), *at32(left, c1), *at32(left, c2), *at32(left, c3)
				t0, t1, t2, t3 = *at32(right, 0), *at32(right, c1), *at32(right, c2), *at32(right, c3)
			}
			p, q := unsafe.Add(a.First, strip*a.Next+i*a.Down), unsafe.Add(b.First, strip*b.Next)
			a1, a2, a3 := r1*a.Down, r2*a.Down, r3*a.Down
			for rest := k; ; {
				u, v := *at32(q, 0), *at32(q, c.Across)
				x0, x1, x2, x3 := splat32(p, 0), splat32(p, a1), splat32(p, a2), splat32(p, a3)
				s0, t0, s1, t1 = u.MulAdd(x0, s0), v.MulAdd(x0, t0), u.MulAdd(x1, s1), v.MulAdd(x1, t1)
				s2, t2, s3, t3 = u.MulAdd(x2, s2), v.MulAdd(x2, t2), u.MulAdd(x3, s3), v.MulAdd(x3, t3)
				if rest--; rest == 0 {
					break // before p and q leave their arrays, which the garbage collector forbids
				}
				p, q = unsafe.Add(p, a.Across), unsafe.Add(q, b.Down)
			}
			if subtract {
				s0, s1, s2, s3 = at32(left, 0).Sub(s0), at32(left, c1).Sub(s1), at32(left, c2).Sub(s2), at32(left, c3).Sub(s3)
				t0, t1, t2, t3 = at32(right, 0).Sub(t0), at32(right, c1).Sub(t1), at32(right, c2).Sub(t2), at32(right, c3).Sub(t3)
			}
			*at32(left, 0), *at32(left, c1), *at32(left, c2), *at32(left, c3) = s0, s1, s2, s3
			*at32(right, 0), *at32(right, c1), *at32(right, c2), *at32(right, c3) = t0, t1, t2, t3
		}
	}
}
