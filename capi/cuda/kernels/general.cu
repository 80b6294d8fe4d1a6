// The module of all kernels but those of linalg.cu, which has one for each size.
#include "draw.cu"
#include "grad.cu"
#include "take.cu"
