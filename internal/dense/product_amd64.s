#include "textflag.h"

// A tile is up to six rows of a strip of C. Its sums stay in Y0 to Y11 while their k terms are added.
//
//	SI  the tile's first row of A       R10, R11  a.Down, a.Across    CX  terms left
//	R8  A's entry in the first row      R13       b.Down              DX  rows left
//	R9  A's entry in the fourth row     R15       c.Down              AX  a row of C
//	BX  the strip of B                  R14       c.Across            DI  the tile of C
//	R12 the term's row of B

#define ROWS1(DO) DO((R8), Y0, Y1)
#define ROWS2(DO) ROWS1(DO); DO((R8)(R10*1), Y2, Y3)
#define ROWS3(DO) ROWS2(DO); DO((R8)(R10*2), Y4, Y5)
#define ROWS4(DO) ROWS3(DO); DO((R9), Y6, Y7)
#define ROWS5(DO) ROWS4(DO); DO((R9)(R10*1), Y8, Y9)
#define ROWS6(DO) ROWS5(DO); DO((R9)(R10*2), Y10, Y11)

// The steps for one row, in a strip of one vector and in a strip of two.
#define CLEAR1(term, s, t) VXORPS s, s, s
#define CLEAR2(term, s, t) VXORPS s, s, s; VXORPS t, t, t
#define PREFETCH2(term, s, t) CLEAR2(term, s, t); PREFETCHT0 63(AX); ADDQ R15, AX
#define LOAD1(term, s, t) VMOVUPS (AX), s; ADDQ R15, AX
#define LOAD2(term, s, t) VMOVUPS (AX)(R14*1), t; LOAD1(term, s, t)
#define READ1 VMOVUPS (R12), Y12
#define READ2 READ1; VMOVUPS (R12)(R14*1), Y13
#define ADD1(term, s, t) SPLAT term, Y14; FMA Y12, Y14, s
#define ADD2(term, s, t) ADD1(term, s, t); FMA Y13, Y14, t
#define STORE1(term, s, t) VMOVUPS s, (DI); ADDQ R15, DI
#define STORE2(term, s, t) VMOVUPS t, (DI)(R14*1); STORE1(term, s, t)
#define SUBTRACT1(term, s, t) VMOVUPD (DI), Y12; VSUBPD s, Y12, s; STORE1(term, s, t)
#define SUBTRACT2(term, s, t) VMOVUPD (DI)(R14*1), Y13; VSUBPD t, Y13, t; VMOVUPD t, (DI)(R14*1); SUBTRACT1(term, s, t)

#define TILE(ROWS, BEGIN, READ, ADD, END, term) \
	ROWS(BEGIN) \
term: \
	READ \
	ROWS(ADD) \
	ADDQ R11, R8 \
	ADDQ R11, R9 \
	ADDQ R13, R12 \
	DECQ CX \
	JNZ  term \
	ROWS(END)

// STRIPS does as many strips as count says. It advances the operands in their place on the stack.
#define STRIPS(count, BEGIN, READ, ADD, END, strip, tile, next, done, is1, is2, is3, is4, is5, t1, t2, t3, t4, t5, t6) \
	CMPQ count, $0 \
	JLE  done \
strip: \
	MOVQ m+96(FP), DX \
	MOVQ c_First+0(FP), DI \
	MOVQ a_First+32(FP), SI \
tile: \
	MOVQ DI, AX \
	MOVQ SI, R8 \
	LEAQ (SI)(R10*2), R9 \
	ADDQ R10, R9 \
	MOVQ BX, R12 \
	MOVQ k+104(FP), CX \
	CMPQ DX, $5 \
	JLE  is5 \
	LEAQ (R9)(R10*2), SI \
	ADDQ R10, SI \
	TILE(ROWS6, BEGIN, READ, ADD, END, t6) \
	SUBQ $6, DX \
	JNZ  tile \
	JMP  next \
is5: \
	JNE  is4 \
	TILE(ROWS5, BEGIN, READ, ADD, END, t5) \
	JMP  next \
is4: \
	CMPQ DX, $3 \
	JLE  is3 \
	TILE(ROWS4, BEGIN, READ, ADD, END, t4) \
	JMP  next \
is3: \
	JNE  is2 \
	TILE(ROWS3, BEGIN, READ, ADD, END, t3) \
	JMP  next \
is2: \
	CMPQ DX, $1 \
	JEQ  is1 \
	TILE(ROWS2, BEGIN, READ, ADD, END, t2) \
	JMP  next \
is1: \
	TILE(ROWS1, BEGIN, READ, ADD, END, t1) \
next: \
	MOVQ c_Next+24(FP), AX \
	MOVQ a_Next+56(FP), CX \
	ADDQ AX, c_First+0(FP) \
	ADDQ CX, a_First+32(FP) \
	ADDQ b_Next+88(FP), BX \
	DECQ count \
	JNZ  strip \
done:

#define PRODUCT(BEGIN1, BEGIN2, END1, END2) \
	MOVQ c_Down+8(FP), R15 \
	MOVQ c_Across+16(FP), R14 \
	MOVQ a_Down+40(FP), R10 \
	MOVQ a_Across+48(FP), R11 \
	MOVQ b_First+64(FP), BX \
	MOVQ b_Down+72(FP), R13 \
	STRIPS(wide+112(FP), BEGIN2, READ2, ADD2, END2, wStrip, wTile, wNext, wDone, w1, w2, w3, w4, w5, wt1, wt2, wt3, wt4, wt5, wt6) \
	STRIPS(narrow+120(FP), BEGIN1, READ1, ADD1, END1, nStrip, nTile, nNext, nDone, n1, n2, n3, n4, n5, nt1, nt2, nt3, nt4, nt5, nt6) \
	VZEROUPPER \
	RET

#define SPLAT VBROADCASTSS
#define FMA VFMADD231PS

TEXT ·SetStrips32(SB), NOSPLIT, $0-128
	PRODUCT(CLEAR1, CLEAR2, STORE1, STORE2)

TEXT ·addStrips32(SB), NOSPLIT, $0-128
	PRODUCT(LOAD1, LOAD2, STORE1, STORE2)

#undef SPLAT
#undef FMA
#define SPLAT VBROADCASTSD
#define FMA VFMADD231PD

TEXT ·SetStrips64(SB), NOSPLIT, $0-128
	PRODUCT(CLEAR1, CLEAR2, STORE1, STORE2)

TEXT ·addStrips64(SB), NOSPLIT, $0-128
	PRODUCT(LOAD1, LOAD2, STORE1, STORE2)

TEXT ·subtractStrips64(SB), NOSPLIT, $0-128
	PRODUCT(CLEAR1, PREFETCH2, SUBTRACT1, SUBTRACT2)

// The same kernels on vectors of 512 bits.
#include "registers512_amd64.h"

TEXT ·SetStrips64AVX512(SB), NOSPLIT, $0-128
	PRODUCT(CLEAR1, CLEAR2, STORE1, STORE2)

TEXT ·addStrips64AVX512(SB), NOSPLIT, $0-128
	PRODUCT(LOAD1, LOAD2, STORE1, STORE2)

#undef SPLAT
#undef FMA
#define SPLAT VBROADCASTSS
#define FMA VFMADD231PS

TEXT ·SetStrips32AVX512(SB), NOSPLIT, $0-128
	PRODUCT(CLEAR1, CLEAR2, STORE1, STORE2)

TEXT ·addStrips32AVX512(SB), NOSPLIT, $0-128
	PRODUCT(LOAD1, LOAD2, STORE1, STORE2)
