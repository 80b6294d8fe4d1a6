//go:build go1.27 && goexperiment.simd

#include "textflag.h"

// A pair is 64 bytes here, so a shift left by 6 turns an index into an offset. A Tail is 12 bytes.

// func factorReals(x, l, u, pivots, reciprocals, diagonal, lower, upper unsafe.Pointer, first, rows, aFirst, aRows, firstTail *int32, tails *Tail, n, sides int, weight float64)
TEXT ·factorReals(SB), NOSPLIT, $8-136
	MOVQ         x+0(FP), DI
	MOVQ         pivots+24(FP), R10
	MOVQ         rows+72(FP), R11
	VBROADCASTSD weight+128(FP), Y8
	MOVQ         $0x3ff0000000000000, AX
	VMOVQ        AX, X7
	VBROADCASTSD X7, Y7
	VXORPD       Y6, Y6, Y6
	XORL         DX, DX

column:
	MOVQ    DX, AX
	SHLQ    $6, AX
	MOVQ    diagonal+40(FP), SI
	VMOVUPD (SI)(AX*1), Y0
	VMOVUPD 32(SI)(AX*1), Y1
	VMOVUPD Y0, (DI)(AX*1)
	VMOVUPD Y1, 32(DI)(AX*1)
	MOVQ    $1, side-8(SP)
	MOVQ    l+8(FP), R8
	MOVQ    u+16(FP), R9
	MOVQ    lower+48(FP), SI

	// This computes column DX of the factor at R8, from the triangle of the matrix at SI.
triangle:
	MOVQ aFirst+80(FP), AX
	MOVL (AX)(DX*4), BX
	MOVL 4(AX)(DX*4), CX
	MOVQ aRows+88(FP), R12
	MOVQ BX, AX
	SHLQ $6, AX
	ADDQ AX, SI
	CMPQ BX, CX
	JGE  loaded

load:
	MOVL    (R12)(BX*4), AX
	SHLQ    $6, AX
	VMULPD  (SI), Y8, Y0
	VMULPD  32(SI), Y8, Y1
	VMOVUPD Y0, (DI)(AX*1)
	VMOVUPD Y1, 32(DI)(AX*1)
	ADDQ    $64, SI
	INCQ    BX
	CMPQ    BX, CX
	JLT     load

loaded:
	MOVQ firstTail+96(FP), AX
	MOVL (AX)(DX*4), BX
	MOVL 4(AX)(DX*4), R13
	MOVQ tails+104(FP), R12
	LEAQ (BX)(BX*2), AX
	LEAQ (R12)(AX*4), R12
	SUBQ BX, R13
	JZ   reduced

tail:
	MOVL    (R12), AX
	MOVL    4(R12), BX
	MOVL    8(R12), CX
	SHLQ    $6, AX
	MOVQ    BX, SI
	SHLQ    $6, SI
	VMOVUPD (R10)(AX*1), Y0
	VMOVUPD 32(R10)(AX*1), Y1
	VMULPD  (R9)(SI*1), Y0, Y0
	VMULPD  32(R9)(SI*1), Y1, Y1
	ADDQ    R8, SI

entry:
	MOVL         (R11)(BX*4), AX
	SHLQ         $6, AX
	VMOVUPD      (DI)(AX*1), Y2
	VMOVUPD      32(DI)(AX*1), Y3
	VFNMADD231PD (SI), Y0, Y2
	VFNMADD231PD 32(SI), Y1, Y3
	VMOVUPD      Y2, (DI)(AX*1)
	VMOVUPD      Y3, 32(DI)(AX*1)
	ADDQ         $64, SI
	INCQ         BX
	CMPQ         BX, CX
	JLT          entry

	ADDQ $12, R12
	DECQ R13
	JNZ  tail

