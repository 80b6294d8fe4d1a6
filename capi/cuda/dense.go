//go:build cuda

package cuda

import "math/bits"

// The ops between a sparse array and dense ones.

func contract(l *launch) *job {
	c := &sparseCall{launch: l, values: "data"}
	return c.contraction(c.readProduct("data"))
}

func scatter(l *launch) *job {
	c := &sparseCall{launch: l, values: "data"}
	a := c.operand("")
	p := denseParams{pattern: a.pattern, toY: c.onto(a, l.Ints("axes")), data: l.Place("data"), y: l.Place("out"), x: -1, columns: l.Dim("d")}
	c.require(p.toY.size == l.Dim("size") && p.columns > 0)
	return c.contraction(p)
}

func (c *sparseCall) contraction(p denseParams) *job {
	return c.job(Queued, func() {
		c.fillOperand(p.y, 0)
		p.groupLog = groupLog(p.columns)
		c.startRuns("contract", p, ceilDiv(p.columns, 1<<p.groupLog))
	})
}

func sample(l *launch) *job {
	c := &sparseCall{launch: l, values: "out"}
	p := c.readProduct("out")
	p.groupLog = groupLog(ceilDiv(p.columns, 4))
	return c.job(Queued, func() { c.startRuns("sample", p, 1) })
}

// groupLog returns the base-2 logarithm of the least group that has this many threads, or of a warp.
func groupLog(threads int) int { return min(bits.Len(uint(threads-1)), 5) }

// startRuns queues a kernel that uses find_run, in which blocksAcross blocks take each entry.
func (c *sparseCall) startRuns(kernel string, p denseParams, blocksAcross int) {
	const busyThreads, entryBytes = 1 << 18, 24 // enough threads to fill a large GPU, and the size of an Entry
	entries, size := c.Count*p.pattern.nse, 1<<p.groupLog
	// With runs as long as a group, every thread finds one entry. They are shorter if threads would be few.
	p.run = leastRun * max(min(size, entries*size*blocksAcross/busyThreads)/leastRun, 1)
	perBlock := blockSize / size * p.run
	c.start(c.typed(kernel), ceilDiv(entries, perBlock)*blocksAcross*blockSize, perBlock*entryBytes, wordsOf(p))
}

// readProduct reads the operands of sparse_contract or sparse_sample.
func (c *sparseCall) readProduct(data string) denseParams {
	a := c.operand("")
	p := denseParams{
		pattern: a.pattern, toY: c.onto(a, c.Ints("y_axes")), toX: c.onto(a, c.Ints("x_axes")),
		data: c.Place(data), y: c.Place("y"), x: c.Place("x"), columns: c.Dim("k"),
	}
	c.require(p.toY.size == c.Dim("rows") && p.toX.size == c.Dim("cols") && p.columns > 0)
	return p
}

func gather(l *launch) *job {
	c := &sparseCall{launch: l, values: "out"}
	a := c.operand("")
	p := listParams{pattern: a.pattern, projection: c.onto(a, l.Ints("axes")), list: c.noEntries(), data: l.Place("out"), dense: l.Place("dense")}
	c.require(p.projection.size == l.Dim("size") && p.list.block > 0)
	return c.job(Queued, func() { c.start("look_up", c.Count*a.nse*p.list.block, 0, wordsOf(p)) })
}

func coordinates(l *launch) *job {
	c := &sparseCall{launch: l}
	a := c.operand("")
	c.require(l.Dim("rank") == a.rank)
	return c.job(Queued, func() {
		c.start("coordinates", c.Count*a.nse, 0, wordsOf(listParams{pattern: a.pattern, data: l.Place("out")}))
	})
}
