// Package check validates the lengths and sizes that a kernel is given, and makes its errors. A
// check that passes allocates nothing. Join several with cmp.Or, which keeps the first error.
package check

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// The kinds of failure, which package gocore documents.
var (
	ErrInvalid = errors.New("invalid argument")
	ErrRange   = errors.New("index out of range")
)

// Errorf returns an error of the given kind, whose text is the message alone.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind, fmt.Sprintf(format, args...)}
}

type kindError struct {
	kind    error
	message string
}

func (e *kindError) Error() string { return e.message }
func (e *kindError) Unwrap() error { return e.kind }

// Invalid returns an error of the kind ErrInvalid.
func Invalid(format string, args ...any) error { return Errorf(ErrInvalid, format, args...) }

// OutOfRange returns an error of the kind ErrRange.
func OutOfRange(format string, args ...any) error { return Errorf(ErrRange, format, args...) }

// Between checks that a size or an enumerated value satisfies least ≤ value ≤ greatest.
func Between[N ~int](name string, value, least, greatest N) error {
	if value < least || value > greatest {
		return Invalid("%s is %d, but must be from %d to %d", name, int(value), int(least), int(greatest))
	}
	return nil
}

// Length checks that a slice holds an array of the given shape.
func Length(name string, length int, shape ...int) error {
	if Product(shape...) != length {
		return Invalid("%s has %d elements, but must have %s", name, length, formatShape(shape))
	}
	return nil
}

// Sharable checks that a slice holds count arrays of the given shape, or one that serves all.
func Sharable(name string, length, count int, shape ...int) error {
	if one := Product(shape...); length != one && length != Product(count, one) {
		return Invalid("%s has %d elements, but must have %d×%s, or %[4]s to serve the whole batch",
			name, length, count, formatShape(shape))
	}
	return nil
}

// Element returns array i of a slice that passed [Sharable], where each array has size elements.
// If the slice holds a single array, that serves every i.
func Element[T any](s []T, size, i int) []T {
	if len(s) == size {
		return s
	}
	return s[i*size:][:size]
}

// Product multiplies sizes. It returns math.MaxInt on overflow, or if a size is negative.
func Product(sizes ...int) int {
	total := 1
	for _, size := range sizes {
		if size < 0 {
			return math.MaxInt
		}
		over, low := bits.Mul64(uint64(total), uint64(size))
		if total = int(low); over != 0 || total < 0 {
			total = math.MaxInt
		}
	}
	return total
}

// formatShape returns text such as 2×3. Passing the shape to fmt instead would make every caller's
// shape escape to the heap.
func formatShape(shape []int) string {
	sizes := make([]string, len(shape))
	for i, size := range shape {
		sizes[i] = strconv.Itoa(size)
	}
	return strings.Join(sizes, "×")
}