reduced:
	CMPQ    side-8(SP), $1
	JNE     divide
	MOVQ    DX, AX
	SHLQ    $6, AX
	MOVQ    reciprocals+32(FP), SI
	VMOVUPD (DI)(AX*1), Y0
	VMOVUPD 32(DI)(AX*1), Y1
	VDIVPD  Y0, Y7, Y4
	VDIVPD  Y1, Y7, Y5
	VMOVUPD Y0, (R10)(AX*1)
	VMOVUPD Y1, 32(R10)(AX*1)
	VMOVUPD Y4, (SI)(AX*1)
	VMOVUPD Y5, 32(SI)(AX*1)

divide:
	MOVQ first+64(FP), AX
	MOVL (AX)(DX*4), BX
	MOVL 4(AX)(DX*4), CX
	MOVQ BX, SI
	SHLQ $6, SI
	ADDQ R8, SI
	CMPQ BX, CX
	JGE  stored

store:
	MOVL    (R11)(BX*4), AX
	SHLQ    $6, AX
	VMULPD  (DI)(AX*1), Y4, Y0
	VMULPD  32(DI)(AX*1), Y5, Y1
	VMOVUPD Y0, (SI)
	VMOVUPD Y1, 32(SI)
	VMOVUPD Y6, (DI)(AX*1)
	VMOVUPD Y6, 32(DI)(AX*1)
	ADDQ    $64, SI
	INCQ    BX
	CMPQ    BX, CX
	JLT     store

stored:
	MOVQ  side-8(SP), AX
	INCQ  side-8(SP)
	XCHGQ R8, R9
	MOVQ  upper+56(FP), SI
	CMPQ  AX, sides+120(FP)
	JLT   triangle
	INCQ  DX
	CMPQ  DX, n+112(FP)
	JLT   column
	VZEROUPPER
	RET

// func substitute(y, x, l, u, reciprocals unsafe.Pointer, first, rows *int32, lo, hi int32)
TEXT ·substitute(SB), NOSPLIT, $0-64
	MOVQ x+8(FP), DI
	MOVQ first+40(FP), R10
	MOVQ rows+48(FP), R11
	MOVL lo+56(FP), R13
	MOVL hi+60(FP), R12
	MOVQ R13, DX
	MOVQ DX, R9
	SHLQ $6, R9
	ADDQ DI, R9
	MOVL (R10)(DX*4), BX
	MOVQ BX, SI
	SHLQ $6, SI
	ADDQ l+16(FP), SI

down:
	MOVL    4(R10)(DX*4), CX
	VMOVUPD (R9), Y0
	VMOVUPD 32(R9), Y1
	CMPQ    BX, CX
	JGE     spread

below:
	MOVL         (R11)(BX*4), AX
	SHLQ         $6, AX
	VMOVUPD      (DI)(AX*1), Y2
	VMOVUPD      32(DI)(AX*1), Y3
	VFNMADD231PD (SI), Y0, Y2
	VFNMADD231PD 32(SI), Y1, Y3
	VMOVUPD      Y2, (DI)(AX*1)
	VMOVUPD      Y3, 32(DI)(AX*1)
	ADDQ         $64, SI
	INCQ         BX
	CMPQ         BX, CX
	JLT          below

spread:
	ADDQ $64, R9
	INCQ DX
	CMPQ DX, R12
	JLT  down

	SUBQ l+16(FP), SI
	ADDQ u+24(FP), SI
	MOVQ y+0(FP), R8
	MOVQ reciprocals+32(FP), R9

up:
	MOVL   -4(R10)(DX*4), CX
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	CMPQ   BX, CX
	JLE    collected

known:
	DECQ        BX
	SUBQ        $64, SI
	MOVL        (R11)(BX*4), AX
	SHLQ        $6, AX
	VMOVUPD     (SI), Y2
	VMOVUPD     32(SI), Y3
	VFMADD231PD (R8)(AX*1), Y2, Y0
	VFMADD231PD 32(R8)(AX*1), Y3, Y1
	CMPQ        BX, CX
	JGT         known

