//go:build go1.27 && goexperiment.simd

#include "go_asm.h"
#include "textflag.h"

// SEGMENT points R12 at a segment's row of y, and SI at its columns. Its values end at DX, and CX counts up to 0.
#define SEGMENT(size) \
	MOVLQSX Segment_Hi(R10), AX;       \
	MOVLQSX Segment_Lo(R10), SI;       \
	MOVQ    SI, CX;                    \
	SUBQ    AX, CX;                    \
	IMULQ   R14, SI;                   \
	ADDQ    narrowPass_cols(DI), SI;   \
	MOVQ    narrowPass_values(DI), DX; \
	LEAQ    (DX)(AX*size), DX;         \
	MOVQ    Segment_Row(R10), R12;     \
	IMULQ   R8, R12;                   \
	ADDQ    narrowPass_y(DI), R12

// ENTRY adds to a sum the row of x for the column at SI, times the entry's value, and steps on. The load
// runs into the next row, whose lanes are dropped. T is Y2, or X2 for rows of at most 16 bytes of float32.
#define ENTRY(size, broadcast, fma, T, sum, odd, found, loaded, next) \
	MOVL      (SI), AX;          \
	CMPQ      AX, R9;            \
	JCC       odd;               \
found:                           \
	IMULQ     R8, AX;            \
	VMOVUPS   (BX)(AX*1), T;     \
loaded:                          \
	broadcast (DX)(CX*size), Y3; \
	fma       Y2, Y3, sum;       \
next:                            \
	ADDQ      R14, SI;           \
	INCQ      CX

// ODD is the slow path. It wraps a negative column, skips padding, and takes the last row (R9) from Y4.
#define ODD(odd, found, loaded, next) \
odd:                         \
	VMOVAPS Y4, Y2;          \
	JEQ     loaded;          \
	MOVLQSX AX, AX;          \
	LEAQ    1(AX)(R9*1), AX; \
	CMPQ    AX, R9;          \
	JCS     found;           \
	JEQ     loaded;          \
	JMP     next

// NARROW is the loop. There are two sums, so that neither need wait for the other. A masked store is slow,
// so their total is added to y in two halves, which may overlap. Y5 selects the lanes of the second half.
#define NARROW(size, broadcast, fma, add, T, mov, half) \
	LEAQ       (-2*half)(R8)(R8*1), CX;                               \
	MOVQ       $0x0706050403020100, AX;                               \
	SHRQ       CX, AX;                                                \
	VMOVQ      AX, X5;                                                \
	VPMOVZXBD  X5, Y5;                                                \
segment:                                                              \
	SEGMENT(size);                                                    \
	VXORPS     X0, X0, X0;                                            \
	VXORPS     X1, X1, X1;                                            \
	PCALIGN    $32;                                                   \
entries:                                                              \
	PREFETCHT0 2048(DX)(CX*size);                                     \
	PREFETCHT0 2048(SI);                                              \
	ENTRY(size, broadcast, fma, T, Y0, odd0, found0, loaded0, next0); \
	JZ         total;                                                 \
	ENTRY(size, broadcast, fma, T, Y1, odd1, found1, loaded1, next1); \
	JZ         total;                                                 \
	ENTRY(size, broadcast, fma, T, Y0, odd2, found2, loaded2, next2); \
	JZ         total;                                                 \
	ENTRY(size, broadcast, fma, T, Y1, odd3, found3, loaded3, next3); \
	JNZ        entries;                                               \
total:                                                                \
	add        Y1, Y0, Y0;                                            \
	VPERMPS    Y0, Y5, Y1;                                            \
	mov        (R12), X2;                                             \
	mov        -half(R12)(R8*1), X3;                                  \
	add        X2, X0, X0;                                            \
	add        X3, X1, X1;                                            \
	mov        X0, (R12);                                             \
	mov        X1, -half(R12)(R8*1);                                  \
	ADDQ       $Segment__size, R10;                                   \
	DECQ       R11;                                                   \
	JNZ        segment;                                               \
	VZEROUPPER;                                                       \
	RET;                                                              \
	ODD(odd0, found0, loaded0, next0);                                \
	ODD(odd1, found1, loaded1, next1);                                \
	ODD(odd2, found2, loaded2, next2);                                \
	ODD(odd3, found3, loaded3, next3)

