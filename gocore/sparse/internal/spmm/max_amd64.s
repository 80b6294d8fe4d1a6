//go:build go1.27 && goexperiment.simd

#include "textflag.h"

// MAXIMUM reduces Y0 and the CX values at SI to maxima in the low 8 bytes of X0, and sets CX nonzero if
// any was NaN. A masked load reads the last few values. On AMD CPUs and emulators even its unused lanes
// may fault, so near the end of a page the load is moved back to end at the last value.
#define MAXIMUM(size, max, compare) \
	compare      $3, Y0, Y0, Y1;         \
	LEAQ         -32(SI)(CX*size), CX;   \
	JMP          more;                   \
values:                                  \
	VMOVUPS      (SI), Y2;               \
	PREFETCHT0   2048(SI);               \
	max          Y2, Y0, Y0;             \
	compare      $3, Y2, Y2, Y2;         \
	VORPS        Y2, Y1, Y1;             \
	ADDQ         $32, SI;                \
more:                                    \
	CMPQ         SI, CX;                 \
	JLT          values;                 \
	NEGQ         CX;                     \
	ADDQ         SI, CX;                 \
	LEAQ         ·firstLanes(SB), AX;    \
	VMOVUPS      (AX)(CX*1), Y3;         \
	LEAQ         32(SI), DX;             \
	TESTL        $0xfe0, DX;             \
	JNE          tail;                   \
	SUBQ         CX, SI;                 \
	NEGQ         CX;                     \
	VPXOR        Y3, Y3, Y3;             \
	VPCMPEQD     32(AX)(CX*1), Y3, Y3;   \
tail:                                    \
	VMASKMOVPS   (SI), Y3, Y2;           \
	VBLENDVPS    Y3, Y2, Y0, Y2;         \
	max          Y2, Y0, Y0;             \
	compare      $3, Y2, Y2, Y2;         \
	VORPS        Y2, Y1, Y1;             \
	VMOVMSKPS    Y1, CX;                 \
	VEXTRACTF128 $1, Y0, X2;             \
	max          X2, X0, X0;             \
	VMOVHLPS     X0, X0, X2;             \
	max          X2, X0, X0

// func maxOf32(start float32, values []float32) float32
TEXT ·maxOf32(SB), NOSPLIT, $0-36
	VBROADCASTSS start+0(FP), Y0
	MOVQ         values_base+8(FP), SI
	MOVQ         values_len+16(FP), CX
	MAXIMUM(4, VMAXPS, VCMPPS)
	VMOVSHDUP    X0, X2
	VMAXSS       X2, X0, X0
	VMOVD        X0, AX
	MOVL         $0x7fc00000, DX
	TESTL        CX, CX
	CMOVLNE      DX, AX
	MOVL         AX, ret+32(FP)
	VZEROUPPER
	RET

// func maxOf64(start float64, values []float64) float64
TEXT ·maxOf64(SB), NOSPLIT, $0-40
	VBROADCASTSD start+0(FP), Y0
	MOVQ         values_base+8(FP), SI
	MOVQ         values_len+16(FP), CX
	MAXIMUM(8, VMAXPD, VCMPPD)
	VMOVQ        X0, AX
	MOVQ         $0x7ff8000000000000, DX
	TESTL        CX, CX
	CMOVQNE      DX, AX
	MOVQ         AX, ret+32(FP)
	VZEROUPPER
	RET
