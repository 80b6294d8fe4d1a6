//go:build go1.27 && goexperiment.simd

#include "textflag.h"
#include "products_amd64.h"

// STEP is one step of a segmented prefix sum. It adds lane i-by of Z0 to lane i, where K1 says that
// they are in one run. It then updates K1 for twice the distance.
#define STEP(by) \
	VALIGND  $(16-by), Z0, Z0, Z2; \
	VADDPS   Z2, Z0, K1, Z0;       \
	KSHIFTLW $by, K1, K2;          \
	KANDW    K2, K1, K1

// RUNS appends, for each run of equal places in Z1, the place and the sum of its values in Z0. Z10 has the
// previous places, and Z9 their prefix sums. A run that began there takes over its sum so far, and overwrites that
// sum in the list. Bit i of R10 says that lane i is in one run with the lane before.
#define RUNS \
	VALIGND       $15, Z10, Z1, Z2; \
	VMOVDQA32     Z1, Z10;          \
	VPCMPEQD      Z2, Z1, K3;       \
	KMOVW         K3, R10;          \
	KANDW         K7, K3, K1;       \
	KSHIFTRW      $1, K3, K3;       \
	KNOTW         K3, K3;           \
	LEAL          1(R10), R8;       \
	NOTL          R8;           \
	ANDL          R10, R8;          \
	KMOVW         R8, K5;           \
	STEP(1);                        \
	STEP(2);                        \
	STEP(4);                        \
	STEP(8);                        \
	VPERMPS       Z9, Z11, Z9;      \
	VADDPS        Z9, Z0, K5, Z0;   \
	VMOVAPS       Z0, Z9;           \
	VPCOMPRESSD.Z Z1, K3, Z1;       \
	VCOMPRESSPS.Z Z0, K3, Z0;       \
	ANDL          $1, R8;           \
	NEGQ          R8;               \
	ADDQ          R13, R8;          \
	VMOVDQU32     Z1, (DI)(R8*4);   \
	VMOVUPS       Z0, (R12)(R8*4);  \
	POPCNTL       R10, R10;         \
	SUBQ          R10, R13;         \
	ADDQ          $16, R13

// BEGIN loads the arguments, and sets Z10 to differ from the first place, so that no run seems to have begun
// earlier. On entry, AX is the offset in bytes of that place in indices.
#define BEGIN \
	MOVQ         places+0(FP), DI;       \
	MOVQ         sums+8(FP), R12;        \
	MOVQ         values_base+16(FP), DX; \
	MOVQ         values_len+24(FP), CX;  \
	MOVQ         indices+40(FP), SI;     \
	MOVL         (SI)(AX*1), R10;        \
	NOTL         R10;                    \
	VPBROADCASTD R10, Z10;               \
	VPXORD       Z9, Z9, Z9;             \
	MOVL         $15, R10;               \
	VPBROADCASTD R10, Z11;               \
	MOVL         $0xfffe, R10;           \
	KMOVW        R10, K7;                \
	XORL         AX, AX;                 \
	XORL         R13, R13

// func sumRunsAVX512(places *int32, sums *float32, values []float32, indices *int32) int
TEXT ·sumRunsAVX512(SB), NOSPLIT, $0-56
	XORL AX, AX
	BEGIN

entries:
	VMOVUPS    (DX)(AX*4), Z0
	VMOVDQU32  (SI)(AX*4), Z1
	PREFETCHT0 2048(DX)(AX*4)
	PREFETCHT0 2048(SI)(AX*4)
	RUNS
	ADDQ       $16, AX
	CMPQ       AX, CX
	JLT        entries
	VZEROUPPER
	MOVQ       R13, ret+48(FP)
	RET

// func dotRunsAVX512(places *int32, sums *float32, values []float32, indices *int32, x []float32, axis int) int
TEXT ·dotRunsAVX512(SB), NOSPLIT, $0-88
	MOVQ         axis+72(FP), AX
	SHLQ         $2, AX
	BEGIN
	MOVQ         x_base+48(FP), BX
	MOVQ         x_len+56(FP), R10
	VPBROADCASTD R10, Z8
	MOVQ         axis+72(FP), R10
	VPBROADCASTD R10, Z6
	VPORD        ·evenLanes(SB), Z6, Z6 // picks the places in y from two vectors of pairs
	XORQ         $1, R10
	VPBROADCASTD R10, Z7
	VPORD        ·evenLanes(SB), Z7, Z7 // and those in x
	MOVQ         SI, R11
	LEAQ         (SI)(R10*4), SI

entries:
	VMOVDQU32    (R11)(AX*8), Z5
	VMOVDQU32    64(R11)(AX*8), Z2
	VMOVDQA32    Z5, Z3
	VPERMT2D     Z2, Z6, Z5
	VPERMT2D     Z2, Z7, Z3
	VPCMPUD      $1, Z8, Z3, K4
	KORTESTW     K4, K4
	JCC          odd
	PRODUCTS(0, 8)
	VMOVAPS      Y0, Y4
	ADDQ         $8, AX
	PRODUCTS(0, 8)
	VINSERTF32X8 $1, Y0, Z4, Z0
	ADDQ         $8, AX

runs:
	VMOVDQA32 Z5, Z1
	RUNS
	CMPQ      AX, CX
	JLT       entries
	VZEROUPPER
	MOVQ      R13, ret+80(FP)
	RET

	// A place in x is negative, or is padding.
odd:
	VPMOVD2M   Z3, K4
	VPADDD     Z8, Z3, K4, Z3
	VPCMPUD    $1, Z8, Z3, K4
	KMOVW      K4, K5
	VPXORD     Z0, Z0, Z0
	VGATHERDPS (BX)(Z3*4), K5, Z0
	VMULPS.Z   (DX)(AX*4), Z0, K4, Z0
	ADDQ       $16, AX
	JMP        runs
