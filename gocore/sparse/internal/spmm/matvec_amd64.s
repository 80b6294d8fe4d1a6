//go:build go1.27 && goexperiment.simd

#include "textflag.h"
#include "products_amd64.h"

// STEP adds Y5 to Y0, in the lanes of one of the masks of runShapes at R9.
#define STEP(mask) VPAND (32*mask)(R9), Y5, Y5; VADDPS Y5, Y0, Y0

// RUNS appends, for each run of equal places in Y1, the place and the sum of its values in Y0. It
// sums each half of the vector first, since a move across the halves takes eight times as long.
#define RUNS \
	VPERMD      Y1, Y10, Y3;      \
	VPCMPEQD    Y1, Y3, Y3;       \
	VMOVMSKPS   Y3, R8;           \
	ANDL        $0xfe, R8;        \
	MOVL        R8, R9;           \
	SHLL        $6, R9;           \
	ADDQ        R12, R9;          \
	VPSLLDQ     $4, Y0, Y5;       \
	STEP(0);                      \
	VPSLLDQ     $8, Y0, Y5;       \
	STEP(1);                      \
	VPSHUFD     $0xff, X0, X5;    \
	VINSERTF128 $1, X5, Y5, Y5;   \
	STEP(2);                      \
	VMOVDQU     96(R9), Y4;       \
	VPERMD      Y1, Y4, Y1;       \
	VPERMPS     Y0, Y4, Y0;       \
	VMOVDQU     Y1, (DI)(R13*4);  \
	VMOVUPS     Y0, (R10)(R13*4); \
	POPCNTL     R8, R8;           \
	SUBQ        R8, R13;          \
	ADDQ        $8, R13;          \
	ADDQ        $8, AX

#define BEGIN_RUNS \
	MOVQ      places+0(FP), DI;        \
	MOVQ      sums+8(FP), R10;         \
	MOVQ      values_base+16(FP), DX;  \
	MOVQ      values_len+24(FP), CX;   \
	MOVQ      indices+40(FP), R11;     \
	MOVQ      $0x0605040302010000, AX; \
	VMOVQ     AX, X10;                 \
	VPMOVZXBD X10, Y10;                \
	LEAQ      ·runShapes(SB), R12;     \
	XORL      AX, AX;                  \
	XORL      R13, R13

// BEGIN_ROWS sets each lane of Y2 to the last valid column, and clears R13, which counts the rows done.
#define BEGIN_ROWS \
	MOVQ         y+0(FP), DI;             \
	MOVQ         indptr_base+8(FP), R10;  \
	MOVQ         indptr_len+16(FP), R11;  \
	MOVQ         values+32(FP), DX;       \
	MOVQ         cols+40(FP), SI;         \
	MOVQ         x+48(FP), BX;            \
	MOVQ         size+56(FP), R8;         \
	DECQ         R8;                      \
	VMOVD        R8, X2;                  \
	VPBROADCASTD X2, Y2;                  \
	LEAQ         ·firstLanes+96(SB), R12; \
	XORL         R13, R13;                \
	DECQ         R11

#define END_ROWS \
	VZEROUPPER;            \
	MOVQ R13, rows+64(FP); \
	MOVQ AX, entry+72(FP); \
	RET

// NEXT_ROW sets AX to the next row's first entry, and CX to where its last eight entries begin.
#define NEXT_ROW \
	MOVL (R10)(R13*4), AX;  \
	CMPQ R13, R11;          \
	JGE  done;              \
	MOVL 4(R10)(R13*4), CX; \
	SUBQ $8, CX

// These leave the loop unless the next eight columns are valid. In CHECK_PAIRS they alternate with rows.
#define CHECK_COLUMNS VPMAXUD (SI)(AX*4), Y2, Y0; CHECK_MAXIMA
#define CHECK_PAIRS VMOVDQU (SI)(AX*8), Y0; VSHUFPS $0x88, 32(SI)(AX*8), Y0, Y0; VPMAXUD Y0, Y2, Y0; CHECK_MAXIMA
#define CHECK_MAXIMA VPXOR Y2, Y0, Y0; VPTEST Y0, Y0; JNZ done

// DOT_SINGLES is the loop for y = A x, with columns that are step bytes apart.
#define DOT_SINGLES(check, step) \
row:                                  \
	NEXT_ROW;                         \
	VXORPS       X3, X3, X3;          \
entries:                              \
	check;                            \
	PRODUCTS(0, step);                \
	MOVQ         AX, R8;              \
	SUBQ         CX, R8;              \
	JGE          last;                \
	VADDPS       Y0, Y3, Y3;          \
	ADDQ         $8, AX;              \
	JMP          entries;             \
