//go:build go1.27 && goexperiment.simd

#include "textflag.h"

// Both kernels take the columns of a panel in blocks of four. They solve with a block's triangle one number at a
// time, and take the rows below it in groups of four. The last group is the panel's last four rows, of which a
// mask keeps those that no other group has.
//
// SI points to the positions of the rows, BX is the number of rows, and CX is the number of pivots. R8 to R11 point
// to the columns of a block, indexed by row. The first stands in for any that lie past the last pivot.

// The four words from number n on are a mask of the last n lanes.
DATA masks<>+32(SB)/8, $-1
DATA masks<>+40(SB)/8, $-1
DATA masks<>+48(SB)/8, $-1
DATA masks<>+56(SB)/8, $-1
GLOBL masks<>(SB), RODATA|NOPTR, $64

// MULTIPLY sets Y4 to the product of the block's four rows from AX on with the unknowns Y0 to Y3.
#define MULTIPLY \
	VMULPD      (R8)(AX*8), Y0, Y4 \
	VFMADD231PD (R9)(AX*8), Y1, Y4 \
	VFMADD231PD (R10)(AX*8), Y2, Y4 \
	VFMADD231PD (R11)(AX*8), Y3, Y4

// SUBTRACT subtracts the first lane of a register from x at row AX + i.
#define SUBTRACT(i, from) \
	MOVL   (4*i)(SI)(AX*4), R12 \
	VMOVSD (DI)(R12*8), X7 \
	VSUBSD from, X7, X7 \
	VMOVSD X7, (DI)(R12*8)

// SCATTER subtracts Y4 from x at the four rows from AX on.
#define SCATTER \
	VEXTRACTF128 $1, Y4, X5 \
	SUBTRACT(0, X4) \
	VUNPCKHPD    X4, X4, X4 \
	SUBTRACT(1, X4) \
	SUBTRACT(2, X5) \
	VUNPCKHPD    X5, X5, X5 \
	SUBTRACT(3, X5)

// BEGIN_ROW loads x at row DX, unless the pivots have ended. It points column to the one after previous.
#define BEGIN_ROW(previous, column, unknown) \
	INCQ   DX \
	CMPQ   DX, CX \
	JEQ    below \
	MOVQ   BX, AX \
	SUBQ   DX, AX \
	LEAQ   (previous)(AX*8), column \
	MOVL   (SI)(DX*4), R12 \
	VMOVSD (DI)(R12*8), unknown

// func ForwardOne(x, l *float64, rows *int32, size, pivots int)
TEXT ·ForwardOne(SB), NOSPLIT, $0-40
	MOVQ x+0(FP), DI
	MOVQ l+8(FP), R8
	MOVQ rows+16(FP), SI
	MOVQ size+24(FP), BX
	MOVQ pivots+32(FP), CX
	LEAQ -4(BX), R13
	XORL DX, DX

block:
	MOVQ         R8, R9
	MOVQ         R8, R10
	MOVQ         R8, R11
	VXORPD       X1, X1, X1
	VXORPD       X2, X2, X2
	VXORPD       X3, X3, X3
	MOVL         (SI)(DX*4), R12
	VBROADCASTSD (DI)(R12*8), Y0
	BEGIN_ROW(R8, R9, X1)
	VFNMADD231SD (R8)(DX*8), X0, X1
	VMOVSD       X1, (DI)(R12*8)
	VBROADCASTSD X1, Y1
	BEGIN_ROW(R9, R10, X4)
	VFNMADD231SD (R8)(DX*8), X0, X4
	VFNMADD231SD (R9)(DX*8), X1, X4
	VMOVSD       X4, (DI)(R12*8)
	VBROADCASTSD X4, Y2
	BEGIN_ROW(R10, R11, X4)
	VFNMADD231SD (R8)(DX*8), X0, X4
	VFNMADD231SD (R9)(DX*8), X1, X4
	VFNMADD231SD (R10)(DX*8), X2, X4
	VMOVSD       X4, (DI)(R12*8)
	VBROADCASTSD X4, Y3
	INCQ         DX

below:
	MOVQ DX, AX
	CMPQ AX, R13
	JGE  last

group:
	MULTIPLY
	SCATTER
	ADDQ $4, AX
	CMPQ AX, R13
	JLT  group

last:
	LEAQ   masks<>(SB), R12
	LEAQ   (R12)(BX*8), R12
	NEGQ   AX
	VMOVUPD (R12)(AX*8), Y6
	MOVQ   R13, AX
	MULTIPLY
	VANDPD Y6, Y4, Y4
	SCATTER
	MOVQ   BX, AX
	SUBQ   DX, AX
	LEAQ   (R11)(AX*8), R8
	CMPQ   DX, CX
	JLT    block
	VZEROUPPER
	RET

