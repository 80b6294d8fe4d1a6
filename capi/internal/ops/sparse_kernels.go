package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/sparse"
)

// sparseOps implements sparseKernels.
type sparseOps[T sparse.Value, I sparse.Index] struct{}

func (sparseOps[T, I]) sumDuplicates(c *table.Call) error {
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.SumDuplicates(c.Context, out, arrayAt[T, I](c, "", i))
	})
}

func (sparseOps[T, I]) add(c *table.Call) error {
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.Add(c.Context, out, arrayAt[T, I](c, "a_", i), arrayAt[T, I](c, "b_", i))
	})
}

func (sparseOps[T, I]) multiply(c *table.Call) error {
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.Multiply(c.Context, out, arrayAt[T, I](c, "a_", i), arrayAt[T, I](c, "b_", i))
	})
}

func (sparseOps[T, I]) matmul(c *table.Call) error {
	return intoResults(c, func(sink sparse.Sink[T, I]) error {
		return bySharing[I](c, "b_", func(first, count int) error {
			left := func(i int) sparse.Array[T, I] { return arrayAt[T, I](c, "a_", first+i) }
			return sparse.MatMul(c.Context, sinkFrom(sink, first), left, arrayAt[T, I](c, "b_", first), count)
		})
	})
}

func (sparseOps[T, I]) matmulPartial(c *table.Call) error {
	return eachElement(c, func(i int) error {
		var x [3]sparse.Array[T, I]
		for k, prefix := range []string{"a_", "b_", "c_"} {
			data := prefix + "data"
			if k == c.Int("wrt") {
				data = "out"
			}
			x[k] = withData[T, I](c, prefix, data, 1, i)
		}
		return sparse.MatMulPartial(c.Context, x[0], x[1], x[2], c.Int("wrt"))
	})
}

// slicesOf returns the slices of count elements of the batch, and marks a if it is sorted.
func slicesOf[I sparse.Index](c *table.Call, a *sparse.Pattern[I], first, count int) sparse.Slices[I] {
	a.Sorted = c.Int("sorted") != 0
	indices := table.At[I](c, "take", first)
	if count > 1 {
		indices = table.Data[I](c, "take")
	}
	return sparse.Slices[I]{Indices: indices, Axis: c.Int("axis"), Mode: sparse.Mode(c.Int("mode"))}
}

// byTake is bySharing for the ops that take slices, whose indices must follow one another.
func byTake[I sparse.Index](c *table.Call, run func(first, count int) error) error {
	if c.Shared("take") {
		return eachElement(c, func(i int) error { return run(i, 1) })
	}
	return bySharing[I](c, "", run)
}

func (sparseOps[T, I]) take(c *table.Call) error {
	return intoResults(c, func(sink sparse.Sink[T, I]) error {
		return byTake[I](c, func(first, count int) error {
			a := arrayAt[T, I](c, "", first)
			s := slicesOf(c, &a.Pattern, first, count)
			return sparse.Take(c.Context, sinkFrom(sink, first), a, s, count)
		})
	})
}

func (sparseOps[T, I]) takeDense(c *table.Call) error {
	return byTake[I](c, func(first, count int) error {
		a, out := arrayAt[T, I](c, "", first), table.At[T](c, "out", first)
		s := slicesOf(c, &a.Pattern, first, count)
		if count > 1 {
			out = table.Data[T](c, "out")
		}
		return sparse.TakeDense(c.Context, out, a, s, count)
	})
}

func (sparseOps[T, I]) takeDenseTranspose(c *table.Call) error {
	return eachElement(c, func(i int) error {
		out := withData[T, I](c, "", "out", c.Dim("d"), i)
		s := slicesOf(c, &out.Pattern, i, 1)
		return sparse.TakeDenseTranspose(c.Context, out, table.At[T](c, "dense", i), s)
	})
}

func (sparseOps[T, I]) extract(c *table.Call) error {
	return eachElement(c, func(i int) error {
		return sparse.Extract(c.Context, table.At[T](c, "out", i), arrayAt[T, I](c, "", i), patternAt[I](c, "at_", i), c.Ints("axes"))
	})
}

func (sparseOps[T, I]) scatter(c *table.Call) error {
	return eachElement(c, func(i int) error {
		return sparse.Scatter(c.Context, table.At[T](c, "out", i), arrayAt[T, I](c, "", i), c.Ints("axes"))
	})
}

func (sparseOps[T, I]) gather(c *table.Call) error {
	return eachElement(c, func(i int) error {
		return sparse.Gather(c.Context, withData[T, I](c, "", "out", c.Dim("d"), i), table.At[T](c, "dense", i), c.Ints("axes"))
	})
}

func (sparseOps[T, I]) contract(c *table.Call) error {
	return eachElement(c, func(i int) error {
		y, a, x := table.At[T](c, "y", i), withData[T, I](c, "", "data", 1, i), table.At[T](c, "x", i)
		return sparse.Contract(c.Context, y, a, x, c.Ints("y_axes"), c.Ints("x_axes"), c.Dim("k"))
	})
}

func (sparseOps[T, I]) sample(c *table.Call) error {
	return eachElement(c, func(i int) error {
		out, y, x := withData[T, I](c, "", "out", 1, i), table.At[T](c, "y", i), table.At[T](c, "x", i)
		return sparse.Sample(c.Context, out, y, x, c.Ints("y_axes"), c.Ints("x_axes"), c.Dim("k"))
	})
}

func sparseMax[T sparse.Ordered, I sparse.Index](c *table.Call) error {
	return sparse.Max(c.Context, table.Data[T](c, "out"), arrayAt[T, I](c, "", 0), c.Ints("axes"))
}

func sparseSoftmax[T float32 | float64, I sparse.Index](c *table.Call) error {
	return sparse.Softmax(c.Context, table.Data[T](c, "out"), arrayAt[T, I](c, "", 0), c.Ints("axes"))
}

func sparseCoordinates[I sparse.Index](c *table.Call) error {
	return sparse.Coordinates(c.Context, table.Data[I](c, "out"), patternAt[I](c, "", 0))
}

func sparsePositions[I sparse.Index](c *table.Call) error {
	return sparse.Positions(table.Data[I](c, "out"), table.Data[I](c, "take"), c.Int("size"), sparse.Mode(c.Int("mode")))
}
