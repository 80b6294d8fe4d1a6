#include "textflag.h"

// func prefetchArcs(nodes []int32, first *int32, arcs unsafe.Pointer, size int)
TEXT ·prefetchArcs(SB), NOSPLIT, $0-48
	MOVQ  nodes_base+0(FP), SI
	MOVQ  nodes_len+8(FP), CX
	MOVQ  first+24(FP), BX
	MOVQ  arcs+32(FP), DI
	MOVQ  size+40(FP), DX
	LEAQ  -1(DI)(DX*4), R8   // the last byte of four arcs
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
