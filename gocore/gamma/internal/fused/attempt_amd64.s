#include "go_asm.h"
#include "textflag.h"

// An iteration of the loop makes the words of 16 elements, at the byte offset CX, in Y0 to Y7. Between
// Threefry's rounds it takes the previous 16 elements, at DX, through the steps below, in Y9 to Y15.

// Threefry.

#define MIX(x, y, by) \
	VPADDD y, x, x; VPSLLD $(by), y, Y8; VPSRLD $(32-(by)), y, y; VPOR Y8, y, y; VPXOR x, y, y

#define A(round) ((const_rotationsA>>(5*round))&31)
#define B(round) ((const_rotationsB>>(5*round))&31)

#define ROUNDS(even, odd) \
	MIX(Y0, Y1, A(even)); MIX(Y2, Y3, B(even)); MIX(Y4, Y5, A(even)); MIX(Y6, Y7, B(even)); \
	MIX(Y0, Y3, A(odd)); MIX(Y2, Y1, B(odd)); MIX(Y4, Y7, A(odd)); MIX(Y6, Y5, B(odd))

#define ADD_KEY(at, x, y) VPBROADCASTD at(BX), Y8; VPADDD Y8, x, x; VPADDD Y8, y, y

#define INJECT(n) \
	ADD_KEY((16*n), Y0, Y4); ADD_KEY((16*n+4), Y1, Y5); ADD_KEY((16*n+8), Y2, Y6); ADD_KEY((16*n+12), Y3, Y7)

// The steps. Each works on the vector at the offset o, which is 0 or 32, and leaves its results
// in slots on the stack.

#define RANDOM(k, o) (k*const_columnBytes+o)(DI)(DX*1)
#define SHAPE(o) o(R8)(DX*1)
#define SLOT(n, o) (64*(n)+o)(R13)
#define HORNER(x, sum, series, k) VFMADD213PS (series+32*k)(AX), x, sum

// The slots of Box and Muller's radius and of the boost u^(1/a), three each, and those of z, d and t.
#define RADIUS 0
#define BOOST 3
#define Z 6
#define D 7
#define T 8

// centred32, into Y9.
#define CENTRED(k, o) \
	VMOVDQU RANDOM(k, o), Y9; VPOR constants_odd(AX), Y9, Y9; VCVTDQ2PS Y9, Y9; VMULPS constants_wordScale(AX), Y9, Y9

// The first half of logUniform32. With u = 2ᵏ (1 + f), three slots get f, k and f/(2 + f).
#define SPLIT(k, to, o) \
	CENTRED(k, o); \
	VCMPPS $1, Y15, Y9, Y10; VANDPS Y14, Y10, Y10; VADDPS Y9, Y10, Y10; \
	VPSUBD constants_sqrtHalf(AX), Y10, Y10; VPSRAD $23, Y10, Y11; \
	VPAND constants_mantissa(AX), Y10, Y10; VPADDD constants_sqrtHalf(AX), Y10, Y10; VSUBPS Y14, Y10, Y10; \
	VPCMPEQD Y15, Y11, Y12; VBLENDVPS Y12, Y9, Y10, Y10; VCVTDQ2PS Y11, Y11; \
	VADDPS constants_two(AX), Y10, Y12; VDIVPS Y12, Y10, Y12; \
	VMOVUPS Y10, SLOT(to, o); VMOVUPS Y11, SLOT(to+1, o); VMOVUPS Y12, SLOT(to+2, o)

// Its second half, into Y9.
#define LOG(from, o) \
	VMOVUPS SLOT(from, o), Y9; VMOVUPS SLOT(from+2, o), Y12; VMULPS Y12, Y12, Y10; \
	VMOVUPS (constants_atanh+96)(AX), Y11; \
	HORNER(Y10, Y11, constants_atanh, 2); HORNER(Y10, Y11, constants_atanh, 1); HORNER(Y10, Y11, constants_atanh, 0); \
	VFMADD213PS Y9, Y10, Y11; VMULPS Y12, Y11, Y11; VSUBPS Y11, Y9, Y9; \
	VMOVUPS SLOT(from+1, o), Y11; VFMADD231PS constants_ln2(AX), Y11, Y9

#define SPLIT_RADIUS(o) SPLIT(0, RADIUS, o)
#define SPLIT_BOOST(o) SPLIT(3, BOOST, o)

