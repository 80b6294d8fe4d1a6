//go:build go1.27 && goexperiment.simd

#include "textflag.h"

// These set lane i of Y0 if row AX+i equals the next. The rows are 4 bytes apart, or 8.
#define NARROW(equal) VMOVDQU (SI)(AX*4), Y0; equal 4(SI)(AX*4), Y0, Y0
#define WIDE(equal) \
	VMOVDQU (SI)(AX*8), Y0;       \
	VMOVDQU 32(SI)(AX*8), Y1;     \
	equal   8(SI)(AX*8), Y0, Y0;  \
	equal   40(SI)(AX*8), Y1, Y1; \
	VSHUFPS $0x88, Y1, Y0, Y0;    \
	VPERMQ  $0xd8, Y0, Y0

// ENDS is the loop. Each lane of Y2 is AX, and BX counts the ends.
#define ENDS(loop, compare, equal) \
	PCALIGN   $32;                \
loop:                             \
	compare(equal);               \
	VMOVMSKPS Y0, R8;             \
	XORL      $0xff, R8;          \
	SHLL      $5, R8;             \
	VPADDD    (DX)(R8*1), Y2, Y0; \
	VMOVDQU   Y0, (DI)(BX*4);     \
	POPCNTL   R8, R8;             \
	ADDQ      R8, BX;             \
	VPADDD    Y3, Y2, Y2;         \
	ADDQ      $8, AX;             \
	CMPQ      AX, CX;             \
	JLT       loop;               \
	JMP       done

// func runEndsAVX2(ends *int32, rows unsafe.Pointer, count, size, stride int) int
TEXT ·runEndsAVX2(SB), NOSPLIT, $0-48
	MOVQ         ends+0(FP), DI
	MOVQ         rows+8(FP), SI
	MOVQ         count+16(FP), CX
	LEAQ         ·setBits(SB), DX
	MOVL         $8, AX
	VMOVD        AX, X3
	VPBROADCASTD X3, Y3
	VPXOR        X2, X2, X2
	XORL         AX, AX
	XORL         BX, BX
	CMPQ         size+24(FP), $8
	JEQ          longs
	CMPQ         stride+32(FP), $2
	JEQ          pairs
	ENDS(words, NARROW, VPCMPEQD)
	ENDS(pairs, WIDE, VPCMPEQD)
	ENDS(longs, WIDE, VPCMPEQQ)

done:
	VZEROUPPER
	MOVQ BX, ret+40(FP)
	RET
