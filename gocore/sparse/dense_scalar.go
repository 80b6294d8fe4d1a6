package sparse

func termKernel[T Value](int) func(y, x []T, terms []term[T], k int) { return addTerms[T] }

func dotKernel[T Value](int) func(out, y, x []T, rows, cols []int, k int) { return dotRows[T] }
