//go:build go1.27 && goexperiment.simd

#include "textflag.h"

// func copySpansAVX2(dst, src []byte, spans [][2]int, size, least int) (done, written int)
TEXT ·copySpansAVX2(SB), NOSPLIT, $0-104
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ spans_base+48(FP), BX
	MOVQ size+72(FP), R8
	XORQ R9, R9                // the spans that are done
	XORQ R10, R10              // the bytes that they have

next:
	// Prefetch the span that is eight ahead, or else this one.
	LEAQ    8(R9), R11
	CMPQ    R11, spans_len+56(FP)
	CMOVQGE R9, R11
	CMPQ    R9, spans_len+56(FP)
	JGE     done
	SHLQ    $4, R11
	MOVQ    (BX)(R11*1), R11
	IMULQ   R8, R11
	ADDQ    SI, R11

	// This span has DX bytes from AX on, but CX bytes are copied, and up to 63 more.
	LEAQ    (R9)(R9*1), CX
	MOVQ    (BX)(CX*8), AX
	MOVQ    8(BX)(CX*8), DX
	SUBQ    AX, DX
	IMULQ   R8, AX
	IMULQ   R8, DX
	MOVQ    least+80(FP), CX
	CMPQ    DX, CX
	CMOVQGT DX, CX
	LEAQ    64(AX)(CX*1), R12
	CMPQ    R12, src_len+32(FP)
	JHI     done
	LEAQ    64(R10)(CX*1), R12
	CMPQ    R12, dst_len+8(FP)
	JHI     done
	ADDQ    SI, AX
	LEAQ    (DI)(R10*1), R12
	XORQ    R13, R13

line:
	PREFETCHT0 (R11)(R13*1)
	VMOVDQU    (AX)(R13*1), Y0
	VMOVDQU    32(AX)(R13*1), Y1
	VMOVDQU    Y0, (R12)(R13*1)
	VMOVDQU    Y1, 32(R12)(R13*1)
	ADDQ       $64, R13
	CMPQ       R13, CX
	JLT        line

	PREFETCHT0 -1(R11)(R13*1)
	ADDQ       DX, R10
	INCQ       R9
	JMP        next

done:
	VZEROUPPER
	MOVQ R9, done+88(FP)
	MOVQ R10, written+96(FP)
	RET
