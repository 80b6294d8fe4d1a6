// The CUDA module for the samplers, their gradient and take_dense.
#include "draw.cu"
#include "grad.cu"
#include "take.cu"
