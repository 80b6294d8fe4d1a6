package main

// #include <stdlib.h>
// #include "entry.h"
import "C"

import (
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"gophax/gocore"
	"gophax/internal/machine"
	"gophax/internal/parallel"
)

// badThreads holds the error of a malformed GOPHAX_NUM_THREADS, which every call
// returns until a number is set.
var badThreads atomic.Pointer[error]

func init() {
	if err := setThreads(0); err != nil {
		badThreads.Store(&err)
	}
}

//export goSetThreads
func goSetThreads(n C.int32_t, message *C.char) C.gophax_status {
	return report(setThreads(int(n)), message)
}

//export goThreads
func goThreads(message *C.char) C.int32_t {
	if report(threadsError(), message) != C.GOPHAX_OK {
		return -1
	}
	return C.int32_t(gocore.Threads())
}

func threadsError() error {
	if err := badThreads.Load(); err != nil {
		return *err
	}
	return nil
}

// setThreads sets n threads, or for 0 the number that the environment asks for.
func setThreads(n int) (err error) {
	if n == 0 {
		if n, err = askedThreads(); err != nil {
			return err
		}
	}
	if err := gocore.SetThreads(n); err != nil {
		return err
	}
	badThreads.Store(nil)
	return nil
}

// askedThreads returns the number of threads that the environment asks for, or 0 if it does not say.
func askedThreads() (int, error) {
	if text := getenv("GOPHAX_NUM_THREADS"); text != "" && text != "0" {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 || n > parallel.MaxThreads {
			return 0, gocore.Errorf(gocore.ErrInvalid, "GOPHAX_NUM_THREADS is %q, but must be a whole number from 1 to %d",
				text, parallel.MaxThreads)
		}
		return n, nil
	}
	// joblib and Dask set OMP_NUM_THREADS to give each worker its share of the cores. The variable
	// is not ours, so a malformed value is ignored.
	outermost, _, _ := strings.Cut(getenv("OMP_NUM_THREADS"), ",")
	n, _ := strconv.Atoi(outermost)
	return min(max(n, 0), machine.Cores()), nil
}

// getenv reads C's environment. Go's copy is the one that the process began with, and misses what
// os.environ has set since.
func getenv(name string) string {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	return strings.TrimSpace(C.GoString(C.getenv(cName)))
}