last:                                 \
	VPAND        (R12)(R8*4), Y0, Y0; \
	VADDPS       Y0, Y3, Y3;          \
	VEXTRACTF128 $1, Y3, X0;          \
	VADDPS       X0, X3, X3;          \
	VMOVHLPS     X3, X3, X0;          \
	VADDPS       X0, X3, X3;          \
	VMOVSHDUP    X3, X0;              \
	VADDSS       X0, X3, X3;          \
	VMOVSS       X3, (DI)(R13*4);     \
	INCQ         R13;                 \
	JMP          row;                 \
done:                                 \
	END_ROWS

// func dotRowsAVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)
TEXT ·dotRowsAVX2(SB), NOSPLIT, $0-80
	BEGIN_ROWS
	DOT_SINGLES(CHECK_COLUMNS, 4)

// func dotPairsAVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)
TEXT ·dotPairsAVX2(SB), NOSPLIT, $0-80
	BEGIN_ROWS
	DOT_SINGLES(CHECK_PAIRS, 8)

// ADD_LANE adds the lowest lane of a vector to x. ADD_PAIR adds the two lowest, at a register's two columns.
#define ADD_LANE(at, lanes) VADDSS (BX)(at*4), lanes, X5; VMOVSS X5, (BX)(at*4)
#define ADD_PAIR(pair, lanes) \
	MOVL      pair, R8;  \
	SHRQ      $32, pair; \
	VMOVSHDUP lanes, X6; \
	ADD_LANE(R8, lanes); \
	ADD_LANE(pair, X6)

