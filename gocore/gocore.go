// Package gocore holds what the kernels in its subpackages share: the kinds of
// error that they return, and the number of threads that they use.
//
// A kernel takes slices in row-major order. All but a few short ones take a context
// too, which stops them early. The caller owns every result. Bad data gives an
// error or NaN, never a panic.
package gocore

import (
	"fmt"

	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// The kinds of failure, for use with [errors.Is].
var (
	// ErrInvalid marks an argument that the kernel cannot work on.
	ErrInvalid = check.ErrInvalid
	// ErrRange marks an index that is out of range.
	ErrRange = check.ErrRange
	// ErrMemory marks scratch memory that the system refused.
	ErrMemory = scratch.ErrMemory
)

// Errorf returns an error of the given kind, whose text is the message alone.
func Errorf(kind error, format string, args ...any) error {
	return check.Errorf(kind, format, args...)
}

// A BatchError says which element of a batch failed.
type BatchError struct {
	Index int
	Err   error
}

func (e *BatchError) Error() string { return fmt.Sprintf("batch element %d: %v", e.Index, e.Err) }
func (e *BatchError) Unwrap() error { return e.Err }

// Threads returns the number of threads that all running kernels share.
func Threads() int { return parallel.Threads() }

// SetThreads sets the number of threads that all running kernels share. Results never depend on
// that number. Zero restores the default, which is GOMAXPROCS or a lower CPU quota.
func SetThreads(n int) error {
	if n < 0 || n > parallel.MaxThreads {
		return Errorf(ErrInvalid, "the number of threads is %d, but must be from 1 to %d, or 0 for the default",
			n, parallel.MaxThreads)
	}
	parallel.SetThreads(n)
	return nil
}