#define FIND_RADIUS(o) \
	LOG(RADIUS, o); VMULPS constants_minusTwo(AX), Y9, Y9; VSQRTPS Y9, Y9; VMOVUPS Y9, SLOT(RADIUS, o)

// ln(u)/a where a < 1, and else 0. Then the d of candidateTerms32.
#define LOG_BOOST(o) \
	LOG(BOOST, o); VMOVUPS SHAPE(o), Y10; VDIVPS Y10, Y9, Y9; \
	VCMPPS $1, Y14, Y10, Y11; VANDPS Y11, Y9, Y9; VMOVUPS Y9, SLOT(BOOST, o); \
	VMOVUPS constants_minusThird(AX), Y12; VBLENDVPS Y11, constants_twoThirds(AX), Y12, Y12; \
	VADDPS Y12, Y10, Y10; VMOVUPS Y10, SLOT(D, o)

#define NORMAL(o) \
	CENTRED(1, o); VMULPS constants_pi(AX), Y9, Y9; VMULPS Y9, Y9, Y10; \
	VMOVUPS (constants_sin+128)(AX), Y11; \
	HORNER(Y10, Y11, constants_sin, 3); HORNER(Y10, Y11, constants_sin, 2); \
	HORNER(Y10, Y11, constants_sin, 1); HORNER(Y10, Y11, constants_sin, 0); \
	VMULPS Y9, Y10, Y10; VFMADD213PS Y9, Y10, Y11; VMULPS SLOT(RADIUS, o), Y11, Y11; VMOVUPS Y11, SLOT(Z, o)

// The first half of Exp32: three slots get r and the two powers of 2.
#define REDUCE(o) \
	VMOVUPS SLOT(BOOST, o), Y9; VMAXPS constants_low(AX), Y9, Y9; VMOVUPS constants_shifter(AX), Y13; \
	VMOVUPS constants_log2(AX), Y10; VFMADD213PS Y13, Y9, Y10; \
	VMOVUPS constants_halfLog2(AX), Y11; VFMADD213PS Y13, Y9, Y11; \
	VSUBPS Y13, Y10, Y12; VFMADD231PS constants_minusHigh(AX), Y12, Y9; VFMADD231PS constants_minusRest(AX), Y12, Y9; \
	VSUBPS Y11, Y10, Y10; VADDPS Y13, Y10, Y10; VPSLLD $23, Y11, Y11; VPSLLD $23, Y10, Y10; \
	VMOVUPS Y9, SLOT(BOOST, o); VMOVUPS Y11, SLOT(BOOST+1, o); VMOVUPS Y10, SLOT(BOOST+2, o)

// The t of candidateTerms32.
#define STEP(o) \
	VSQRTPS SLOT(D, o), Y9; VMOVUPS SLOT(Z, o), Y10; VMULPS constants_third(AX), Y10, Y10; \
	VDIVPS Y9, Y10, Y10; VMOVUPS Y10, SLOT(T, o)

#define EXP(o) \
	VMOVUPS SLOT(BOOST, o), Y9; VMOVUPS (constants_exp+160)(AX), Y10; \
	HORNER(Y9, Y10, constants_exp, 4); HORNER(Y9, Y10, constants_exp, 3); HORNER(Y9, Y10, constants_exp, 2); \
	HORNER(Y9, Y10, constants_exp, 1); HORNER(Y9, Y10, constants_exp, 0); \
	VMULPS Y9, Y9, Y11; VFMADD213PS Y9, Y11, Y10; \
	VMOVUPS SLOT(BOOST+1, o), Y11; VFMADD213PS Y11, Y11, Y10; VMULPS SLOT(BOOST+2, o), Y10, Y10; VMOVUPS Y10, SLOT(BOOST, o)

