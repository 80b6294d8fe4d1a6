#include "textflag.h"

// A label is four vectors. Some additions are fused multiply-adds by 1, which is in Z31, because on some CPUs
// the adders also take the minima and the comparisons.
//
//	AX  the labels    SI  the tails    CX  their number    DX  the current tail's index    BX  the offset of its label

#define TAIL MOVLQSX (SI)(DX*4), BX; SHLQ $8, BX
#define LOAD(from, a, b, c, d) VMOVUPD (from), a; VMOVUPD 64(from), b; VMOVUPD 128(from), c; VMOVUPD 192(from), d
#define STORE(a, b, c, d, to) VMOVUPD a, (to); VMOVUPD b, 64(to); VMOVUPD c, 128(to); VMOVUPD d, 192(to)

#define RELAX(offset, first, second) \
	VMOVUPD     offset(AX)(BX*1), Z10 \
	VADDPD      Z10, Z8, Z11 \
	VFMADD213PD Z9, Z31, Z10 \
	VMINPD      Z11, first, first \
	VMINPD      Z10, second, second

#define LINK(first, second) VADDPD first, Z8, Z10; VMINPD Z10, second, second

// func relaxTwo512(labels *Label, first, second int32, tails []int32, toFirst, toSecond, link *float64)
TEXT ·relaxTwo512(SB), NOSPLIT, $0-64
	MOVQ         labels+0(FP), AX
	MOVLQSX      first+8(FP), R10
	MOVLQSX      second+12(FP), R11
	MOVQ         tails_base+16(FP), SI
	MOVQ         tails_len+24(FP), CX
	MOVQ         toFirst+40(FP), R8
	MOVQ         toSecond+48(FP), R9
	MOVQ         link+56(FP), DI
	VBROADCASTSD ·laneNumbers+8(SB), Z31
	SHLQ         $8, R10
	SHLQ         $8, R11
	ADDQ         AX, R10
	ADDQ         AX, R11
	LOAD(R10, Z0, Z1, Z2, Z3)
	LOAD(R11, Z4, Z5, Z6, Z7)
	XORL         DX, DX
	JMP          check

tail:
	TAIL
	VBROADCASTSD (R8)(DX*8), Z8
	VBROADCASTSD (R9)(DX*8), Z9
	RELAX(0, Z0, Z4)
	RELAX(64, Z1, Z5)
	RELAX(128, Z2, Z6)
	RELAX(192, Z3, Z7)
	INCQ         DX

check:
	CMPQ         DX, CX
	JLT          tail
	VBROADCASTSD (DI), Z8
	LINK(Z0, Z4)
	LINK(Z1, Z5)
	LINK(Z2, Z6)
	LINK(Z3, Z7)
	STORE(Z0, Z1, Z2, Z3, R10)
	STORE(Z4, Z5, Z6, Z7, R11)
	VZEROUPPER
	RET

// Z9 is the current tail's code. The predicate 2 is "at most", and 4 is "not equal".
#define MATCH(offset, bound, codes) \
	VADDPD      offset(AX)(BX*1), Z8, Z10 \
	VCMPPD      $2, bound, Z10, K1 \
	VFMADD231PD Z9, Z31, K1, codes

// KEEP clears the codes of lanes that are beyond the limit in Z8 or have no flow. It shifts into DX a bit for
// each lane, which is set if a code remains. R9, R10 and R11 point to the flow, the head's label and farthest.
#define KEEP(offset, codes) \
	VMOVUPD   offset(R10), Z10 \
	VCMPPD    $2, Z8, Z10, K1 \
	VCMPPD    $4, offset(R9), Z9, K1, K1 \
	VPTESTMQ  codes, codes, K1, K1 \
	VMOVAPD.Z codes, K1, codes \
	VMOVUPD   offset(R11), Z11 \
	VMAXPD    Z10, Z11, K1, Z11 \
	VMOVUPD   Z11, offset(R11) \
	KMOVB     K1, BX \
	SHLL      $8, DX \
	ORL       BX, DX

// func findTight512(codes, flow, farthest, spare *Label, limit *float64, labels *Label, head int32, tails []int32, lengths *float64) LaneSet
TEXT ·findTight512(SB), NOSPLIT, $0-92
	MOVQ         labels+40(FP), AX
	MOVLQSX      head+48(FP), R10
	MOVQ         tails_base+56(FP), SI
	MOVQ         tails_len+64(FP), CX
	MOVQ         lengths+80(FP), R8
	VBROADCASTSD ·laneNumbers+8(SB), Z31
	VBROADCASTSD ·widening(SB), Z8
	VBROADCASTSD ·firstCode(SB), Z9
	SHLQ         $8, R10
	ADDQ         AX, R10
	VMULPD       (R10), Z8, Z4
	VMULPD       64(R10), Z8, Z5
	VMULPD       128(R10), Z8, Z6
	VMULPD       192(R10), Z8, Z7
	VPXORQ       Z0, Z0, Z0
	VPXORQ       Z1, Z1, Z1
	VPXORQ       Z2, Z2, Z2
	VPXORQ       Z3, Z3, Z3
	XORL         DX, DX
	JMP          check

tail:
	TAIL
	VBROADCASTSD (R8)(DX*8), Z8
	MATCH(0, Z4, Z0)
	MATCH(64, Z5, Z1)
	MATCH(128, Z6, Z2)
	MATCH(192, Z7, Z3)
	VFMADD231PD  Z31, Z31, Z9
	INCQ         DX

check:
	CMPQ         DX, CX
	JLT          tail
	MOVQ         flow+8(FP), R9
	MOVQ         farthest+16(FP), R11
	MOVQ         limit+32(FP), DI
	VBROADCASTSD (DI), Z8
	VPXORQ       Z9, Z9, Z9
	KEEP(192, Z3)
	KEEP(128, Z2)
	KEEP(64, Z1)
	KEEP(0, Z0)
	MOVQ         codes+0(FP), DI
	STORE(Z0, Z1, Z2, Z3, DI)
	MOVL         DX, ret+88(FP)
	VZEROUPPER
	RET
