#include "textflag.h"

//	DI, AX  the top of the current columns, and a row of them    R8   aDown    CX  rows left
//	SI, BX  the top of the multipliers, and a row of them        R9   lDown    DX  columns left
//	Y0-Y3   the first row    Y8   the index of the current row   R10  m − 1    Y9  ones
//	Y4-Y7   the pivot row    Y10  the index of the pivot row     Y11  a mask
//	Y12     a multiplier     Y14  its imaginary part             Y13  a sum
//
// The two parts of a complex entry count as two columns, and SIZE is the number of bytes in a vector.

#define ONE(STEP) STEP(0, Y0, Y4)
#define TWO(STEP) ONE(STEP); STEP(SIZE, Y1, Y5)
#define FOUR(STEP) TWO(STEP); STEP((2*SIZE), Y2, Y6); STEP((3*SIZE), Y3, Y7)

#define TAKE(at, top, u) VMOVUPS at(DI), top; VMOVUPS top, u
#define FIND(at, top, u) BLEND(at(AX), u, u)
#define PUT(at, top, u) VMOVUPS u, at(DI)
#define UPDATE(at, top, u) BLEND(at(AX), top, Y13); FMA u, Y12, Y13; VMOVUPS Y13, at(AX)
#define REAL1 ONE(UPDATE)
#define REAL2 TWO(UPDATE)
#define REAL4 FOUR(UPDATE)

// PART updates one part of a complex entry. The pivot row has u in that part, and v in the other.
#define PART(at, top, u, v, CROSS) BLEND(at(AX), top, Y13); CROSS v, Y14, Y13; FMA u, Y12, Y13; VMOVUPS Y13, at(AX)
#define COMPLEX2 VMOVUPS SIZE(BX), Y14; PART(0, Y0, Y4, Y5, FNMA); PART(SIZE, Y1, Y5, Y4, FMA)
#define COMPLEX4 COMPLEX2; PART((2*SIZE), Y2, Y6, Y7, FNMA); PART((3*SIZE), Y3, Y7, Y6, FMA)

#define TOP MOVQ DI, AX; MOVQ SI, BX; MOVQ R10, CX; VMOVUPS Y9, Y8

// COLUMNS eliminates in count columns at a time, until fewer than count are left.
#define COLUMNS(count, EACH, ROW, start, find, update, end) \
start:                       \
	CMPQ DX, $count;         \
	JLT  end;                \
	EACH(TAKE);              \
	TOP;                     \
find:                        \
	ADDQ R8, AX;             \
	CMP  $0, Y10, Y8, MASK;  \
	ADD  Y9, Y8, Y8;         \
	EACH(FIND);              \
	DECQ CX;                 \
	JNZ  find;               \
	EACH(PUT);               \
	TOP;                     \
update:                      \
	ADDQ R8, AX;             \
	ADDQ R9, BX;             \
	CMP  $4, Y10, Y8, MASK;  \
	ADD  Y9, Y8, Y8;         \
	VMOVUPS (BX), Y12;       \
	ROW;                     \
	DECQ CX;                 \
	JNZ  update;             \
	ADDQ $(SIZE*count), DI;  \
	SUBQ $count, DX;         \
	JMP  start;              \
end:

// ELIMINATE expects 1.0 in every lane of Y9. The loops for complex entries leave no columns, so they fall
// through those for real ones. SIZE, MASK, BLEND, CMP, ADD, FMA and FNMA are defined before each kernel.
#define ELIMINATE \
	MOVQ    a+0(FP), DI;      \
	MOVQ    l+8(FP), SI;      \
	MOVQ    row+16(FP), AX;   \
	MOVQ    aDown+24(FP), R8; \
	MOVQ    lDown+32(FP), R9; \
	MOVQ    m+40(FP), R10;    \
	MOVQ    n+48(FP), DX;     \
	DECQ    R10;              \
	VMOVUPS (AX), Y10;        \
	CMPQ    parts+56(FP), $2; \
	JNE     start4;           \
	ADDQ    DX, DX;           \
	COLUMNS(4, FOUR, COMPLEX4, startC4, findC4, updateC4, endC4); \
	COLUMNS(2, TWO, COMPLEX2, startC2, findC2, updateC2, endC2);  \
	COLUMNS(4, FOUR, REAL4, start4, find4, update4, end4);        \
	COLUMNS(2, TWO, REAL2, start2, find2, update2, end2);         \
	COLUMNS(1, ONE, REAL1, start1, find1, update1, end1);         \
	VZEROUPPER;               \
	RET

DATA  one32<>(SB)/4, $1.0
GLOBL one32<>(SB), RODATA, $4
DATA  one64<>(SB)/8, $1.0
GLOBL one64<>(SB), RODATA, $8

#define SIZE 32
#define MASK Y11
#define BLEND(chosen, other, to) VBLENDVPS MASK, chosen, other, to
#define CMP VCMPPS
#define ADD VADDPS
#define FMA VFMADD231PS
#define FNMA VFNMADD231PS

TEXT ·Eliminate32(SB), NOSPLIT, $0-64
	VBROADCASTSS one32<>(SB), Y9
	ELIMINATE

#undef CMP
#undef ADD
#undef FMA
#undef FNMA
#define CMP VCMPPD
#define ADD VADDPD
#define FMA VFMADD231PD
#define FNMA VFNMADD231PD

TEXT ·Eliminate64(SB), NOSPLIT, $0-64
	VBROADCASTSD one64<>(SB), Y9
	ELIMINATE

// The same kernels on vectors of 512 bits.
#include "registers512_amd64.h"
#undef SIZE
#undef MASK
#undef BLEND
#define SIZE 64
#define MASK K1
#define BLEND(chosen, other, to) VBLENDMPD chosen, other, MASK, to

TEXT ·Eliminate64AVX512(SB), NOSPLIT, $0-64
	VBROADCASTSD one64<>(SB), Y9
	ELIMINATE

#undef CMP
#undef ADD
#undef FMA
#undef FNMA
#undef BLEND
#define BLEND(chosen, other, to) VBLENDMPS chosen, other, MASK, to
#define CMP VCMPPS
#define ADD VADDPS
#define FMA VFMADD231PS
#define FNMA VFNMADD231PS

TEXT ·Eliminate32AVX512(SB), NOSPLIT, $0-64
	VBROADCASTSS one32<>(SB), Y9
	ELIMINATE
