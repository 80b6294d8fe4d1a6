#include "textflag.h"

// The registers: DI is at the top of some columns and AX goes down them, by R8. SI is at the top of
// the multipliers and BX goes down them, by R9. CX counts rows, from R10, and DX the columns that are
// left. Y0 to Y3 have the first row, and Y4 to Y7 the pivot's. Y8 counts rows in each lane, by the
// ones in Y9, to compare with the pivot's in Y10. Y11 is their mask, and Y12 a multiplier.

#define ONE(STEP, BLEND, FMA) STEP(BLEND, FMA, 0, Y0, Y4)
#define TWO(STEP, BLEND, FMA) ONE(STEP, BLEND, FMA); STEP(BLEND, FMA, 32, Y1, Y5)
#define FOUR(STEP, BLEND, FMA) TWO(STEP, BLEND, FMA); STEP(BLEND, FMA, 64, Y2, Y6); STEP(BLEND, FMA, 96, Y3, Y7)

#define TAKE(BLEND, FMA, at, top, u) VMOVUPS at(DI), top; VMOVUPS top, u
#define FIND(BLEND, FMA, at, top, u) BLEND Y11, at(AX), u, u
#define PUT(BLEND, FMA, at, top, u) VMOVUPS u, at(DI)
#define UPDATE(BLEND, FMA, at, top, u) BLEND Y11, at(AX), top, Y13; FMA u, Y12, Y13; VMOVUPS Y13, at(AX)

#define TOP MOVQ DI, AX; MOVQ SI, BX; MOVQ R10, CX; VMOVUPS Y9, Y8

// COLUMNS takes so many columns at a time, while there are as many.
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

// ELIMINATE wants the ones in Y9.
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
