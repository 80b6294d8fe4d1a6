//go:build !amd64

package dense

import "unsafe"

func SetStrips32(c, a, b Operand, m, k, wide, narrow int)                       { panic("no AVX2") }
func SetStrips64(c, a, b Operand, m, k, wide, narrow int)                       { panic("no AVX2") }
func addStrips32(c, a, b Operand, m, k, wide, narrow int)                       { panic("no AVX2") }
func addStrips64(c, a, b Operand, m, k, wide, narrow int)                       { panic("no AVX2") }
func SetStrips32AVX512(c, a, b Operand, m, k, wide, narrow int)                 { panic("no AVX-512") }
func SetStrips64AVX512(c, a, b Operand, m, k, wide, narrow int)                 { panic("no AVX-512") }
func addStrips32AVX512(c, a, b Operand, m, k, wide, narrow int)                 { panic("no AVX-512") }
func addStrips64AVX512(c, a, b Operand, m, k, wide, narrow int)                 { panic("no AVX-512") }
func subtractStrips64(c, a, b Operand, m, k, wide, narrow int)                  { panic("no AVX2") }
func subtractStrips512(c, a, b Operand, m, k, strips int)                       { panic("no AVX-512") }
func Transpose32(panel, b unsafe.Pointer, rows, k int)                          { panic("no AVX2") }
func Transpose64(panel, b unsafe.Pointer, rows, k int)                          { panic("no AVX2") }
func Eliminate32(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int)       { panic("no AVX2") }
func Eliminate64(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int)       { panic("no AVX2") }
func Eliminate32AVX512(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int) { panic("no AVX-512") }
func Eliminate64AVX512(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int) { panic("no AVX-512") }
