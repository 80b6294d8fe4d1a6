//go:build go1.27 && goexperiment.simd

#include "textflag.h"

// Both kernels copy the panel's rows of the vector into a dense one, at DI, and then take four columns and four
// rows at a time. SI points to the panel, BX is its number of rows, CX is its number of pivots, and DX is the
// first of the four columns. Masks keep the loads inside the columns.

DATA steps<>+0(SB)/8, $0
DATA steps<>+8(SB)/8, $1
DATA steps<>+16(SB)/8, $2
DATA steps<>+24(SB)/8, $3
DATA steps<>+32(SB)/8, $4
GLOBL steps<>(SB), RODATA|NOPTR, $40

// FOUR_COLUMNS points R8 to R11 at the four columns, indexed by row. The first stands in for any that lie past the
// last pivot, and Y13 has ones in the lanes of the others. Y12 is negative in the lanes of those rows, from DX on,
// that the panel has. AX becomes DX.
#define FOUR_COLUMNS \
	MOVQ         BX, AX \
	SUBQ         DX, AX \
	VMOVQ        AX, X12 \
	LEAQ         -1(AX)(BX*1), R8 \
	IMULQ        DX, R8 \
	LEAQ         (SI)(R8*4), R8 \
	LEAQ         -8(R8)(AX*8), R9 \
	LEAQ         -16(R9)(AX*8), R10 \
	LEAQ         -24(R10)(AX*8), R11 \
	MOVQ         CX, AX \
	SUBQ         DX, AX \
	VMOVQ        AX, X13 \
	CMPQ         AX, $2 \
	CMOVQLT      R8, R9 \
	CMOVQLE      R8, R10 \
	CMPQ         AX, $4 \
	CMOVQLT      R8, R11 \
	VPBROADCASTQ X12, Y12 \
	VPBROADCASTQ X13, Y13 \
	VPSUBQ       Y12, Y11, Y12 \
	VPCMPGTQ     Y11, Y13, Y13 \
	MOVQ         DX, AX

// LOAD_SQUARE loads the four columns' rows from AX on, with zeros past the last row.
#define LOAD_SQUARE(a, b, c, d) \
	VMASKMOVPD (R8)(AX*8), Y12, a \
	VMASKMOVPD (R9)(AX*8), Y12, b \
	VMASKMOVPD (R10)(AX*8), Y12, c \
	VMASKMOVPD (R11)(AX*8), Y12, d

// ELIMINATE broadcasts one lane of from into known, and subtracts that multiple of l from some lanes of Y8.
#define ELIMINATE(lane, from, known, l, lanes) \
	VPERMPD      $(0x55*lane), from, known \
	VFNMADD213PD Y8, known, l \
	VBLENDPD     $lanes, l, Y8, Y8

// func ForwardOne(x, dense, l *float64, rows *int32, size, pivots int)
TEXT ·ForwardOne(SB), NOSPLIT, $0-48
	MOVQ         x+0(FP), R12
	MOVQ         dense+8(FP), DI
	MOVQ         l+16(FP), SI
	MOVQ         rows+24(FP), R13
	MOVQ         size+32(FP), BX
	MOVQ         pivots+40(FP), CX
	VMOVDQU      steps<>(SB), Y11
	VPBROADCASTQ steps<>+32(SB), Y10
	VXORPD       Y0, Y0, Y0
	VMOVUPD      Y0, (DI)(BX*8)
	XORL         AX, AX

gather:
	MOVL (R13)(AX*4), DX
	MOVQ (R12)(DX*8), DX
	MOVQ DX, (DI)(AX*8)
	INCQ AX
	CMPQ AX, BX
	JLT  gather
	XORL DX, DX

columns:
	// Solve with the triangle on the diagonal. Y0 to Y3 get the unknowns, or 0 for a column past the last pivot.
	FOUR_COLUMNS
	LOAD_SQUARE(Y4, Y5, Y6, Y7)
	VMOVUPD (DI)(AX*8), Y8
	ELIMINATE(0, Y8, Y0, Y4, 14)
	VANDPD  Y13, Y8, Y9
	ELIMINATE(1, Y9, Y1, Y5, 12)
	VANDPD  Y13, Y8, Y9
	ELIMINATE(2, Y9, Y2, Y6, 8)
	VANDPD  Y13, Y8, Y9
	VPERMPD $0xff, Y9, Y3
	JMP     next

below:
	VPADDQ       Y10, Y12, Y12
	LOAD_SQUARE(Y4, Y5, Y6, Y7)
	VMOVUPD      (DI)(AX*8), Y8
	VMULPD       Y0, Y4, Y4
	VFMADD231PD  Y1, Y5, Y4
	VFMADD231PD  Y2, Y6, Y4
	VFMADD231PD  Y3, Y7, Y4
	VSUBPD       Y4, Y8, Y8