// The squeeze of propose32. An element is undecided if it fails the squeeze, or its shape is not in [+0, ∞).
#define DOUBT(o) \
	CENTRED(2, o); VCMPPS $14, Y15, Y9, Y10; VANDPS Y14, Y10, Y10; VSUBPS Y9, Y10, Y10; VMULPS constants_twelve(AX), Y10, Y10; \
	VMOVUPS SLOT(T, o), Y9; VMULPS SLOT(Z, o), Y9, Y11; VMULPS Y11, Y11, Y11; \
	VMINPS Y15, Y9, Y9; VFMADD213PS Y10, Y10, Y9; VCMPPS $2, Y11, Y9, Y9; \
	VMOVUPS SHAPE(o), Y10; VPCMPGTD constants_largest(AX), Y10, Y11; VORPS Y10, Y9, Y9; VORPS Y11, Y9, Y9; \
	VMOVMSKPS Y9, R14; MOVB R14, (o/32)(R11)

// cube32, and its product with the boost.
#define CUBE(o) \
	VMOVUPS SLOT(T, o), Y9; VMOVUPS SLOT(D, o), Y10; \
	VADDPS Y14, Y9, Y11; VMULPS Y11, Y11, Y12; VMULPS Y11, Y12, Y12; VMULPS Y10, Y12, Y12; \
	VADDPS constants_three(AX), Y9, Y11; VFMADD213PS constants_three(AX), Y9, Y11; VMULPS Y9, Y11, Y11; VFMADD213PS Y10, Y10, Y11; \
	VCMPPS $1, constants_minusQuarter(AX), Y9, Y9; VBLENDVPS Y9, Y12, Y11, Y11; \
	VMOVUPS Y11, o(R9)(DX*1); VMULPS SLOT(BOOST, o), Y11, Y11; VMOVUPS Y11, o(R10)(DX*1)

#define BOTH(step) step(0); step(32)

// func attempt(c, schedule, index, shapes, words, candidates, values, undecided, n)
TEXT ·attempt(SB), 0, $640-72
	MOVQ c+0(FP), AX
	MOVQ schedule+8(FP), BX
	MOVQ index+16(FP), SI
	MOVQ shapes+24(FP), R8
	MOVQ words+32(FP), DI
	MOVQ candidates+40(FP), R9
	MOVQ values+48(FP), R10
	MOVQ n+64(FP), R12
	SHLQ $2, R12
	LEAQ 63(SP), R13
	ANDQ $~63, R13
	VMOVUPS constants_one(AX), Y14
	VPXOR Y15, Y15, Y15

	// The first iteration has no words yet. The second overwrites its meaningless results.
	XORQ CX, CX
	XORQ DX, DX

turn:
	MOVQ DX, R11
	SHRQ $5, R11
	ADDQ undecided+56(FP), R11
	VMOVDQU (SI)(CX*1), Y0
	VMOVDQU 32(SI)(CX*1), Y4
	VMOVDQU const_columnBytes(SI)(CX*1), Y1
	VMOVDQU (const_columnBytes+32)(SI)(CX*1), Y5
	ADD_KEY(0, Y0, Y4)
	ADD_KEY(4, Y1, Y5)
	VPBROADCASTD 8(BX), Y2
	VPBROADCASTD 12(BX), Y3
	VMOVDQA Y2, Y6
	VMOVDQA Y3, Y7

	BOTH(SPLIT_BOOST); ROUNDS(0, 1)
	BOTH(SPLIT_RADIUS); ROUNDS(2, 3); INJECT(1)
	BOTH(LOG_BOOST); ROUNDS(4, 5)
	BOTH(FIND_RADIUS); ROUNDS(6, 7); INJECT(2)
	BOTH(NORMAL); ROUNDS(0, 1)
	BOTH(REDUCE); ROUNDS(2, 3); INJECT(3)
	BOTH(STEP); ROUNDS(4, 5)
	BOTH(EXP); ROUNDS(6, 7); INJECT(4)
	BOTH(DOUBT); ROUNDS(0, 1)
	BOTH(CUBE); ROUNDS(2, 3); INJECT(5)

	MOVQ CX, DX
	ADDQ $64, CX
	VMOVDQU Y0, RANDOM(0, 0)
	VMOVDQU Y1, RANDOM(1, 0)
	VMOVDQU Y2, RANDOM(2, 0)
	VMOVDQU Y3, RANDOM(3, 0)
	VMOVDQU Y4, RANDOM(0, 32)
	VMOVDQU Y5, RANDOM(1, 32)
	VMOVDQU Y6, RANDOM(2, 32)
	VMOVDQU Y7, RANDOM(3, 32)
	CMPQ DX, R12
	JLT  turn
	VZEROUPPER
	RET
