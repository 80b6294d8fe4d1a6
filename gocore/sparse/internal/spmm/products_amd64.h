// PRODUCTS sets Y0 to eight values from entry AX on, times x at their columns, which are step
// bytes apart. A gather would be no faster than these loads, and on some CPUs is much slower.
// It prefetches the columns 2 kB ahead if step is 4, and 8 kB ahead if it is 8.
#define PRODUCTS(first, step) \
	MOVL        (first+0*step)(SI)(AX*step), R8; \
	MOVL        (first+1*step)(SI)(AX*step), R9; \
	VMOVSS      (BX)(R8*4), X0;                  \
	VINSERTPS   $0x10, (BX)(R9*4), X0, X0;       \
	MOVL        (first+2*step)(SI)(AX*step), R8; \
	MOVL        (first+3*step)(SI)(AX*step), R9; \
	VINSERTPS   $0x20, (BX)(R8*4), X0, X0;       \
	VINSERTPS   $0x30, (BX)(R9*4), X0, X0;       \
	MOVL        (first+4*step)(SI)(AX*step), R8; \
	MOVL        (first+5*step)(SI)(AX*step), R9; \
	VMOVSS      (BX)(R8*4), X1;                  \
	VINSERTPS   $0x10, (BX)(R9*4), X1, X1;       \
	MOVL        (first+6*step)(SI)(AX*step), R8; \
	MOVL        (first+7*step)(SI)(AX*step), R9; \
	VINSERTPS   $0x20, (BX)(R8*4), X1, X1;       \
	VINSERTPS   $0x30, (BX)(R9*4), X1, X1;       \
	VINSERTF128 $1, X1, Y0, Y0;                  \
	VMULPS      (DX)(AX*4), Y0, Y0;              \
	PREFETCHT0  2048(DX)(AX*4);                  \
	PREFETCHT0  (128*step*step)(SI)(AX*step)
