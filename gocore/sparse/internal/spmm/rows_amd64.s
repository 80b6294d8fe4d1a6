//go:build go1.27 && goexperiment.simd

#include "go_asm.h"
#include "textflag.h"

// These are in assembly to prefetch the rows of later entries, which Go cannot. A narrow vector is
// moved by way of X9 or X10, which clears the rest of Y9 or Y10: so all arithmetic can be wide.
// The macros' T and U are those registers, at the vector's size. In a variant's name, S is float32, D is
// float64, and the number is the bytes in a vector.

// BEGIN loads the pass at AX, and jumps to the variant of a kernel for its precision and vector size.
#define BEGIN(single32, single16, single8, double32, double16) \
	MOVQ pass_y(AX), DI;      \
	MOVQ pass_x(AX), BX;      \
	MOVQ pass_values(AX), DX; \
	MOVQ pass_cols(AX), SI;   \
	MOVQ pass_pitch(AX), R8;  \
	MOVQ pass_last(AX), R9;   \
	MOVQ pass_list(AX), R10;  \
	MOVQ pass_count(AX), R11; \
	CMPQ pass_size(AX), $4;   \
	JEQ  single;              \
	CMPQ pass_step(AX), $32;  \
	JLT  2(PC);               \
	JMP  double32(SB);        \
	JMP  double16(SB);        \
single:                       \
	CMPQ pass_step(AX), $16;  \
	JLE  2(PC);               \
	JMP  single32(SB);        \
	JLT  2(PC);               \
	JMP  single16(SB);        \
	JMP  single8(SB)

// VECTORS expands a macro for each vector of a row but the last, with the register that holds it. It
// alternates between the macros even and odd. The branches are the same for every row.
#define VECTOR(do, mov, op, T, at, held, end) CMPQ R9, $(at); JLE end; do(mov, op, T, at, held)
#define VECTORS(even, odd, mov, op, T, step, end) \
	VECTOR(even, mov, op, T, 0*step, Y1, end); \
	VECTOR(odd, mov, op, T, 1*step, Y2, end);  \
	VECTOR(even, mov, op, T, 2*step, Y3, end); \
	VECTOR(odd, mov, op, T, 3*step, Y4, end);  \
	VECTOR(even, mov, op, T, 4*step, Y5, end); \
	VECTOR(odd, mov, op, T, 5*step, Y6, end);  \
	VECTOR(even, mov, op, T, 6*step, Y7, end)

#define LOAD(mov, op, T, at, held) mov (at)(R12), T; VMOVAPS Y9, held

// RUNS is the loop of the kernels for segments. It holds a segment's row of y, which is at R12, in
// Y1 to Y7 and Y0. It expands body for entry CX, whose row of x is at AX, with its last vector in Y9,
// and prefetches the row at R14.
#define RUNS(body, finish, size, op, fma, step, mov, T) \
segment:                                           \
	MOVQ       Segment_Row(R10), R12;              \
	IMULQ      R8, R12;                            \
	ADDQ       DI, R12;                            \
	MOVLQSX    Segment_Lo(R10), CX;                \
	MOVLQSX    Segment_Hi(R10), R13;               \
	mov        (R12)(R9*1), T;                     \
	VMOVAPS    Y9, Y0;                             \
	VECTORS(LOAD, LOAD, mov, fma, T, step, entry); \
	PCALIGN    $32;                                \
entry:                                             \
	MOVQ       (SI)(CX*8), AX;                     \
	MOVQ       (8*const_Ahead)(SI)(CX*8), R14;     \
	IMULQ      R8, AX;                             \
	IMULQ      R8, R14;                            \
	TESTQ      AX, AX;                             \
	JLT        next;                               \
	ADDQ       BX, AX;                             \
	ADDQ       BX, R14;                            \
	PREFETCHT0 (step-1)(R14)(R9*1);                \
	mov        (AX)(R9*1), T;                      \
	body(size, op, fma, step, mov, T);             \
next:                                              \
	INCQ       CX;                                 \
	CMPQ       CX, R13;                            \
	JLT        entry;                              \
	finish(step, mov, T);                          \
	ADDQ       $Segment__size, R10;                \
	DECQ       R11;                                \
	JNZ        segment;                            \
	VZEROUPPER;                                    \
	RET

#define NOTHING(step, mov, T)

#define ADD(mov, fma, T, at, held) mov (at)(AX), T; fma Y9, Y8, held
#define FETCH_AND_ADD(mov, fma, T, at, held) PREFETCHT0 (at)(R14); ADD(mov, fma, T, at, held)
#define ADD_ROW(size, broadcast, fma, step, mov, T) \
	broadcast (DX)(CX*size), Y8; \
	fma       Y9, Y8, Y0;        \
	VECTORS(FETCH_AND_ADD, ADD, mov, fma, T, step, next)

