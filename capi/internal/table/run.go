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
// rest its results. A float parameter is given by its bits.
func Run(ctx context.Context, name string, buffers []Buffer, numArgs int, params []int64) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = parallel.PanicError(p)
		}
	}()
	c, batch, err := prepare(ctx, name, buffers, numArgs, params)
	if err != nil || c.Count == 0 {
		return err
	}
	for _, result := range buffers[numArgs:] {
		scratch.AdviseHuge(unsafe.Slice((*byte)(result.Data), result.Bytes()))
	}
	parallel.Enter()
	defer parallel.Leave()
	return nameElement(newLayout(c.entry, buffers, batch).run(c, c.entry.Kernels[c.types]), batch)
}

func prepare(ctx context.Context, name string, buffers []Buffer, numArgs int, params []int64) (*Call, []int, error) {
	e := entries[name]
	if e == nil {
		return nil, nil, invalid("there is no op named %q", name)
	}
	c, batch, err := e.check(buffers, numArgs, params)
	if err != nil {
		return nil, nil, err
	}
	c.Context = ctx
	return c, batch, nil
}

// locate restates an error from the count elements that begin at first, as an
// error of the whole batch.
func locate(err error, first, count int) error {
	if b, ok := err.(*gocore.BatchError); ok {
		return &gocore.BatchError{Index: first + b.Index, Err: b.Err}
	}
	if count == 1 && (errors.Is(err, gocore.ErrInvalid) || errors.Is(err, gocore.ErrRange)) {
		return &gocore.BatchError{Index: first, Err: err}
	}
	return err
}

// nameElement gives a batch element by its coordinates, or not at all if it is the only one.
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
