//go:build cuda

package cuda

import (
	"slices"

	"gophax/internal/vec"
)

// The launchers of the ops with sparse results, and of the ops that their derivatives need.

// withResult wraps a launch whose result is sparse in a sparseCall, and returns the result's pattern too.
// The call is declined if an entry's block of values is empty.
func withResult(l *launch) (c *sparseCall, out sparseOperand) {
	c = &sparseCall{launch: l, values: "out_data"}
	c.require(l.Dim("d") > 0)
	return c, c.operand("out_")
}

// sum returns the launcher of the sum of the operands with these prefixes.
func sum(prefixes ...string) launcher {
	return func(l *launch) *job {
		c, out := withResult(l)
		var terms []sparseOperand
		for _, prefix := range prefixes {
			a := c.operand(prefix)
			c.require(a.shape == out.shape)
			terms = append(terms, a)
		}
		onto := c.onto(out, out.axes())
		return c.job(Waits, func() { c.emit(c.keyed(onto, c.Count, false, terms...).entries, out) })
	}
}

// A join says which entries of two operands are multiplied, and where their products go.
type join struct {
	left, right, result sparseOperand
	// Two entries match if their coordinates agree along leftMatched[i] and rightMatched[i], for
	// each i. The result has the right operand's unmatched axes, and the left's axes that kept lists.
	leftMatched, rightMatched, kept []int
}

// params sorts the entries of each operand into a keyedList, and returns the two lists with the parameters
// of the kernels that join them. The last argument says which two arrays are multiplied. An operand that
// is not one of those gives only its keys. The right operand is sorted by its matched axes first, so that
// the matches of a left entry are consecutive.
func (j join) params(c *sparseCall, which factors) (p joinParams, left, right keyedList) {
	others := slices.DeleteFunc(j.right.axes(), func(axis int) bool { return slices.Contains(j.rightMatched, axis) })
	order, elements := slices.Concat(j.rightMatched, others), c.elementsOf(j.right)
	if which == leftAndMask {
		elements = c.Count
	}
	left = c.keyed(c.onto(j.left, j.left.axes()), c.Count, which == rightAndMask, j.left)
	right = c.keyed(c.onto(j.right, order), elements, which == leftAndMask, j.right)

	result := c.onto(j.result, j.result.axes())
	var toRight, fromLeft, fromRight [maxRank]int
	for i, axis := range j.leftMatched {
		toRight[axis] = right.projection.strides[j.rightMatched[i]]
	}
	for _, axis := range j.kept {
		fromLeft[axis] = result.strides[axis]
	}
	for _, axis := range others {
		fromRight[axis] = result.strides[axis]
	}
	return joinParams{
		left: left.entries, right: right.entries, span: c.onto(j.right, others).size, factors: int(which),
		toRight:       rekey(j.left, j.left.axes(), toRight, vec.OneIf(elements > 1)*right.projection.size),
		leftToResult:  rekey(j.left, j.left.axes(), fromLeft, result.size),
		rightToResult: rekey(j.right, order, fromRight, 0),
	}, left, right
}

func (j join) job(c *sparseCall) *job {
	return c.job(Waits, func() {
		p, _, _ := j.params(c, leftAndRight)
		c.emit(c.joined(p, c.Count*c.onto(j.result, j.result.axes()).size), j.result)
	})
}

// multiply launches an elementwise product. Two entries match if they agree along each axis where
// neither operand broadcasts.
func multiply(l *launch) *job {
	c, out := withResult(l)
	j := join{left: c.operand("a_"), right: c.operand("b_"), result: out, kept: out.axes()}
	c.require(j.left.rank == out.rank && j.right.rank == out.rank)
	for axis, size := range out.sizes() {
		m, n := j.left.shape[axis], j.right.shape[axis]
		if c.require(max(m, n) == size && (m == n || min(m, n) == 1)); m == n {
			j.leftMatched, j.rightMatched = append(j.leftMatched, axis), append(j.rightMatched, axis)
		}
	}
	return j.job(c)
}

// matrixProduct reads the operands of a product of stacks of matrices.
func (c *sparseCall) matrixProduct(result sparseOperand) join {
	a, b, last := c.operand("a_"), c.operand("b_"), result.rank-1
	j := join{left: a, right: b, result: result, kept: result.axes()[:last]}
	if c.require(last > 0 && a.rank == result.rank && b.rank == result.rank && c.axisSize(c.values, 1) == 1); c.declined {
		return j
	}
	c.require(slices.Equal(a.shape[:last], result.shape[:last]) && a.shape[last] == b.shape[last-1] && b.shape[last] == result.shape[last])
	for axis := range last - 1 {
		if c.require(b.shape[axis] == a.shape[axis] || b.shape[axis] == 1); b.shape[axis] > 1 {
			j.leftMatched, j.rightMatched = append(j.leftMatched, axis), append(j.rightMatched, axis)
		}
	}
	j.leftMatched, j.rightMatched = append(j.leftMatched, last), append(j.rightMatched, last-1)
	return j
}

func matmul(l *launch) *job {
	c, out := withResult(l)
	return c.matrixProduct(out).job(c)
}

// matmulPartial differentiates Σ A[i,k] B[k,j] C[i,j]. It joins A with B, whichever operand the
// derivative is for. Read as a value of [factors], the parameter wrt names the other two operands.
func matmulPartial(l *launch) *job {
	c := &sparseCall{launch: l, values: "out"}
	j, which := c.matrixProduct(c.operand("c_")), factors(l.Int("wrt"))
	operands := []sparseOperand{j.left, j.right, j.result}
	c.require(within(0, len(operands)-1, int(which)))
	for k, a := range operands {
		c.require(k == int(which) && l.Dim("nse") == a.nse || k != int(which) && l.axisSize(a.prefix+"data", 2) == a.nse)
	}
	return c.job(Waits, func() {
		p, left, right := j.params(c, which)
		onto := c.onto(j.result, j.result.axes())
		if which != leftAndRight {
			p.mask = c.keyed(onto, c.Count, false, j.result).entries
			onto = []keyedList{left, right}[which].projection
		}
		c.lookUp(keyedList{c.joined(p, c.Count*onto.size), onto, c.Count}, operands[which])
	})
}

// extract launches sparse.Extract. For each entry of the pattern "at_", it sums the entries of the
// sparse operand that agree with that entry on the given axes.
func extract(l *launch) *job {
	c := &sparseCall{launch: l, values: "out"}
	a, at := c.operand(""), c.operand("at_")
	onto := c.onto(a, l.Ints("axes"))
	c.require(a.rank == at.rank && c.onto(at, l.Ints("axes")) == onto && l.Dim("d") > 0)
	return c.job(Waits, func() { c.lookUp(c.keyed(onto, c.elementsOf(a), false, a), at) })
}
