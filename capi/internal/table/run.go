package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"gophax/gocore"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Run calls the named op. The first numArgs buffers are its arguments, and the
// rest its results. In params, a float is given by its bits, and a list of ints
// by its length and then its items.
func Run(ctx context.Context, name string, buffers []Buffer, numArgs int, params []int64) (err error) {
	c := calls.Get().(*Call)
	parallel.Enter()
	defer func() {
		if p := recover(); p != nil {
			err = parallel.PanicError(p)
		}
		parallel.Leave()
		c.release()
	}()
	c.Context = ctx
	batch, err := c.check(name, buffers, numArgs, params)
	if err != nil || c.Count == 0 {
		return err
	}
	for k := numArgs; k < len(c.views); k++ {
		v := &c.views[k]
		scratch.AdviseHuge(unsafe.Slice((*byte)(v.data), v.elements*v.bytes()))
	}
	if c.flatten() {
		err = c.kernel(c)
	} else {
		err = newLayout(c.entry, buffers, batch).run(c)
	}
	return nameElement(err, batch)
}

// flatten reports whether every argument holds either one element or the whole batch. If so, it
// marks those with one element as shared.
func (c *Call) flatten() bool {
	if c.Count == 1 {
		return true
	}
	for k := range c.views {
		if n := c.views[k].elements; n != 1 && n != c.Count {
			return false
		}
	}
	for k := range c.views {
		c.views[k].shared = c.views[k].elements == 1
	}
	return true
}

// locate takes an error from the piece [first, first+count) of the batch, and makes its index relative
// to the whole batch.
func locate(err error, first, count int) error {
	if b, ok := err.(*gocore.BatchError); ok {
		return &gocore.BatchError{Index: first + b.Index, Err: b.Err}
	}
	if count == 1 && (errors.Is(err, gocore.ErrInvalid) || errors.Is(err, gocore.ErrRange)) {
		return &gocore.BatchError{Index: first, Err: err}
	}
	return err
}

// nameElement replaces the flat index in a batch error by the element's coordinates. For a batch of
// one, it drops the index.
func nameElement(err error, batch []int) error {
	b, ok := err.(*gocore.BatchError)
	if !ok {
		return err
	}
	if product(batch) == 1 {
		return b.Err
	}
	if len(batch) == 1 {
		return b
	}
	place, rest := "", b.Index
	for _, n := range slices.Backward(batch) {
		place, rest = fmt.Sprintf(", %d%s", rest%n, place), rest/n
	}
	return fmt.Errorf("batch element (%s): %w", place[2:], b.Err)
}
