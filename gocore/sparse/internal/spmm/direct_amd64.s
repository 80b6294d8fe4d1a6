//go:build go1.27 && goexperiment.simd

#include "go_asm.h"
#include "textflag.h"

// These expand a macro for each vector of a row. The macro gets an instruction, the base registers for x
// and y, the offsets to load and to prefetch, and the registers for the entry's value and for two sums.
#define ROW32x2(do, op) do(op, BX, R12, 0, 0, Y8, Y0, Y4); do(op, R11, R15, 0, 31, Y8, Y1, Y5)
#define ROW64x1(do, op) do(op, R11, R15, 0, 63, Z8, Z0, Z4)
#define ROW64x2(do, op) ROW64x1(do, op); do(op, BX, R12, 0, 0, Z8, Z1, Z5)
#define ROW64x3(do, op) ROW64x2(do, op); do(op, BX, R12, 64, 64, Z8, Z2, Z6)
#define ROW64x4(do, op) ROW64x3(do, op); do(op, BX, R12, 128, 128, Z8, Z3, Z7)

#define LOAD(op, x, y, at, fetch, scale, even, odd) VMOVUPS at(y), even; VXORPS odd, odd, odd
#define FETCH(op, x, y, at, fetch, scale, even, odd) PREFETCHT0 fetch(x)(AX*1)
#define EVEN(fma, x, y, at, fetch, scale, even, odd) fma at(x)(AX*1), scale, even
#define ODD(fma, x, y, at, fetch, scale, even, odd) fma at(x)(AX*1), scale, odd
#define STORE(add, x, y, at, fetch, scale, even, odd) add odd, even, even; VMOVUPS even, at(y)

// ENTRY adds to some sums the row of x for the column at SI, times the entry's value, and steps on.
#define ENTRY(row, sums, scale, size, broadcast, fma, wrap, found, next) \
	MOVL      (SI)(R13*1), AX;      \
	IMULQ     R8, AX;               \
	row(FETCH, fma);                \
	MOVL      (SI), AX;             \
	CMPQ      AX, R9;               \
	JCC       wrap;                 \
found:                              \
	IMULQ     R8, AX;               \
	broadcast (DX)(CX*size), scale; \
	row(sums, fma);                 \
next:                               \
	ADDQ      R14, SI;              \
	INCQ      CX

// WRAP wraps a negative column, and skips padding.
#define WRAP(wrap, found, next) \
wrap:               \
	MOVLQSX AX, AX; \
	ADDQ    R9, AX; \
	CMPQ    AX, R9; \
	JCS     found;  \
	JMP     next

// WIDE is the loop. A segment's values end at DX, and CX counts up to 0. Each vector has two sums, so that
// neither need wait for the other.
#define WIDE(row, scale, size, broadcast, fma, add) \
segment:                                                                 \
	MOVQ       Segment_Row(R10), R12;                                    \
	IMULQ      R8, R12;                                                  \
	ADDQ       widePass_y(DI), R12;                                      \
	MOVQ       widePass_last(DI), R15;                                   \
	ADDQ       R12, R15;                                                 \
	row(LOAD, fma);                                                      \
	MOVLQSX    Segment_Hi(R10), AX;                                      \
	MOVLQSX    Segment_Lo(R10), SI;                                      \
	MOVQ       SI, CX;                                                   \
	SUBQ       AX, CX;                                                   \
	IMULQ      R14, SI;                                                  \
	ADDQ       widePass_cols(DI), SI;                                    \
	MOVQ       widePass_values(DI), DX;                                  \
	LEAQ       (DX)(AX*size), DX;                                        \
	PCALIGN    $32;                                                      \
