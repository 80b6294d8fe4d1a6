#include "textflag.h"

// func lines(p unsafe.Pointer, n int)
TEXT ·lines(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ n+8(FP), CX

loop:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	SUBQ       $64, CX
	JG         loop

	// The caller goes on with an SSE instruction, which stalls while AVX state is in use.
	CMPB ·hasAVX(SB), $0
	JEQ  done
	VZEROUPPER

done:
	RET

// func groups(which []int32, first *int32, s unsafe.Pointer, size int)
TEXT ·groups(SB), NOSPLIT, $0-48
	MOVQ  which_base+0(FP), SI
	MOVQ  which_len+8(FP), CX
	MOVQ  first+24(FP), BX
	MOVQ  s+32(FP), DI
	MOVQ  size+40(FP), DX    // the bytes in one element
	LEAQ  -1(DI)(DX*4), R8   // the last byte of four elements
	TESTQ CX, CX
	JZ    done

next:
	MOVL       (SI), AX
	MOVL       (BX)(AX*4), AX
	IMULQ      DX, AX
	PREFETCHT1 (DI)(AX*1)
	PREFETCHT1 (R8)(AX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        next

done:
	RET
