package main

// #include "entry.h"
import "C"

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"gophax/gocore"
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
func setThreads(n int) error {
	if text := strings.TrimSpace(os.Getenv("GOPHAX_NUM_THREADS")); n == 0 && text != "" {
		var err error
		if n, err = strconv.Atoi(text); err != nil || n < 0 || n > parallel.MaxThreads {
			return gocore.Errorf(gocore.ErrInvalid, "GOPHAX_NUM_THREADS is %q, but must be a whole number from 1 to %d",
				text, parallel.MaxThreads)
		}
	}
	if err := gocore.SetThreads(n); err != nil {
		return err
	}
	badThreads.Store(nil)
	return nil
}