// GATHER sets Y4 to y at the four rows from AX on.
#define GATHER \
	MOVL         (SI)(AX*4), R12 \
	VMOVSD       (DI)(R12*8), X4 \
	MOVL         4(SI)(AX*4), R12 \
	VMOVHPD      (DI)(R12*8), X4, X4 \
	MOVL         8(SI)(AX*4), R12 \
	VMOVSD       (DI)(R12*8), X5 \
	MOVL         12(SI)(AX*4), R12 \
	VMOVHPD      (DI)(R12*8), X5, X5 \
	VINSERTF128  $1, X5, Y4, Y4

// ADD_LANES sets the first lanes of xa and xb to the sums of the lanes of a and b, which are the same registers.
#define ADD_LANES(a, b, xa, xb) \
	VUNPCKLPD    b, a, Y4 \
	VUNPCKHPD    b, a, Y5 \
	VADDPD       Y5, Y4, a \
	VEXTRACTF128 $1, a, X4 \
	VADDPD       X4, xa, xa \
	VUNPCKHPD    xa, xa, xb

// FINISH_ROW turns the sum of the terms of row DX + i into its unknown, and stores that.
#define FINISH_ROW(i, column, sum) \
	MOVL        (4*i)(R13)(DX*4), R12 \
	VMOVSD      (AX)(R12*8), X4 \
	VFMSUB231SD (8*i)(column)(DX*8), X4, sum \
	MOVL        (4*i)(SI)(DX*4), R12 \
	VMOVSD      sum, (DI)(R12*8)

// func BackwardOne(y, x, l *float64, rows, from *int32, size, pivots int)
TEXT ·BackwardOne(SB), NOSPLIT, $0-56
	MOVQ y+0(FP), DI
	MOVQ rows+24(FP), SI
	MOVQ from+32(FP), R13
	MOVQ size+40(FP), BX
	MOVQ pivots+48(FP), CX

	// The block has the columns from DX up to CX.
block:
	LEAQ    -1(CX), DX
	ANDQ    $-4, DX
	MOVQ    BX, AX
	SUBQ    DX, AX
	LEAQ    -1(AX)(BX*1), R8
	IMULQ   DX, R8
	MOVQ    l+16(FP), R9
	LEAQ    (R9)(R8*4), R8
	LEAQ    -8(R8)(AX*8), R9
	LEAQ    -16(R9)(AX*8), R10
	LEAQ    -24(R10)(AX*8), R11
	LEAQ    2(DX), AX
	CMPQ    CX, AX
	CMOVQLT R8, R9
	CMOVQLE R8, R10
	TESTQ   $3, CX
	CMOVQNE R8, R11

	// The groups go upward, so that the unknowns that were found last are needed last.
	LEAQ    -4(BX), AX
	GATHER
	MOVQ    BX, R12
	SUBQ    CX, R12
	ANDQ    $3, R12
	LEAQ    masks<>(SB), AX
	VANDPD  (AX)(R12*8), Y4, Y4
	VMULPD  -32(R8)(BX*8), Y4, Y0
	VMULPD  -32(R9)(BX*8), Y4, Y1
	VMULPD  -32(R10)(BX*8), Y4, Y2
	VMULPD  -32(R11)(BX*8), Y4, Y3
	LEAQ    -4(BX), AX
	SUBQ    R12, AX
	CMPQ    AX, CX
	JLT     triangle

group:
	GATHER
	VFMADD231PD (R8)(AX*8), Y4, Y0
	VFMADD231PD (R9)(AX*8), Y4, Y1
	VFMADD231PD (R10)(AX*8), Y4, Y2
	VFMADD231PD (R11)(AX*8), Y4, Y3
	SUBQ        $4, AX
	CMPQ        AX, CX
	JGE         group

triangle:
	MOVQ x+8(FP), AX
	ADD_LANES(Y0, Y1, X0, X1)
	SUBQ DX, CX
	CMPQ CX, $2
	JLT  first
	JEQ  second
	ADD_LANES(Y2, Y3, X2, X3)
	CMPQ CX, $3
	JEQ  third
	FINISH_ROW(3, R11, X3)
	VFMADD231SD 24(R10)(DX*8), X3, X2
	VFMADD231SD 24(R9)(DX*8), X3, X1
	VFMADD231SD 24(R8)(DX*8), X3, X0

third:
	FINISH_ROW(2, R10, X2)
	VFMADD231SD 16(R9)(DX*8), X2, X1
	VFMADD231SD 16(R8)(DX*8), X2, X0

second:
	FINISH_ROW(1, R9, X1)
	VFMADD231SD 8(R8)(DX*8), X1, X0

first:
	FINISH_ROW(0, R8, X0)
	MOVQ  DX, CX
	TESTQ CX, CX
	JNE   block
	VZEROUPPER
	RET
