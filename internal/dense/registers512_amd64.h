// After this file, the macros of an AVX2 kernel use the registers of AVX-512.
#define Y0 Z0
#define Y1 Z1
#define Y2 Z2
#define Y3 Z3
#define Y4 Z4
#define Y5 Z5
#define Y6 Z6
#define Y7 Z7
#define Y8 Z8
#define Y9 Z9
#define Y10 Z10
#define Y11 Z11
#define Y12 Z12
#define Y13 Z13
#define Y14 Z14