entries:                                                                 \
	PREFETCHT0 2048(DX)(CX*size);                                        \
	PREFETCHT0 2048(SI);                                                 \
	ENTRY(row, EVEN, scale, size, broadcast, fma, wrap0, found0, next0); \
	JZ         total;                                                    \
	ENTRY(row, ODD, scale, size, broadcast, fma, wrap1, found1, next1);  \
	JZ         total;                                                    \
	ENTRY(row, EVEN, scale, size, broadcast, fma, wrap2, found2, next2); \
	JZ         total;                                                    \
	ENTRY(row, ODD, scale, size, broadcast, fma, wrap3, found3, next3);  \
	JNZ        entries;                                                  \
total:                                                                   \
	row(STORE, add);                                                     \
	ADDQ       $Segment__size, R10;                                      \
	DECQ       widePass_count(DI);                                       \
	JNZ        segment;                                                  \
	VZEROUPPER;                                                          \
	RET;                                                                 \
	WRAP(wrap0, found0, next0);                                          \
	WRAP(wrap1, found1, next1);                                          \
	WRAP(wrap2, found2, next2);                                          \
	WRAP(wrap3, found3, next3)

// VARIANT jumps to the single or the double form of a variant, unless a field of the pass exceeds a limit.
#define VARIANT(field, limit, single, double) \
	CMPQ field(DI), $limit;     \
	JGT  5(PC);                 \
	CMPQ widePass_size(DI), $4; \
	JNE  2(PC);                 \
	JMP  single(SB);            \
	JMP  double(SB)

// func addWide(p *widePass)
TEXT ·addWide(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), DI
	MOVQ widePass_x(DI), BX
	MOVQ widePass_pitch(DI), R8
	MOVQ widePass_rows(DI), R9
	MOVQ widePass_segments(DI), R10
	MOVQ widePass_ahead(DI), R13
	MOVQ widePass_stride(DI), R14
	MOVQ widePass_last(DI), R11
	ADDQ BX, R11
	VARIANT(widePass_step, 32, wideS32x2<>, wideD32x2<>)
	VARIANT(widePass_last, 0, wideS64x1<>, wideD64x1<>)
	VARIANT(widePass_last, 64, wideS64x2<>, wideD64x2<>)
	VARIANT(widePass_last, 128, wideS64x3<>, wideD64x3<>)
	VARIANT(widePass_last, 192, wideS64x4<>, wideD64x4<>)
	RET

TEXT wideS32x2<>(SB), NOSPLIT, $0
	WIDE(ROW32x2, Y8, 4, VBROADCASTSS, VFMADD231PS, VADDPS)

TEXT wideS64x1<>(SB), NOSPLIT, $0
	WIDE(ROW64x1, Z8, 4, VBROADCASTSS, VFMADD231PS, VADDPS)

TEXT wideS64x2<>(SB), NOSPLIT, $0
	WIDE(ROW64x2, Z8, 4, VBROADCASTSS, VFMADD231PS, VADDPS)

TEXT wideS64x3<>(SB), NOSPLIT, $0
	WIDE(ROW64x3, Z8, 4, VBROADCASTSS, VFMADD231PS, VADDPS)

TEXT wideS64x4<>(SB), NOSPLIT, $0
	WIDE(ROW64x4, Z8, 4, VBROADCASTSS, VFMADD231PS, VADDPS)

TEXT wideD32x2<>(SB), NOSPLIT, $0
	WIDE(ROW32x2, Y8, 8, VBROADCASTSD, VFMADD231PD, VADDPD)

TEXT wideD64x1<>(SB), NOSPLIT, $0
	WIDE(ROW64x1, Z8, 8, VBROADCASTSD, VFMADD231PD, VADDPD)

TEXT wideD64x2<>(SB), NOSPLIT, $0
	WIDE(ROW64x2, Z8, 8, VBROADCASTSD, VFMADD231PD, VADDPD)

TEXT wideD64x3<>(SB), NOSPLIT, $0
	WIDE(ROW64x3, Z8, 8, VBROADCASTSD, VFMADD231PD, VADDPD)

TEXT wideD64x4<>(SB), NOSPLIT, $0
	WIDE(ROW64x4, Z8, 8, VBROADCASTSD, VFMADD231PD, VADDPD)
