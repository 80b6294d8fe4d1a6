"""Checks that resource limits let Go's runtime start, since it ends the process if they do not."""

import mmap
import os
import resource
import sys

_MB = 1 << 20
_RUNTIME_THREADS = 5  # allowed for Go's runtime, beyond one for each core

# A row has a limit, its name, the bytes that Go needs of it apart from thread stacks, and the
# protection of a trial mapping that counts against it. The address space is 1.3 GB for the tables
# of Go's heap, and 64 MB that the C library reserves for each early thread.
_NEEDS = [
    (resource.RLIMIT_AS, "address space (`ulimit -v`)", 1600 * _MB, 0),
    (resource.RLIMIT_DATA, "data (`ulimit -d`)", 64 * _MB, mmap.PROT_READ | mmap.PROT_WRITE),
]


def check() -> None:
    """Raise MemoryError if a resource limit leaves too little memory for Go's runtime."""
    if sys.platform != "linux":  # no other system enforces these limits on mappings
        return
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
    threads = len(os.sched_getaffinity(0)) + _RUNTIME_THREADS
    stacks = threads * (8 * _MB if stack == resource.RLIM_INFINITY else stack)
    for limit, name, size, access in _NEEDS:
        if resource.getrlimit(limit)[0] == resource.RLIM_INFINITY:
            continue
        try:
            mmap.mmap(-1, size + stacks, mmap.MAP_PRIVATE, access).close()
        except OSError as error:
            raise MemoryError(
                f"gophax: Go's runtime needs {(size + stacks) / 1e6:,.0f} MB of {name} to start, "
                "and this process has less left. Raise the limit: little of that becomes resident."
            ) from error
