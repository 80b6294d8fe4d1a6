package ops

import (
	"errors"
	"math"
	"sync"

	"gophax/capi/internal/table"
	"gophax/gocore"
	"gophax/gocore/sparse"
	"gophax/internal/check"
	"gophax/internal/parallel"
)

// patternAt returns batch element i of the pattern whose operands' names begin with prefix.
func patternAt[I index](c *table.Call, prefix string, i int) sparse.Pattern[I] {
	return sparse.Pattern[I]{
		Shape:   c.Ints(prefix + "shape"),
		Indices: table.At[I](c, prefix+"indices", i),
		Indptr:  table.At[I](c, prefix+"indptr", i),
	}
}

func arrayAt[T any, I index](c *table.Call, prefix string, i int) sparse.Array[T, I] {
	return withData[T, I](c, prefix, prefix+"data", c.Dim("d"), i)
}

// withData returns the pattern that patternAt gives, as an array with the named operand as its data.
func withData[T any, I index](c *table.Call, prefix, data string, block, i int) sparse.Array[T, I] {
	return sparse.Array[T, I]{Pattern: patternAt[I](c, prefix, i), Data: table.At[T](c, data, i), Block: block}
}

// sharesPattern reports whether the whole batch has one pattern for an operand.
func sharesPattern[I index](c *table.Call, prefix string) bool {
	return c.Shared(prefix+"indices") && (len(table.At[I](c, prefix+"indptr", 0)) == 0 || c.Shared(prefix+"indptr"))
}

// operands are a call's sparse operands, with the patterns that its batch shares.
type operands[T any, I index] struct {
	*table.Call
	shared   map[string]sparse.Pattern[I]
	releases []func()
}

// sharedOperands returns the operands with these prefixes. Each pattern that the batch shares goes through
// [sparse.Share], so that it is checked and sorted only once. The caller must release them.
func sharedOperands[T any, I index](c *table.Call, prefixes ...string) (o operands[T, I]) {
	if o.Call = c; c.Count > 1 {
		o.shared = map[string]sparse.Pattern[I]{}
		for _, prefix := range prefixes {
			if sharesPattern[I](c, prefix) {
				p, release := sparse.Share(patternAt[I](c, prefix, 0))
				o.shared[prefix], o.releases = p, append(o.releases, release)
			}
		}
	}
	return o
}

func (o operands[T, I]) release() {
	for _, release := range o.releases {
		release()
	}
}

func (o operands[T, I]) pattern(prefix string, i int) sparse.Pattern[I] {
	if p, ok := o.shared[prefix]; ok {
		return p
	}
	return patternAt[I](o.Call, prefix, i)
}

func (o operands[T, I]) array(prefix string, i int) sparse.Array[T, I] {
	return sparse.Array[T, I]{Pattern: o.pattern(prefix, i), Data: table.At[T](o.Call, prefix+"data", i), Block: o.Dim("d")}
}

// bySharedOperand calls run once if the whole batch shares the sparse operand. The kernel then finds the
// rows that all the elements need in one pass over that operand. Otherwise it calls run on each element.
func bySharedOperand[I index](c *table.Call, prefix string, run func(first, count int) error) error {
	if c.Shared(prefix+"data") && sharesPattern[I](c, prefix) {
		return run(0, c.Count)
	}
	return eachElement(c, func(i int) error { return run(i, 1) })
}

// eachElement calls run with the index of each element of the batch, in parallel. Unlike table.Each, it
// leaves c as the whole batch.
func eachElement(c *table.Call, run func(i int) error) error {
	return parallel.For(c.Context, c.Count, c.Grain(), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if err := run(i); err != nil {
				return withBatchIndex(i, err)
			}
		}
		return nil
	})
}

// withBatchIndex marks an error as being about element i of the batch, unless it names an element
// already.
func withBatchIndex(i int, err error) error {
	if _, located := err.(*gocore.BatchError); !located && (errors.Is(err, gocore.ErrInvalid) || errors.Is(err, gocore.ErrRange)) {
		return &gocore.BatchError{Index: i, Err: err}
	}
	return err
}

// sinkFrom returns the sink for the part of a batch that begins at index first.
func sinkFrom[T number, I index](sink sparse.Sink[T, I], first int) sparse.Sink[T, I] {
	return func(i int, write func(sparse.Array[T, I]) (int, error)) error { return sink(first+i, write) }
}

// withResultSink calls produce with a sink for the batch's sparse results. If any is too
// large, the error names the largest, so that the nse that it suggests is enough for all of c.
// Where the table has cut a batch into pieces, c is only one piece.
func withResultSink[T number, I index](c *table.Call, produce func(sparse.Sink[T, I]) error) error {
	var (
		mu             sync.Mutex
		largest, where int
	)
	err := produce(func(i int, write func(sparse.Array[T, I]) (int, error)) error {
		out := arrayAt[T, I](c, "out_", i)
		count, err := write(out)
		table.At[I](c, "count", i)[0] = saturate[I](count)
		if errors.Is(err, sparse.ErrRoom) {
			mu.Lock()
			defer mu.Unlock()
			if count > largest || count == largest && i < where {
				largest, where = count, i
			}
			clear(out.Data)
			clear(out.Indices)
			clear(out.Indptr)
			return nil
		}
		return withBatchIndex(i, err)
	})
	if err != nil || largest == 0 || c.Int("counting") != 0 {
		return err
	}
	return &gocore.BatchError{Index: where, Err: check.Invalid(
		"the result has %d entries, but nse=%d. Pass nse >= %[1]d", largest, c.Dim("nse"))}
}

func saturate[I index](n int) I {
	if int(I(n)) != n {
		return math.MaxInt32
	}
	return I(n)
}

// eachResult calls write for each element of the batch, with its sparse result.
func eachResult[T number, I index](c *table.Call, write func(out sparse.Array[T, I], i int) (int, error)) error {
	return withResultSink(c, func(sink sparse.Sink[T, I]) error {
		return eachElement(c, func(i int) error {
			return sink(i, func(out sparse.Array[T, I]) (int, error) { return write(out, i) })
		})
	})
}

// slicesOf returns the slices to take in batch elements [first, first+count), which must be one element or
// the whole batch. It also sets a.Sorted.
func slicesOf[I index](c *table.Call, a *sparse.Pattern[I], first, count int) sparse.Slices[I] {
	a.Sorted = c.Int("sorted") != 0
	indices := table.At[I](c, "take", first)
	if count > 1 {
		indices = table.Data[I](c, "take")
	}
	return sparse.Slices[I]{Indices: indices, Axis: c.Int("axis"), Mode: sparse.Mode(c.Int("mode"))}
}

// bySharedArray is bySharedOperand for the ops that take slices. One call for the whole batch needs a
// list of indices for each element, so a batch that shares its indices runs one element at a time.
func bySharedArray[I index](c *table.Call, run func(first, count int) error) error {
	if c.Shared("take") {
		return eachElement(c, func(i int) error { return run(i, 1) })
	}
	return bySharedOperand[I](c, "", run)
}
