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
