// The kernels, as one module.
#include "draw.cu"
#include "grad.cu"
#include "linalg.cu"
#include "take.cu"
