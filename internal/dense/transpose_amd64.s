#include "go_asm.h"
#include "textflag.h"

// A transposition takes a vector's worth of rows, and half as many columns, at a time. Each
// vector is loaded as two halves, from the rows at R8 and at R9. R10 is the length of a row of b, in bytes.

// func Transpose32(panel, b unsafe.Pointer, rows, k int)
TEXT ·Transpose32(SB), NOSPLIT, $0-32
	MOVQ panel+0(FP), DI
	MOVQ b+8(FP), SI
	MOVQ rows+16(FP), DX
	MOVQ k+24(FP), R10
	SHLQ $2, R10
	LEAQ (R10)(R10*2), R11

rows:
	MOVQ SI, R8
	LEAQ (SI)(R10*4), R9
	MOVQ DI, R12
	MOVQ k+24(FP), CX

columns:
	VMOVUPS     (R8), X0
	VMOVUPS     (R8)(R10*1), X1
	VMOVUPS     (R8)(R10*2), X2
	VMOVUPS     (R8)(R11*1), X3
	VINSERTF128 $1, (R9), Y0, Y0
	VINSERTF128 $1, (R9)(R10*1), Y1, Y1
	VINSERTF128 $1, (R9)(R10*2), Y2, Y2
	VINSERTF128 $1, (R9)(R11*1), Y3, Y3
	VUNPCKLPS   Y1, Y0, Y4
	VUNPCKHPS   Y1, Y0, Y5
	VUNPCKLPS   Y3, Y2, Y6
	VUNPCKHPS   Y3, Y2, Y7
	VUNPCKLPD   Y6, Y4, Y0
	VUNPCKHPD   Y6, Y4, Y1
	VUNPCKLPD   Y7, Y5, Y2
	VUNPCKHPD   Y7, Y5, Y3
	VMOVUPS     Y0, (R12)
	VMOVUPS     Y1, (4*const_PanelPitch)(R12)
	VMOVUPS     Y2, (8*const_PanelPitch)(R12)
	VMOVUPS     Y3, (12*const_PanelPitch)(R12)
	ADDQ        $16, R8
	ADDQ        $16, R9
	ADDQ        $(16*const_PanelPitch), R12
	SUBQ        $4, CX
	JG          columns

	LEAQ (SI)(R10*8), SI
	ADDQ $32, DI
	SUBQ $8, DX
	JG   rows
	VZEROUPPER
	RET

// func Transpose64(panel, b unsafe.Pointer, rows, k int)
TEXT ·Transpose64(SB), NOSPLIT, $0-32
	MOVQ panel+0(FP), DI
	MOVQ b+8(FP), SI
	MOVQ rows+16(FP), DX
	MOVQ k+24(FP), R10
	SHLQ $3, R10

rows:
	MOVQ SI, R8
	LEAQ (SI)(R10*2), R9
	MOVQ DI, R12
	MOVQ k+24(FP), CX

columns:
	VMOVUPD     (R8), X0
	VMOVUPD     (R8)(R10*1), X1
	VINSERTF128 $1, (R9), Y0, Y0
	VINSERTF128 $1, (R9)(R10*1), Y1, Y1
	VUNPCKLPD   Y1, Y0, Y2
	VUNPCKHPD   Y1, Y0, Y3
	VMOVUPD     Y2, (R12)
	VMOVUPD     Y3, (8*const_PanelPitch)(R12)
	ADDQ        $16, R8
	ADDQ        $16, R9
	ADDQ        $(16*const_PanelPitch), R12
	SUBQ        $2, CX
	JG          columns

	LEAQ (SI)(R10*4), SI
	ADDQ $32, DI
	SUBQ $4, DX
	JG   rows
	VZEROUPPER
	RET
