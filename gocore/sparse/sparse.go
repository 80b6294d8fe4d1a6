// Package sparse has kernels for sparse arrays in coordinate and compressed-row form.
//
// Operands may be unsorted, and may hold duplicates, which add. A negative
// coordinate counts from the end of its axis. An entry with a coordinate that is
// then out of range is padding, and its value is never used. Time and memory depend on the
// number of entries and the size of the dense operands, and not on the shape. An array is called
// canonical if it is sorted, has no duplicates, and has any padding at its end.
//
// A kernel with a sparse result writes it in canonical form into an [Array] that the caller has sized,
// pads the rest, and returns the number of entries. If they do not fit, it returns their number with
// [ErrRoom]: so a call with an empty result counts the entries.
//
// [COO] and [CSR] wrap Go slices as an array. [MatVec], [Product] and [Select] are
// simple forms of [Contract], [MatMul] and [Take], which also serve batches and more axes.
// [Share] prepares a pattern that many calls will use.
package sparse

import (
	"cmp"
	"context"
	"errors"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/check"
)

// Index is the type of a coordinate.
type Index interface{ int32 | int64 }

// Value is the type of an entry. A uint8 is a boolean, 0 or 1, for which a sum is
// a logical or. Integers wrap.
type Value interface {
	uint8 | uint32 | uint64 | int32 | int64 | float32 | float64 | complex64 | complex128
}

// ErrRoom marks a sparse result that has more entries than the caller made room for.
var ErrRoom = errors.New("the result has more entries than there is room for")

// An Array is a pattern with a dense block of values at each entry.
type Array[T any, I Index] struct {
	Pattern[I]
	Data  []T // NSE × Block
	Block int // 1 for an array of scalars
}

// COO returns an array of scalars in coordinate form, without a copy. Indices holds
// len(shape) coordinates for each value in data.
func COO[T any, I Index](shape []int, indices []I, data []T) Array[T, I] {
	return Array[T, I]{Pattern: Pattern[I]{Shape: shape, Indices: indices}, Data: data, Block: 1}
}

// CSR returns a matrix of scalars in compressed form, without a copy. Row i has the
// columns and the values from indptr[i] up to indptr[i+1].
func CSR[T any, I Index](rows, cols int, indptr, columns []I, data []T) Array[T, I] {
	return Array[T, I]{Pattern: Pattern[I]{Shape: []int{rows, cols}, Indices: columns, Indptr: indptr}, Data: data, Block: 1}
}

// MatVec sets y to A x, for a matrix of scalars.
func MatVec[T Value, I Index](ctx context.Context, y []T, a Array[T, I], x []T) error {
	if len(a.Shape) != 2 {
		return check.Invalid("a has the shape %v, but must be a matrix", a.Shape)
	}
	return Contract(ctx, y, a, x, []int{0}, []int{1}, 1)
}

// Product writes the matrix product A B into out. It is [MatMul] for one left operand.
func Product[T Value, I Index](ctx context.Context, out, a, b Array[T, I]) (count int, err error) {
	err = MatMul(ctx, into(out, &count), func(int) Array[T, I] { return a }, b, 1)
	return count, err
}

// Select writes the slices of a into out. It is [Take] with a single result.
func Select[T Value, I Index](ctx context.Context, out, a Array[T, I], s Slices[I]) (count int, err error) {
	err = Take(ctx, into(out, &count), a, s, 1)
	return count, err
}

// into returns the Sink of a single result.
func into[T Value, I Index](out Array[T, I], count *int) Sink[T, I] {
	return func(_ int, write func(Array[T, I]) (int, error)) (err error) {
		*count, err = write(out)
		return err
	}
}

const (
	blockSize = elem.BlockSize // entries that are decoded at once; unrelated to Array.Block
	chunkSize = elem.ChunkSize // entries that are worth a thread
	hugePage  = 2 << 20        // bytes
	padding   = elem.Padding   // -1: the offset and the key of an entry that is padding
)

func (a *Array[T, I]) check() error {
	return cmp.Or(a.Pattern.check(), check.Length("data", len(a.Data), a.NSE(), a.Block))
}

// checkLengths is check without the pass over Indptr, for a kernel that may read only a few rows.
func (a *Array[T, I]) checkLengths() error {
	return cmp.Or(a.checkLayout(), check.Length("data", len(a.Data), a.NSE(), a.Block))
}

// checkAgainst checks that a is laid out validly as a result, and has blocks of the same size as source.
// It does not compare their shapes, or read a's indices.
func (a *Array[T, I]) checkAgainst(source *Array[T, I]) error {
	if a.Block != source.Block {
		return check.Invalid("blocks of %d and of %d values do not match", a.Block, source.Block)
	}
	return cmp.Or(a.checkLayout(), check.Length("the result's data", len(a.Data), a.NSE(), a.Block))
}

// grainFor returns how many entries a thread takes at a time, if each has width values.
func grainFor(width int) int { return max(chunkSize/(1+width/8), 1) }

func addTo[T Value](dst, src []T) {
	for i, v := range src[:len(dst)] {
		dst[i] = elem.Plus(dst[i], v)
	}
}