// func spreadRowsAVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)
TEXT ·spreadRowsAVX2(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	NEXT_ROW
	VBROADCASTSS (DI)(R13*4), Y3

entries:
	CHECK_COLUMNS
	VMULPS     (DX)(AX*4), Y3, Y0
	PREFETCHT0 2048(DX)(AX*4)
	PREFETCHT0 2048(SI)(AX*4)
	MOVQ       AX, R8
	SUBQ       CX, R8
	JLE        add
	VPAND      (R12)(R8*4), Y0, Y0 // the entries of later rows add 0

add:
	VEXTRACTF128 $1, Y0, X1
	MOVQ         (SI)(AX*4), R9
	MOVQ         8(SI)(AX*4), R14
	ADD_PAIR(R9, X0)
	MOVQ         16(SI)(AX*4), R9
	VMOVHLPS     X0, X0, X0
	ADD_PAIR(R14, X0)
	MOVQ         24(SI)(AX*4), R14
	ADD_PAIR(R9, X1)
	VMOVHLPS     X1, X1, X1
	ADD_PAIR(R14, X1)
	CMPQ         AX, CX
	LEAQ         8(AX), AX
	JLT          entries
	INCQ         R13
	JMP          row

done:
	END_ROWS

// FOUR_DOUBLES is PRODUCTS for the four float64 values from entry AX+first on. X and Y name one register.
#define FOUR_DOUBLES(first, step, X, Y) \
	MOVL        ((first+0)*step)(SI)(AX*step), R8; \
	MOVL        ((first+1)*step)(SI)(AX*step), R9; \
	VMOVSD      (BX)(R8*8), X;                     \
	VMOVHPD     (BX)(R9*8), X, X;                  \
	MOVL        ((first+2)*step)(SI)(AX*step), R8; \
	MOVL        ((first+3)*step)(SI)(AX*step), R9; \
	VMOVSD      (BX)(R8*8), X1;                    \
	VMOVHPD     (BX)(R9*8), X1, X1;                \
	VINSERTF128 $1, X1, Y, Y;                      \
	VMULPD      (8*first)(DX)(AX*8), Y, Y

// KEEP_DOUBLES clears those lanes of Y0 and Y4 that are zero in the eight 32-bit masks at (R12)(R8*4).
#define KEEP_DOUBLES \
	VPMOVSXDQ (R12)(R8*4), Y5;   \
	VPMOVSXDQ 16(R12)(R8*4), Y6; \
	VPAND     Y5, Y0, Y0;        \
	VPAND     Y6, Y4, Y4

// DOT_DOUBLES is DOT_SINGLES for float64.
#define DOT_DOUBLES(check, step) \
row:                                           \
	NEXT_ROW;                                  \
	VXORPD       X3, X3, X3;                   \
entries:                                       \
	check;                                     \
	FOUR_DOUBLES(0, step, X0, Y0);             \
	FOUR_DOUBLES(4, step, X4, Y4);             \
	PREFETCHT0   4096(DX)(AX*8);               \
	PREFETCHT0   (128*step*step)(SI)(AX*step); \
	MOVQ         AX, R8;                       \
	SUBQ         CX, R8;                       \
	JGE          last;                         \
	VADDPD       Y4, Y0, Y0;                   \
	VADDPD       Y0, Y3, Y3;                   \
	ADDQ         $8, AX;                       \
	JMP          entries;                      \
last:                                          \
	KEEP_DOUBLES;                              \
	VADDPD       Y4, Y0, Y0;                   \
	VADDPD       Y0, Y3, Y3;                   \
	VEXTRACTF128 $1, Y3, X0;                   \
	VADDPD       X0, X3, X3;                   \
	VMOVHLPS     X3, X3, X0;                   \
	VADDSD       X0, X3, X3;                   \
	VMOVSD       X3, (DI)(R13*8);              \
	INCQ         R13;                          \
	JMP          row;                          \
done:                                          \
	END_ROWS

// func dotRows64AVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)
TEXT ·dotRows64AVX2(SB), NOSPLIT, $0-80
	BEGIN_ROWS
	DOT_DOUBLES(CHECK_COLUMNS, 4)

// func dotPairs64AVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)
TEXT ·dotPairs64AVX2(SB), NOSPLIT, $0-80
	BEGIN_ROWS
	DOT_DOUBLES(CHECK_PAIRS, 8)

// ADD_DOUBLES adds the four lanes of a register to x, at the columns from entry AX+first on.
#define ADD_DOUBLE(entry, lanes) MOVL (4*(entry))(SI)(AX*4), R8; VADDSD (BX)(R8*8), lanes, X5; VMOVSD X5, (BX)(R8*8)
#define ADD_DOUBLES(first, X, Y) \
	VEXTRACTF128 $1, Y, X1;  \
	ADD_DOUBLE(first, X);    \
	VMOVHLPS     X, X, X;    \
	ADD_DOUBLE(first+1, X);  \
	ADD_DOUBLE(first+2, X1); \
	VMOVHLPS     X1, X1, X1; \
	ADD_DOUBLE(first+3, X1)

// func spreadRows64AVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)
TEXT ·spreadRows64AVX2(SB), NOSPLIT, $0-80
	BEGIN_ROWS

row:
	NEXT_ROW
	VBROADCASTSD (DI)(R13*8), Y3

entries:
	CHECK_COLUMNS
	VMULPD     (DX)(AX*8), Y3, Y0
	VMULPD     32(DX)(AX*8), Y3, Y4
	PREFETCHT0 4096(DX)(AX*8)
	PREFETCHT0 2048(SI)(AX*4)
	MOVQ       AX, R8
	SUBQ       CX, R8
	JLE        add
	KEEP_DOUBLES

add:
	ADD_DOUBLES(0, X0, Y0)
	ADD_DOUBLES(4, X4, Y4)
	CMPQ AX, CX
	LEAQ 8(AX), AX
	JLT  entries
	INCQ R13
	JMP  row

done:
	END_ROWS

// func sumRunsAVX2(places *int32, sums *float32, values []float32, indices *int32) int
TEXT ·sumRunsAVX2(SB), NOSPLIT, $0-56
	BEGIN_RUNS

entries:
	VMOVUPS    (DX)(AX*4), Y0
	VMOVDQU    (R11)(AX*4), Y1
	PREFETCHT0 2048(DX)(AX*4)
	PREFETCHT0 2048(R11)(AX*4)
	RUNS
	CMPQ       AX, CX
	JLT        entries
	VZEROUPPER
	MOVQ       R13, ret+48(FP)
	RET

// func dotShortRunsAVX2(places *int32, sums *float32, values []float32, indices *int32, x []float32, axis int) int
TEXT ·dotShortRunsAVX2(SB), NOSPLIT, $0-88
	BEGIN_RUNS
	MOVQ         x_base+48(FP), BX
	MOVQ         axis+72(FP), R9
	LEAQ         4(R11), SI
	SHLQ         $2, R9
	SUBQ         R9, SI             // the places in x
	SHLQ         $3, R9
	VMOVQ        R9, X6             // the shift that moves a pair's place in y to its low half
	MOVQ         x_len+56(FP), R8
	SHLQ         $32, R8
	DECQ         R8
	TESTQ        R9, R9
	JZ           2(PC)
	ROLQ         $32, R8
	VMOVQ        R8, X2
	VPBROADCASTQ X2, Y2             // limits for a pair: len(x)-1 for the place in x, and none for that in y

entries:
	VMOVDQU (R11)(AX*8), Y7
	VMOVDQU 32(R11)(AX*8), Y8
	VPMAXUD Y7, Y8, Y0
	VPMAXUD Y2, Y0, Y0
	VPXOR   Y2, Y0, Y0
	VPTEST  Y0, Y0
	JNZ     refuse
	PRODUCTS(0, 8)
	VPSRLQ  X6, Y7, Y7
	VPSRLQ  X6, Y8, Y8
	VSHUFPS $0x88, Y8, Y7, Y1
	VPERMQ  $0xd8, Y1, Y1
	RUNS
	CMPQ    AX, CX
	JLT     entries
	VZEROUPPER
	MOVQ    R13, ret+80(FP)
	RET

refuse:
	VZEROUPPER
	MOVQ $-1, ret+80(FP)
	RET
