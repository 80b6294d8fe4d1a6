#include "textflag.h"

// The product kernel for AVX-512. A tile is up to twelve rows of a strip of C, and its sums stay in
// Z0 to Z23. Each of the k terms takes 14 loads and 24 fused multiply-adds, so arithmetic limits the speed.
//
//	SI  the tile's first row of A               R10, R11  a.Down, a.Across    CX  terms left
//	R8, R9, R14, AX  A's entry in rows 0, 3, 6, 9   R13   b.Down              DX  rows left
//	BX  the strip of B                          R15       c.Down              DI  the tile of C
//	R12 the term's row of B

#define ROWS1(DO) DO((R8), Z0, Z1)
#define ROWS2(DO) ROWS1(DO); DO((R8)(R10*1), Z2, Z3)
#define ROWS4(DO) ROWS2(DO); DO((R8)(R10*2), Z4, Z5); DO((R9), Z6, Z7)
#define ROWS8(DO) ROWS4(DO); DO((R9)(R10*1), Z8, Z9); DO((R9)(R10*2), Z10, Z11); DO((R14), Z12, Z13); DO((R14)(R10*1), Z14, Z15)
#define ROWS12(DO) ROWS8(DO); DO((R14)(R10*2), Z16, Z17); DO((AX), Z18, Z19); DO((AX)(R10*1), Z20, Z21); DO((AX)(R10*2), Z22, Z23)

#define CLEAR(term, s, t) VPXORQ s, s, s; VPXORQ t, t, t; PREFETCHT0 (AX); PREFETCHT0 64(AX); ADDQ R15, AX
#define ADD(term, s, t) VBROADCASTSD term, Z26; VFMADD231PD Z24, Z26, s; VFMADD231PD Z25, Z26, t
#define SUBTRACT(term, s, t) \
	VMOVUPD (DI), Z24; VMOVUPD 64(DI), Z25; VSUBPD s, Z24, s; VSUBPD t, Z25, t; \
	VMOVUPD s, (DI); VMOVUPD t, 64(DI); ADDQ R15, DI

// TILES does tiles of one height, for as long as that many rows are left.
#define TILES(height, ROWS, tile, term, done) \
tile: \
	CMPQ    DX, $height \
	JLT     done \
	MOVQ    DI, AX \
	ROWS(CLEAR) \
	LEAQ    (R10)(R10*2), CX \
	MOVQ    SI, R8 \
	LEAQ    (R8)(CX*1), R9 \
	LEAQ    (R9)(CX*1), R14 \
	LEAQ    (R14)(CX*1), AX \
	MOVQ    BX, R12 \
	MOVQ    k+104(FP), CX \
term: \
	VMOVUPD (R12), Z24 \
	VMOVUPD 64(R12), Z25 \
	ROWS(ADD) \
	ADDQ    R11, R8 \
	ADDQ    R11, R9 \
	ADDQ    R11, R14 \
	ADDQ    R11, AX \
	ADDQ    R13, R12 \
	DECQ    CX \
	JNZ     term \
	ROWS(SUBTRACT) \
	IMUL3Q  $height, R10, CX \
	ADDQ    CX, SI \
	SUBQ    $height, DX \
	JNZ     tile \
	JMP     next \
done:

// func subtractStrips512(c, a, b Operand, m, k, strips int)
TEXT ·subtractStrips512(SB), NOSPLIT, $0-120
	MOVQ c_Down+8(FP), R15
	MOVQ a_Down+40(FP), R10
	MOVQ a_Across+48(FP), R11
	MOVQ b_First+64(FP), BX
	MOVQ b_Down+72(FP), R13
	JMP  check

strip:
	MOVQ m+96(FP), DX
	MOVQ c_First+0(FP), DI
	MOVQ a_First+32(FP), SI
	TILES(12, ROWS12, tile12, term12, done12)
	TILES(8, ROWS8, tile8, term8, done8)
	TILES(4, ROWS4, tile4, term4, done4)
	TILES(2, ROWS2, tile2, term2, done2)
	TILES(1, ROWS1, tile1, term1, done1)

next:
	ADDQ $128, c_First+0(FP)
	ADDQ b_Next+88(FP), BX

check:
	DECQ strips+112(FP)
	JGE  strip
	VZEROUPPER
	RET