#define STORE(mov, op, T, at, held) VMOVAPS held, Y9; mov T, (at)(R12)
#define STORE_ROW(step, mov, T) \
	VECTORS(STORE, STORE, mov, mov, T, step, stored); \
stored:                                               \
	VMOVAPS Y0, Y9;                                   \
	mov     T, (R12)(R9*1)

// func addRows(p *pass)
TEXT ·addRows(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), AX
	BEGIN(addS32<>, addS16<>, addS8<>, addD32<>, addD16<>)

TEXT addS32<>(SB), NOSPLIT, $0
	RUNS(ADD_ROW, STORE_ROW, 4, VBROADCASTSS, VFMADD231PS, 32, VMOVUPS, Y9)

TEXT addS16<>(SB), NOSPLIT, $0
	RUNS(ADD_ROW, STORE_ROW, 4, VBROADCASTSS, VFMADD231PS, 16, VMOVUPS, X9)

TEXT addS8<>(SB), NOSPLIT, $0
	RUNS(ADD_ROW, STORE_ROW, 4, VBROADCASTSS, VFMADD231PS, 8, VMOVQ, X9)

TEXT addD32<>(SB), NOSPLIT, $0
	RUNS(ADD_ROW, STORE_ROW, 8, VBROADCASTSD, VFMADD231PD, 32, VMOVUPS, Y9)

TEXT addD16<>(SB), NOSPLIT, $0
	RUNS(ADD_ROW, STORE_ROW, 8, VBROADCASTSD, VFMADD231PD, 16, VMOVUPS, X9)

// The last vector is read first and written last, since it may overlap the one before.
#define SPREAD(mov, fma, T, at, held) mov (at)(AX), T; fma held, Y8, Y9; mov T, (at)(AX)
#define FETCH_AND_SPREAD(mov, fma, T, at, held) PREFETCHT0 (at)(R14); SPREAD(mov, fma, T, at, held)
#define SPREAD_ROW(size, broadcast, fma, step, mov, T) \
	broadcast (DX)(CX*size), Y8;                                  \
	fma       Y0, Y8, Y9;                                         \
	VMOVAPS   Y9, Y10;                                            \
	VECTORS(FETCH_AND_SPREAD, SPREAD, mov, fma, T, step, spread); \
spread:                                                           \
	VMOVAPS   Y10, Y9;                                            \
	mov       T, (AX)(R9*1)

// func spreadRows(p *pass)
TEXT ·spreadRows(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), AX
	BEGIN(spreadS32<>, spreadS16<>, spreadS8<>, spreadD32<>, spreadD16<>)

TEXT spreadS32<>(SB), NOSPLIT, $0
	RUNS(SPREAD_ROW, NOTHING, 4, VBROADCASTSS, VFMADD231PS, 32, VMOVUPS, Y9)

TEXT spreadS16<>(SB), NOSPLIT, $0
	RUNS(SPREAD_ROW, NOTHING, 4, VBROADCASTSS, VFMADD231PS, 16, VMOVUPS, X9)

TEXT spreadS8<>(SB), NOSPLIT, $0
	RUNS(SPREAD_ROW, NOTHING, 4, VBROADCASTSS, VFMADD231PS, 8, VMOVQ, X9)

TEXT spreadD32<>(SB), NOSPLIT, $0
	RUNS(SPREAD_ROW, NOTHING, 8, VBROADCASTSD, VFMADD231PD, 32, VMOVUPS, Y9)

TEXT spreadD16<>(SB), NOSPLIT, $0
	RUNS(SPREAD_ROW, NOTHING, 8, VBROADCASTSD, VFMADD231PD, 16, VMOVUPS, X9)

#define DOT(mov, fma, T, at, held) mov (at)(AX), T; fma Y9, held, Y8
#define FETCH_AND_DOT(mov, fma, T, at, held) PREFETCHT0 (at)(R14); DOT(mov, fma, T, at, held)
#define DOT_ROW(multiply, add, fma, step, mov, T) \
	multiply     Y9, Y0, Y8;                               \
	VANDNPS      Y8, Y11, Y8;                              \
	VECTORS(FETCH_AND_DOT, DOT, mov, fma, T, step, total); \
total:                                                     \
	VEXTRACTF128 $1, Y8, X9;                               \
	add          X9, X8, X8;                               \
	VMOVHLPS     X8, X8, X9;                               \
	add          X9, X8, X8

#define DOT_SINGLE(size, add, fma, step, mov, T) \
	DOT_ROW(VMULPS, VADDPS, fma, step, mov, T); \
	VMOVSHDUP X8, X9;                           \
	add       X9, X8, X8;                       \
	add       (DX)(CX*size), X8, X8;            \
	VMOVSS    X8, (DX)(CX*size)