// SPREAD is the transpose of NARROW: it adds multiples of each segment's row of y to rows of x. It takes a row in
// two halves too, and reads both before it writes either.
#define SPREAD(size, broadcast, fma, mov, half) \
	LEAQ       -half(BX)(R8*1), R15; \
segment:                             \
	SEGMENT(size);                   \
	mov        (R12), X0;            \
	mov        -half(R12)(R8*1), X1; \
	PCALIGN    $64;                  \
entry:                               \
	PREFETCHT0 2048(DX)(CX*size);    \
	PREFETCHT0 2048(SI);             \
	MOVL       (SI), AX;             \
	CMPQ       AX, R9;               \
	JHI        wrap;                 \
found:                               \
	IMULQ      R8, AX;               \
	broadcast  (DX)(CX*size), X4;    \
	mov        (BX)(AX*1), X2;       \
	mov        (R15)(AX*1), X3;      \
	fma        X0, X4, X2;           \
	fma        X1, X4, X3;           \
	mov        X2, (BX)(AX*1);       \
	mov        X3, (R15)(AX*1);      \
next:                                \
	ADDQ       R14, SI;              \
	INCQ       CX;                   \
	JNZ        entry;                \
	ADDQ       $Segment__size, R10;  \
	DECQ       R11;                  \
	JNZ        segment;              \
	RET;                             \
wrap:                                \
	MOVLQSX    AX, AX;               \
	LEAQ       1(AX)(R9*1), AX;      \
	CMPQ       AX, R9;               \
	JLS        found;                \
	JMP        next

// BEGIN loads the pass, and jumps to the variant for float64, for float32 in rows of up to limit bytes, or for
// float32 in wider rows.
#define BEGIN(double, limit, single, wider) \
	MOVQ narrowPass_x(DI), BX;         \
	MOVQ narrowPass_pitch(DI), R8;     \
	MOVQ narrowPass_last(DI), R9;      \
	MOVQ narrowPass_segments(DI), R10; \
	MOVQ narrowPass_count(DI), R11;    \
	MOVQ narrowPass_stride(DI), R14;   \
	CMPQ narrowPass_size(DI), $4;      \
	JEQ  2(PC);                        \
	JMP  double(SB);                   \
	CMPQ R8, $limit;                   \
	JLE  2(PC);                        \
	JMP  wider(SB);                    \
	JMP  single(SB)

// func addNarrow(p *narrowPass)
TEXT ·addNarrow(SB), NOSPLIT, $0-8
	MOVQ    p+0(FP), DI
	VMOVUPS narrowPass_lastRow(DI), Y4
	BEGIN(narrowD32<>, 16, narrowS16<>, narrowS32<>)

TEXT narrowS16<>(SB), NOSPLIT, $0
	NARROW(4, VBROADCASTSS, VFMADD231PS, VADDPS, X2, VMOVQ, 8)

TEXT narrowS32<>(SB), NOSPLIT, $0
	NARROW(4, VBROADCASTSS, VFMADD231PS, VADDPS, Y2, VMOVUPS, 16)

TEXT narrowD32<>(SB), NOSPLIT, $0
	NARROW(8, VBROADCASTSD, VFMADD231PD, VADDPD, Y2, VMOVUPS, 16)

// func spreadNarrow(p *narrowPass)
TEXT ·spreadNarrow(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), DI
	BEGIN(spreadNarrowD32<>, 12, spreadNarrowS12<>, spreadNarrowS32<>)

TEXT spreadNarrowS12<>(SB), NOSPLIT, $0
	SPREAD(4, VBROADCASTSS, VFMADD231PS, VMOVQ, 8)

TEXT spreadNarrowS32<>(SB), NOSPLIT, $0
	SPREAD(4, VBROADCASTSS, VFMADD231PS, VMOVUPS, 16)

TEXT spreadNarrowD32<>(SB), NOSPLIT, $0
	SPREAD(8, VMOVDDUP, VFMADD231PD, VMOVUPS, 16)