collected:
	DECQ    DX
	MOVQ    DX, AX
	SHLQ    $6, AX
	VMOVUPD (DI)(AX*1), Y2
	VMOVUPD 32(DI)(AX*1), Y3
	VMULPD  (R9)(AX*1), Y2, Y2
	VMULPD  32(R9)(AX*1), Y3, Y3
	VSUBPD  Y0, Y2, Y2
	VSUBPD  Y1, Y3, Y3
	VMOVUPD Y2, (R8)(AX*1)
	VMOVUPD Y3, 32(R8)(AX*1)
	CMPQ    DX, R13
	JGT     up
	VZEROUPPER
	RET

#define ADD_TO_SLOT(at, row) \
	MOVL    at(SI)(BX*4), AX;     \
	SHLQ    $6, AX;               \
	VADDPD  (DI)(AX*1), row, row; \
	VMOVUPD row, (DI)(AX*1)

// func addSquares(pairs *float64, slots []int32, a, b, c, d *float64)
TEXT ·addSquares(SB), NOSPLIT, $0-64
	MOVQ pairs+0(FP), DI
	MOVQ slots_base+8(FP), SI
	MOVQ slots_len+16(FP), CX
	MOVQ a+32(FP), R8
	MOVQ b+40(FP), R9
	MOVQ c+48(FP), R10
	MOVQ d+56(FP), R11
	MOVQ R9, DX
	SUBQ R8, DX
	ADDQ R11, DX
	XORL BX, BX

square:
	PREFETCHT1  (DX)
	PREFETCHT1  64(DX)
	VMOVUPD     (R8)(BX*8), X0
	VMOVUPD     (R9)(BX*8), X1
	VMOVUPD     16(R8)(BX*8), X2
	VMOVUPD     16(R9)(BX*8), X3
	VINSERTF128 $1, (R10)(BX*8), Y0, Y0
	VINSERTF128 $1, (R11)(BX*8), Y1, Y1
	VINSERTF128 $1, 16(R10)(BX*8), Y2, Y2
	VINSERTF128 $1, 16(R11)(BX*8), Y3, Y3
	VUNPCKLPD   Y1, Y0, Y4
	VUNPCKHPD   Y1, Y0, Y5
	VUNPCKLPD   Y3, Y2, Y6
	VUNPCKHPD   Y3, Y2, Y7
	ADD_TO_SLOT(0, Y4)
	ADD_TO_SLOT(4, Y5)
	ADD_TO_SLOT(8, Y6)
	ADD_TO_SLOT(12, Y7)
	ADDQ        $128, DX
	ADDQ        $4, BX
	CMPQ        BX, CX
	JLT         square
	VZEROUPPER
	RET

// func Prefetch(values []float64)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX

line:
	PREFETCHT1 (SI)(CX*8)
	SUBQ       $8, CX
	JGE        line
	RET

// func SubtractProduct(y, sizes, values, x []float64, entries *int32, transposed int)
TEXT ·SubtractProduct(SB), NOSPLIT, $0-112
	MOVQ     y_base+0(FP), DI
	MOVQ     sizes_base+24(FP), R8
	MOVQ     values_base+48(FP), R9
	MOVQ     values_len+56(FP), R10
	MOVQ     x_base+72(FP), R11
	MOVQ     entries+96(FP), SI
	MOVQ     transposed+104(FP), CX
	SHLQ     $5, CX
	VPCMPEQQ X3, X3, X3
	VPSRLQ   $1, X3, X3
	XORL     AX, AX

	// DX holds an entry's row in its low half and its column in its high half. To transpose, a rotation by 32
	// bits swaps them. X3 is a mask that clears the sign.
entry:
	MOVQ   (SI)(AX*8), DX
	TESTL  DX, DX
	JS     next
	ROLQ   CX, DX
	MOVL   DX, BX
	SHRQ   $32, DX
	VMOVSD (R9)(AX*8), X0
	VMULSD (R11)(DX*8), X0, X0
	VMOVSD (DI)(BX*8), X1
	VANDPD X3, X0, X2
	VSUBSD X0, X1, X1
	VADDSD (R8)(BX*8), X2, X2
	VMOVSD X1, (DI)(BX*8)
	VMOVSD X2, (R8)(BX*8)

next:
	INCQ AX
	CMPQ AX, R10
	JLT  entry
	RET