#define DOT_DOUBLE(size, add, fma, step, mov, T) \
	DOT_ROW(VMULPD, VADDPD, fma, step, mov, T); \
	add    (DX)(CX*size), X8, X8;               \
	VMOVSD X8, (DX)(CX*size)

// func addDots(p *pass)
TEXT ·addDots(SB), NOSPLIT, $0-8
	MOVQ    p+0(FP), AX
	MOVQ    pass_overlap(AX), CX
	VMOVUPS (CX), Y11
	BEGIN(dotS32<>, dotS16<>, dotS8<>, dotD32<>, dotD16<>)

TEXT dotS32<>(SB), NOSPLIT, $0
	RUNS(DOT_SINGLE, NOTHING, 4, VADDSS, VFMADD231PS, 32, VMOVUPS, Y9)

TEXT dotS16<>(SB), NOSPLIT, $0
	RUNS(DOT_SINGLE, NOTHING, 4, VADDSS, VFMADD231PS, 16, VMOVUPS, X9)

TEXT dotS8<>(SB), NOSPLIT, $0
	RUNS(DOT_SINGLE, NOTHING, 4, VADDSS, VFMADD231PS, 8, VMOVQ, X9)

TEXT dotD32<>(SB), NOSPLIT, $0
	RUNS(DOT_DOUBLE, NOTHING, 8, VADDSD, VFMADD231PD, 32, VMOVUPS, Y9)

TEXT dotD16<>(SB), NOSPLIT, $0
	RUNS(DOT_DOUBLE, NOTHING, 8, VADDSD, VFMADD231PD, 16, VMOVUPS, X9)

// LOCATE sets y and x to the rows of entry CX, which it reads from the list.
#define LOCATE(at, y, x) \
	MOVLQSX (at)(R10), CX;  \
	MOVQ    (R11)(CX*8), y; \
	MOVQ    (SI)(CX*8), x;  \
	IMULQ   R8, y;          \
	IMULQ   R8, x;          \
	ADDQ    DI, y;          \
	ADDQ    BX, x

#define SCALE(fma, step, mov, T, U) \
	mov  (R12)(CX*1), T; \
	mov  (AX)(CX*1), U;  \
	fma  Y10, Y8, Y9;    \
	mov  T, (R12)(CX*1); \
	ADDQ $step, CX;      \
	CMPQ CX, R9

// ENTRIES is the loop for single entries. It is short of registers, and has the end of the list in X14.
#define ENTRIES(size, broadcast, fma, step, mov, T, U) \
	LEAQ       (R10)(R11*4), CX;     \
	VMOVQ      CX, X14;              \
	MOVQ       pass_rows(AX), R11;   \
entry:                               \
	LOCATE(4*const_Ahead, R13, R14); \
	LOCATE(0, R12, AX);              \
	PREFETCHT0 (step-1)(R13)(R9*1);  \
	PREFETCHT0 (step-1)(R14)(R9*1);  \
	mov        (R12)(R9*1), T;       \
	mov        (AX)(R9*1), U;        \
	broadcast  (DX)(CX*size), Y8;    \
	fma        Y10, Y8, Y9;          \
	VMOVAPS    Y9, Y0;               \
	XORL       CX, CX;               \
	TESTQ      R9, R9;               \
	JZ         done;                 \
vectors:                             \
	PREFETCHT0 (R13)(CX*1);          \
	PREFETCHT0 (R14)(CX*1);          \
	SCALE(fma, step, mov, T, U);     \
	JGE        done;                 \
	SCALE(fma, step, mov, T, U);     \
	JLT        vectors;              \
done:                                \
	VMOVAPS    Y0, Y9;               \
	mov        T, (R12)(R9*1);       \
	ADDQ       $4, R10;              \
	VMOVQ      X14, CX;              \
	CMPQ       R10, CX;              \
	JNE        entry;                \
	VZEROUPPER;                      \
	RET

// func addEach(p *pass)
TEXT ·addEach(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), AX
	BEGIN(eachS32<>, eachS16<>, eachS8<>, eachD32<>, eachD16<>)

TEXT eachS32<>(SB), NOSPLIT, $0
	ENTRIES(4, VBROADCASTSS, VFMADD231PS, 32, VMOVUPS, Y9, Y10)

TEXT eachS16<>(SB), NOSPLIT, $0
	ENTRIES(4, VBROADCASTSS, VFMADD231PS, 16, VMOVUPS, X9, X10)

TEXT eachS8<>(SB), NOSPLIT, $0
	ENTRIES(4, VBROADCASTSS, VFMADD231PS, 8, VMOVQ, X9, X10)

TEXT eachD32<>(SB), NOSPLIT, $0
	ENTRIES(8, VBROADCASTSD, VFMADD231PD, 32, VMOVUPS, Y9, Y10)

TEXT eachD16<>(SB), NOSPLIT, $0
	ENTRIES(8, VBROADCASTSD, VFMADD231PD, 16, VMOVUPS, X9, X10)