next:
	VMOVUPD Y8, (DI)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, BX
	JLT     below
	ADDQ    $4, DX
	CMPQ    DX, CX
	JLT     columns
	XORL    AX, AX

scatter:
	MOVL (R13)(AX*4), DX
	MOVQ (DI)(AX*8), CX
	MOVQ CX, (R12)(DX*8)
	INCQ AX
	CMPQ AX, BX
	JLT  scatter
	VZEROUPPER
	RET

// func BackwardOne(y, x, dense, l *float64, rows, from *int32, size, pivots int)
TEXT ·BackwardOne(SB), NOSPLIT, $0-64
	MOVQ         y+0(FP), R12
	MOVQ         x+8(FP), R8
	MOVQ         dense+16(FP), DI
	MOVQ         l+24(FP), SI
	MOVQ         rows+32(FP), R13
	MOVQ         from+40(FP), R9
	MOVQ         size+48(FP), BX
	MOVQ         pivots+56(FP), CX
	VMOVDQU      steps<>(SB), Y11
	VPBROADCASTQ steps<>+32(SB), Y10
	VXORPD       Y0, Y0, Y0
	VMOVUPD      Y0, (DI)(BX*8)
	XORL         AX, AX
	XORL         R10, R10

	// The dense vector gets each right-hand side over its pivot, and then the unknowns of the border.
divide:
	MOVL   (R9)(AX*4), DX
	VMOVSD (R8)(DX*8), X0
	VMULSD (SI)(R10*8), X0, X0
	VMOVSD X0, (DI)(AX*8)
	ADDQ   BX, R10
	SUBQ   AX, R10
	INCQ   AX
	CMPQ   AX, CX
	JLT    divide
	JMP    more

gather:
	MOVL (R13)(AX*4), DX
	MOVQ (R12)(DX*8), DX
	MOVQ DX, (DI)(AX*8)
	INCQ AX

more:
	CMPQ AX, BX
	JLT  gather
	LEAQ -1(CX), DX
	ANDQ $-4, DX

columns:
	// Y5, Y6 and Y7 get the last three rows of the triangle on the diagonal.
	FOUR_COLUMNS
	LOAD_SQUARE(Y0, Y1, Y2, Y3)
	VUNPCKHPD  Y1, Y0, Y5
	VUNPCKLPD  Y1, Y0, Y6
	VPERM2F128 $0x11, Y6, Y6, Y6
	VUNPCKHPD  Y3, Y2, Y7
	VPERM2F128 $0x31, Y7, Y5, Y7
	VANDPD     Y13, Y6, Y6
	VANDPD     Y13, Y7, Y7
	VXORPD     Y0, Y0, Y0
	VXORPD     Y1, Y1, Y1
	VXORPD     Y2, Y2, Y2
	VXORPD     Y3, Y3, Y3
	JMP        next

below:
	VPADDQ      Y10, Y12, Y12
	LOAD_SQUARE(Y4, Y8, Y9, Y14)
	VFMADD231PD (DI)(AX*8), Y4, Y0
	VFMADD231PD (DI)(AX*8), Y8, Y1
	VFMADD231PD (DI)(AX*8), Y9, Y2
	VFMADD231PD (DI)(AX*8), Y14, Y3

next:
	ADDQ $4, AX
	CMPQ AX, BX
	JLT  below

	// Add up the lanes of each column's sum, subtract those sums, and solve with the transposed triangle.
	VHADDPD    Y1, Y0, Y0
	VHADDPD    Y3, Y2, Y2
	VPERM2F128 $0x21, Y2, Y0, Y1
	VBLENDPD   $12, Y2, Y0, Y0
	VADDPD     Y1, Y0, Y0
	VANDPD     Y13, Y0, Y0
	VMOVUPD    (DI)(DX*8), Y8
	VSUBPD     Y0, Y8, Y8
	ELIMINATE(3, Y8, Y0, Y7, 7)
	ELIMINATE(2, Y8, Y0, Y6, 3)
	ELIMINATE(1, Y8, Y0, Y5, 1)
	VMOVUPD    Y8, (DI)(DX*8)
	SUBQ       $4, DX
	JGE        columns
	XORL       AX, AX

scatter:
	MOVL (R13)(AX*4), DX
	MOVQ (DI)(AX*8), BX
	MOVQ BX, (R12)(DX*8)
	INCQ AX
	CMPQ AX, CX
	JLT  scatter
	VZEROUPPER
	RET
