//go:build go1.27 && goexperiment.simd

#include "textflag.h"

// BEGIN loads the arguments, and compares the size of a value with 4. CX counts the runs up to 0.
#define BEGIN \
	MOVQ  entries+8(FP), DX;        \
	MOVQ  count+24(FP), CX;         \
	MOVQ  bounds+16(FP), SI;        \
	LEAQ  (SI)(CX*4), SI;           \
	MOVQ  size+32(FP), DI;          \
	IMULQ CX, DI;                   \
	ADDQ  runs+0(FP), DI;           \
	NEGQ  CX;                       \
	LEAQ  ·firstLanes+128(SB), R12; \
	CMPQ  size+32(FP), $4

// NEXT_RUN points AX at a run's entries, and sets BX to minus their number.
#define NEXT_RUN(size) \
	MOVL (SI)(CX*4), BX;    \
	MOVL 4(SI)(CX*4), R8;   \
	LEAQ (DX)(BX*size), AX; \
	SUBQ R8, BX

// These expand a macro for each pair of vectors in 16 values.
#define SINGLES(do, op, compare) do(0, 4, op, compare)
#define DOUBLES(do, op, compare) do(0, 8, op, compare); do(64, 8, op, compare)

// The macros for a pair of vectors combine them with Y0 and Y1. Those for a run's last values mask them.
#define ADD_ALL(at, size, add, compare) add (at)(AX), Y0, Y0; add (at+32)(AX), Y1, Y1
#define ADD_LAST(at, size, add, compare) \
	VMOVUPS (at)(R12)(BX*size), Y2;    \
	VMOVUPS (at+32)(R12)(BX*size), Y3; \
	VANDPS  (at)(AX), Y2, Y2;          \
	VANDPS  (at+32)(AX), Y3, Y3;       \
	add     Y2, Y0, Y0;                \
	add     Y3, Y1, Y1

// Y6 collects the lanes that have seen a NaN. A masked lane is set to NaN, which the maximum passes over.
#define LOAD_PAIR(at, compare) \
	VMOVUPS (at)(AX), Y2;    \
	VMOVUPS (at+32)(AX), Y3; \
	compare $3, Y2, Y3, Y4;  \
	VORPS   Y4, Y6, Y6
#define MAX_ALL(at, size, max, compare) LOAD_PAIR(at, compare); max Y0, Y2, Y0; max Y1, Y3, Y1
#define MAX_LAST(at, size, max, compare) \
	LOAD_PAIR(at, compare);               \
	VXORPS (at)(R12)(BX*size), Y7, Y4;    \
	VXORPS (at+32)(R12)(BX*size), Y7, Y8; \
	VORPS  Y4, Y2, Y2;                    \
	VORPS  Y8, Y3, Y3;                    \
	max    Y0, Y2, Y0;                    \
	max    Y1, Y3, Y1

#define STORE_SINGLE(op) VMOVSHDUP X0, X1; op X1, X0, X0; VMOVSS X0, (DI)(CX*4)
#define STORE_DOUBLE(op) VMOVSD X0, (DI)(CX*8)

// FOLD reduces each run, starting from Y5, and then jumps to done.
#define FOLD(size, sixteen, all, last, op, compare, store, run, long, tail) \
	PCALIGN      $32;            \
run:                             \
	NEXT_RUN(size);              \
	VMOVAPS      Y5, Y0;         \
	VMOVAPS      Y5, Y1;         \
	CMPQ         BX, $-16;       \
	JLT          long;           \
tail:                            \
	sixteen(last, op, compare);  \
	op           Y1, Y0, Y0;     \
	VEXTRACTF128 $1, Y0, X1;     \
	op           X1, X0, X0;     \
	VMOVHLPS     X0, X0, X1;     \
	op           X1, X0, X0;     \
	store(op);                   \
	INCQ         CX;             \
	JNZ          run;            \
	JMP          done;           \
long:                            \
	sixteen(all, op, compare);   \
	ADDQ         $(16*size), AX; \
	ADDQ         $16, BX;        \
	CMPQ         BX, $-16;       \
	JLT          long;           \
	JMP          tail

// func sumRunsOf(runs, entries unsafe.Pointer, bounds *int32, count, size int)
TEXT ·sumRunsOf(SB), NOSPLIT, $0-40
	VXORPS X5, X5, X5
	BEGIN
	JEQ    run4
	FOLD(8, DOUBLES, ADD_ALL, ADD_LAST, VADDPD, VCMPPD, STORE_DOUBLE, run8, long8, tail8)
	FOLD(4, SINGLES, ADD_ALL, ADD_LAST, VADDPS, VCMPPS, STORE_SINGLE, run4, long4, tail4)

done:
	VZEROUPPER
	RET

// func maxRunsOf(runs, entries unsafe.Pointer, bounds *int32, count, size int, start unsafe.Pointer) (nans int)
TEXT ·maxRunsOf(SB), NOSPLIT, $0-56
	VXORPS       X6, X6, X6
	VPCMPEQD     Y7, Y7, Y7
	MOVQ         start+40(FP), R9
	VBROADCASTSS (R9), Y5
	BEGIN
	JEQ          run4
	VBROADCASTSD (R9), Y5
	FOLD(8, DOUBLES, MAX_ALL, MAX_LAST, VMAXPD, VCMPPD, STORE_DOUBLE, run8, long8, tail8)
	FOLD(4, SINGLES, MAX_ALL, MAX_LAST, VMAXPS, VCMPPS, STORE_SINGLE, run4, long4, tail4)

done:
	VMOVMSKPS Y6, AX
	MOVQ      AX, nans+48(FP)
	VZEROUPPER
	RET

#define STORE_PAIR(at, size, mov, compare) mov Y0, (at)(AX); mov Y0, (at+32)(AX)

// REPEAT writes whole vectors for each run. The next run overwrites the excess.
#define REPEAT(size, sixteen, broadcast, run, more) \
	PCALIGN   $32;                         \
run:                                       \
	NEXT_RUN(size);                        \
	broadcast (DI)(CX*size), Y0;           \
more:                                      \
	sixteen(STORE_PAIR, VMOVUPS, VMOVUPS); \
	ADDQ      $(16*size), AX;              \
	ADDQ      $16, BX;                     \
	JLT       more;                        \
	INCQ      CX;                          \
	JNZ       run;                         \
	VZEROUPPER;                            \
	RET

// func repeatOver(runs, entries unsafe.Pointer, bounds *int32, count, size int)
TEXT ·repeatOver(SB), NOSPLIT, $0-40
	BEGIN
	JEQ run4
	REPEAT(8, DOUBLES, VBROADCASTSD, run8, more8)
	REPEAT(4, SINGLES, VBROADCASTSS, run4, more4)
