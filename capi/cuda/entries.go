//go:build cuda

package cuda

// The steps from which sparse.go builds its ops. Their memory is proportional to the entries and
// their products.

// A keyedList is a list of an operand's entries, sorted by key, with no padding and no duplicates.
type keyedList struct {
	entries
	projection projection
	elements   int // the size of the batch, or 1 if the whole batch shares the entries
}

// noEntries returns an empty list for the call's values.
func (c *sparseCall) noEntries() entries {
	return entries{block: c.axisSize(c.values, 1), valueBytes: c.DType(c.values).Size()}
}

// newEntries allocates a list of n entries. Real keys are below padding, which is the key of an unused slot.
func (c *sparseCall) newEntries(n, padding int) entries {
	list := c.noEntries()
	if float64(n)*float64(list.block*list.valueBytes) > maxKeys {
		c.fail(errNeedsHost)
	}
	list.n, list.padding, list.keys = n, padding, newScratch[int](c.launch, n)
	list.values = newScratch[byte](c.launch, n*list.block*list.valueBytes)
	return list
}

// elementsOf returns 1 if the whole batch shares an operand, and else the size of the batch.
func (c *sparseCall) elementsOf(a sparseOperand) int {
	if c.Elements(a.prefix+"data") == 1 && c.Elements(a.prefix+"indices") == 1 && (a.compressed == 0 || c.Elements(a.prefix+"indptr") == 1) {
		return 1
	}
	return c.Count
}

// keyed returns the sum of some operands under one projection. If keysOnly is set, their values are
// not read.
func (c *sparseCall) keyed(onto projection, elements int, keysOnly bool, operands ...sparseOperand) keyedList {
	n := 0
	for _, a := range operands {
		n += elements * a.nse
	}
	list := c.newEntries(n, elements*onto.size)
	p := listParams{projection: onto, list: list, elements: elements, data: -1}
	for _, a := range operands {
		if p.pattern = a.pattern; !keysOnly {
			p.data = c.Place(a.prefix + "data")
		}
		values := elements * a.nse * list.block
		c.start("list", values, 0, wordsOf(p))
		p.list.keys, p.list.values = p.list.keys.plus(elements*a.nse), p.list.values.plus(values*list.valueBytes)
	}
	return keyedList{c.merged(list), onto, elements}
}

// merged sorts a list, adds up the values of equal keys, and drops padding.
func (c *sparseCall) merged(list entries) entries {
	// One thread adds up all the values of a key, about 32 times slower than the host would. So a call
	// with a run of more than longestRun equal keys goes to the host.
	p := mergeParams{from: list, slots: newScratch[int](c.launch, list.n+1), longestRun: 1024 + list.n/32}
	p.from.keys, p.origins = c.sort(list.keys, list.n, list.padding)
	c.start("merge_mark", list.n+1, 0, wordsOf(p))
	distinct := c.total(p.slots, list.n)
	if distinct > list.n { // merge_mark counts a run that is too long as list.n+1 keys
		c.fail(errNeedsHost)
	}
	p.to = c.newEntries(distinct, list.padding)
	c.start(c.typed("merge"), list.n*list.block, 0, wordsOf(p))
	return p.to
}

// joined returns the merged products of the matching entries. The last argument bounds their keys.
func (c *sparseCall) joined(p joinParams, padding int) entries {
	p.firsts, p.starts = newScratch[int](c.launch, p.left.n), newScratch[int](c.launch, p.left.n+1)
	c.start("join_count", p.left.n+1, 0, wordsOf(p))
	products := c.total(p.starts, p.left.n)
	// The kernels store and sort every product. Where many fall on each entry, the host's sums are faster.
	if products > 1<<20+32*(p.left.n+p.right.n+c.Count*c.axisSize(c.values, 2)) {
		c.fail(errNeedsHost)
	}
	p.products = c.newEntries(products, padding)
	c.start(c.typed("join"), p.products.n*p.products.block, 0, wordsOf(p))
	return c.merged(p.products)
}

// rekey returns the rekeying to new strides, for keys that are flat indices over a's axes in the
// given order.
func rekey(a sparseOperand, order []int, strides [maxRank]int, perElement int) rekeying {
	r := rekeying{rank: len(order), perElement: perElement}
	for i, axis := range order {
		r.sizes[i], r.strides[i] = a.shape[axis], strides[axis]
	}
	return r
}

// lookUp sets the operand "out" to the values of a list at the entries of a pattern.
func (c *sparseCall) lookUp(list keyedList, at sparseOperand) {
	p := listParams{pattern: at.pattern, projection: list.projection, list: list.entries, elements: list.elements, data: c.Place("out"), dense: -1}
	c.start("look_up", c.Count*at.nse*list.block, 0, wordsOf(p))
}

// emit stores a merged list as the sparse result. If it does not fit, the call goes to the host,
// which reports the error.
func (c *sparseCall) emit(list entries, out sparseOperand) {
	p := emitParams{pattern: out.pattern, list: list, size: list.padding / c.Count}
	p.starts, p.fault = newScratch[int](c.launch, c.Count+1), zeros[int32](c.launch, 1)
	c.start("emit_starts", c.Count+1, 0, wordsOf(p))
	c.start("emit_counts", c.Count*(1+out.compressed*out.shape[0]), 0, wordsOf(p))
	c.start("emit_entries", c.Count*out.nse*list.block, 0, wordsOf(p))
	if list.n > out.nse {
		c.useHostIfSet(p.fault)
	}
}
