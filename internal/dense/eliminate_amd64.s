#include "textflag.h"

//	DI, AX  the top of the current columns, and a row of them    R8   aDown    CX  rows left
//	SI, BX  the top of the multipliers, and a row of them        R9   lDown    DX  columns left
//	Y0-Y3   the first row    Y8   the index of the current row   R10  m − 1    Y9  ones
//	Y4-Y7   the pivot row    Y10  the index of the pivot row     Y11  a mask   Y12 a multiplier

#define ONE(STEP, BLEND, FMA) STEP(BLEND, FMA, 0, Y0, Y4)
#define TWO(STEP, BLEND, FMA) ONE(STEP, BLEND, FMA); STEP(BLEND, FMA, 32, Y1, Y5)
#define FOUR(STEP, BLEND, FMA) TWO(STEP, BLEND, FMA); STEP(BLEND, FMA, 64, Y2, Y6); STEP(BLEND, FMA, 96, Y3, Y7)

#define TAKE(BLEND, FMA, at, top, u) VMOVUPS at(DI), top; VMOVUPS top, u
#define FIND(BLEND, FMA, at, top, u) BLEND Y11, at(AX), u, u
#define PUT(BLEND, FMA, at, top, u) VMOVUPS u, at(DI)
#define UPDATE(BLEND, FMA, at, top, u) BLEND Y11, at(AX), top, Y13; FMA u, Y12, Y13; VMOVUPS Y13, at(AX)

#define TOP MOVQ DI, AX; MOVQ SI, BX; MOVQ R10, CX; VMOVUPS Y9, Y8

// COLUMNS eliminates in count columns at a time, until fewer than count are left.
#define COLUMNS(count, EACH, CMP, ADD, BLEND, FMA, start, find, update, end) \
start:                        \
	CMPQ DX, $count;          \
	JLT  end;                 \
	EACH(TAKE, BLEND, FMA);   \
	TOP;                      \
find:                         \
	ADDQ R8, AX;              \
	CMP  $0, Y10, Y8, Y11;    \
	ADD  Y9, Y8, Y8;          \
	EACH(FIND, BLEND, FMA);   \
	DECQ CX;                  \
	JNZ  find;                \
	EACH(PUT, BLEND, FMA);    \
	TOP;                      \
update:                       \
	ADDQ R8, AX;              \
	ADDQ R9, BX;              \
	CMP  $4, Y10, Y8, Y11;    \
	ADD  Y9, Y8, Y8;          \
	VMOVUPS (BX), Y12;        \
	EACH(UPDATE, BLEND, FMA); \
	DECQ CX;                  \
	JNZ  update;              \
	ADDQ $(32*count), DI;     \
	SUBQ $count, DX;          \
	JMP  start;               \
end:

// ELIMINATE expects 1.0 in every lane of Y9.
#define ELIMINATE(CMP, ADD, BLEND, FMA) \
	MOVQ    a+0(FP), DI;      \
	MOVQ    l+8(FP), SI;      \
	MOVQ    row+16(FP), AX;   \
	MOVQ    aDown+24(FP), R8; \
	MOVQ    lDown+32(FP), R9; \
	MOVQ    m+40(FP), R10;    \
	MOVQ    n+48(FP), DX;     \
	DECQ    R10;              \
	VMOVUPS (AX), Y10;        \
	COLUMNS(4, FOUR, CMP, ADD, BLEND, FMA, start4, find4, update4, end4); \
	COLUMNS(2, TWO, CMP, ADD, BLEND, FMA, start2, find2, update2, end2);  \
	COLUMNS(1, ONE, CMP, ADD, BLEND, FMA, start1, find1, update1, end1);  \
	VZEROUPPER;               \
	RET

TEXT ·Eliminate32(SB), NOSPLIT, $0-56
	VBROADCASTSS one32<>(SB), Y9
	ELIMINATE(VCMPPS, VADDPS, VBLENDVPS, VFMADD231PS)

TEXT ·Eliminate64(SB), NOSPLIT, $0-56
	VBROADCASTSD one64<>(SB), Y9
	ELIMINATE(VCMPPD, VADDPD, VBLENDVPD, VFMADD231PD)

DATA  one32<>(SB)/4, $1.0
GLOBL one32<>(SB), RODATA, $4
DATA  one64<>(SB)/8, $1.0
GLOBL one64<>(SB), RODATA, $8
