//go:build cuda

package cuda

import (
	"math"
	"slices"
	"strings"

	"gophax/internal/vec"
)

// maxKeys bounds the dense size of a sparse array, over its whole batch.
const maxKeys = 1 << 61

// A sparseCall is a launch of a sparse op, with what its launcher has read of the operands so far.
type sparseCall struct {
	*launch
	values   string    // the name of an operand that has the type of the values
	given    []pattern // of the sparse arguments
	declined bool      // the kernels do not cover something that was read
}

// require declines the call unless the condition holds. A declined call gets no job, and runs on the host.
func (c *sparseCall) require(condition bool) { c.declined = c.declined || !condition }

// axisSize returns the size of an operand's axis. back is 1 for the last axis, 2 for the one before,
// and so on.
func (l *launch) axisSize(operand string, back int) int {
	shape := l.buffers[l.Place(operand)].Shape
	return shape[len(shape)-back]
}

// A sparseOperand is a pattern, and the prefix of its arrays' names in the signature, such as "a_".
type sparseOperand struct {
	pattern
	prefix string
}

func (p *pattern) sizes() []int { return p.shape[:p.rank] }

// operand reads the sparse operand whose arrays and shape are named with this prefix.
func (c *sparseCall) operand(prefix string) sparseOperand {
	shape, indices, indptrLen := c.Ints(prefix+"shape"), prefix+"indices", c.axisSize(prefix+"indptr", 1)
	p := pattern{indices: c.Place(indices), nse: c.axisSize(indices, 2), compressed: vec.OneIf(indptrLen > 0), wide: c.isWide(indices)}
	maxIndex, denseSize := []int{math.MaxInt32, maxKeys}[p.wide], float64(c.Count)
	for _, size := range shape {
		denseSize *= float64(size)
	}
	if !within(1, maxRank, len(shape)) || !within(1, maxIndex, shape...) || denseSize > maxKeys || p.nse > maxIndex {
		c.declined, shape = true, []int{1}
	}
	p.rank = copy(p.shape[:], shape)
	width := c.axisSize(indices, 1)
	c.require(indptrLen == 0 && width == p.rank || indptrLen == shape[0]+1 && width == 1 && p.rank == 2)
	if prefix != "out_" {
		c.given = append(c.given, p)
	}
	return sparseOperand{p, prefix}
}

// onto returns the projection of a onto a row-major dense array that has only the given axes.
func (c *sparseCall) onto(a sparseOperand, axes []int) projection {
	p := projection{size: 1}
	for _, axis := range slices.Backward(axes) {
		if c.require(within(0, a.rank-1, axis) && p.strides[axis] == 0); c.declined {
			break
		}
		p.strides[axis] = p.size
		p.size *= a.shape[axis]
	}
	return p
}

func (a sparseOperand) axes() []int { return []int{0, 1, 2, 3, 4, 5, 6, 7}[:a.rank:a.rank] }

// typed returns the name of a kernel's instance for the type of the values. Signed integers use the
// unsigned instance.
func (c *sparseCall) typed(kernel string) string {
	return strings.Replace(c.instance(kernel, c.values), "_i", "_u", 1)
}

// job returns a job that checks each indptr and then does the work. A check waits for the GPU, so
// the given coverage holds only if there is no indptr.
func (c *sparseCall) job(coverage Coverage, work func()) *job {
	if c.declined {
		return nil
	}
	compressed := slices.DeleteFunc(c.given, func(p pattern) bool { return p.compressed == 0 })
	if len(compressed) == 0 {
		return &job{"sparse", coverage, work}
	}
	return &job{"sparse", Waits, func() {
		fault := zeros[int32](c.launch, 1)
		for _, p := range compressed {
			c.start("check_rows", c.Count*p.shape[0], 0, wordsOf(listParams{pattern: p, fault: fault}))
		}
		c.useHostIfSet(fault)
		work()
	}}
}
