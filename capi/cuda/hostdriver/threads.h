#pragma once
#include <cuda.h>

#include "device.h"

// How many blocks of a cooperative launch can run at once.
enum { MULTIPROCESSORS = 4 };

// Runs a grid to its end. It fails if threads deadlock, or overrun shared memory.
CUresult run_grid(Kernel, const Call &, unsigned blocks, unsigned block_size, unsigned shared_bytes, bool cooperative);
