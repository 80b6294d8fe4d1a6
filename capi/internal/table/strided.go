package table

import (
	"context"
	"slices"
)

// A Strided is a checked call for kernels on a GPU. Its batch is described by strides instead of
// being flattened, and its data cannot be read with [Data] or [At].
type Strided struct {
	*Call
	Sizes   []int   // of the batch's axes, merged where they can be
	Strides [][]int // by operand and axis, in bytes
}

// Place returns the position of an operand among the buffers, or -1 if the op has none of that name.
func (s *Strided) Place(operand string) int { return slices.Index(s.entry.operandNames, operand) }

// Elements returns the size of an operand's own batch, before broadcasting.
func (s *Strided) Elements(operand string) int { return s.view(operand).elements }

// Check checks a call as [Run] does, but touches no data.
func Check(ctx context.Context, name string, buffers []Buffer, numArgs int, params []int64) (*Strided, error) {
	c := &Call{Context: ctx}
	batch, err := c.check(name, buffers, numArgs, params)
	if err != nil {
		return nil, err
	}
	l := newLayout(c.entry, buffers, batch)
	s := &Strided{c, l.sizes, make([][]int, len(buffers))}
	for k, v := range c.views {
		for _, strides := range l.strides {
			s.Strides[k] = append(s.Strides[k], strides[k]*v.bytes())
		}
	}
	return s, nil
}
