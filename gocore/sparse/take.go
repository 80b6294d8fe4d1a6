package sparse

import (
	"context"
	"slices"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A Sink receives a batch of sparse results. It is called once for each i, perhaps concurrently, and
// calls write with the array that is to hold result i. It may call write again, as after [ErrRoom].
type Sink[T Value, I Index] func(i int, write func(out Array[T, I]) (count int, err error)) error

// Take writes the slices of a into a sparse result, which has a's shape, except that the size of s.Axis
// is the number of slices in a group.
//
// The slices are in groups of equal size, each with its own result, so that a batch
// shares one search through a.
func Take[T Value, I Index](ctx context.Context, sink Sink[T, I], a Array[T, I], s Slices[I], groups int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if groups == 1 && s.Axis > 0 && s.Axis == len(a.Shape)-1 {
		return sink(0, func(out Array[T, I]) (int, error) { return takeColumns(ctx, &out, &a, s) })
	}
	found, err := prepareTake(ctx, &mem, &a, s, groups)
	if err != nil {
		return err
	}
	if found.entries > 2*a.NSE() {
		// Slices repeat, so duplicates are added first, and not again for each repeat.
		if err := a.check(); err != nil {
			return err
		}
		if a, err = asCanonical(ctx, &mem, a); err != nil {
			return err
		}
		a.Sorted = true
		if found, err = prepareTake(ctx, &mem, &a, s, groups); err != nil {
			return err
		}
	}
	n := len(s.Indices) / groups
	return parallel.For(ctx, groups, blockSize/(n+16), func(lo, hi int) error {
		for g := lo; g < hi; g++ {
			part := found.group(g*n, n)
			err := sink(g, func(out Array[T, I]) (int, error) {
				if err := checkTaken(&out, &a, s.Axis, n); err != nil {
					return 0, err
				}
				if s.Axis == 0 && len(a.Shape) == 2 {
					if count, err := copyRows(ctx, &out, &a, &part); err != errUnsorted {
						return count, err
					}
				}
				return takeEntries(ctx, &out, &a, &part, s.Axis)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// prepareTake checks the operands, and finds the slices.
func prepareTake[T Value, I Index](ctx context.Context, mem *scratch.Arena, a *Array[T, I], s Slices[I], groups int) (*selection, error) {
	if groups < 1 || len(s.Indices)%groups != 0 {
		return nil, check.Invalid("%d indices do not make %d equal groups", len(s.Indices), groups)
	}
	if err := a.checkLengths(); err != nil {
		return nil, err
	}
	return selectSlices(ctx, mem, &a.Pattern, s, groups)
}

// takenShape returns the shape of n slices along an axis.
func takenShape(shape []int, axis, n int) []int {
	shape = slices.Clone(shape)
	shape[axis] = n
	return shape
}

// checkTaken checks that out can hold n slices of a along an axis.
func checkTaken[T Value, I Index](out, a *Array[T, I], axis, n int) error {
	if shape := takenShape(a.Shape, axis, n); !slices.Equal(out.Shape, shape) {
		return check.Invalid("the result has the shape %v, but needs %v", out.Shape, shape)
	}
	return out.checkAgainst(a)
}

// startsOf sets dst to where each slice begins, and then to where the last one ends, if their entries are listed one
// after another. It returns the number of entries, which may be too large for dst.
func startsOf[N Index | int](ctx context.Context, dst []N, s *selection) (total int, err error) {
	if s.slices == nil {
		for i, sp := range s.spans {
			dst[i], total = N(total), total+sp.hi-sp.lo
		}
	}
	for i := 0; i < len(s.slices) && ctx.Err() == nil; i++ {
		dst[i] = N(total)
		for _, sp := range s.of(i) {
			total += sp.hi - sp.lo
		}
	}
	dst[s.n] = N(total)
	return total, ctx.Err()
}

// isCanonicalCSR reports whether the columns of each row ascend strictly, from 0 to below size. It
// counts the descents in the whole list of columns, which vectorises, and subtracts those at the start
// of a row.
func isCanonicalCSR[I Index](columns, indptr []I, size int) bool {
	if canonical, known := keylist.CanonicalRowsVector(columns, indptr, size); known {
		return canonical
	}
	all := columns[indptr[0]:indptr[len(indptr)-1]]
	i, descents := keylist.DescentsVector(all, true)
	for ; i+1 < len(all); i++ {
		descents += vec.OneIf(all[i] >= all[i+1])
	}
	for row, end := range indptr[1:] {
		start := indptr[row]
		if start == end {
			continue
		}
		if columns[start] < 0 || int(columns[end-1]) >= size {
			return false
		}
		if start > indptr[0] {
			descents -= vec.OneIf(columns[start-1] >= columns[start])
		}
	}
	return descents == 0
}

// takeEntries lists the entries of the slices, and leaves the rest to SumDuplicates.
func takeEntries[T Value, I Index](ctx context.Context, out, a *Array[T, I], s *selection, axis int) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	n, rank, block := s.n, len(a.Shape), a.Block
	starts := scratch.Make[int](&mem, n+1)
	if count, err = startsOf(ctx, starts, s); err != nil {
		return 0, err
	}
	list := temporary[T, I](&mem, out.Shape, count, block)
	axes := make([]projection, rank)
	for i := range axes {
		strides := make([]int, rank)
		strides[i] = vec.OneIf(i != axis)
		axes[i] = s.with(strides)
	}
	err = parallel.ForWith(ctx, n, grainFor(block)*n/(starts[n]+1)+1, func(mem *scratch.Arena) parallel.Body {
		buffer := axes[0].buffer(mem)
		return func(lo, hi int) error {
			for slice := lo; slice < hi; slice++ {
				at := starts[slice]
				for _, sp := range s.of(slice) {
					copy(list.Data[at*block:], a.Data[sp.lo*block:sp.hi*block])
					for i, coordinate := range axes {
						base, size := slice*vec.OneIf(i == axis), out.Shape[i]
						coordinate.walk(buffer, sp.lo, sp.hi, func(coordinates []int, lo int) {
							// On the sliced axis, c is 0 and base is the coordinate. Padding, which is -1, becomes size.
							dst := list.Indices[(at+lo-sp.lo)*rank+i:]
							for j, c := range coordinates {
								dst[j*rank] = I(min(uint(c|base), uint(size)))
							}
						})
					}
					at += sp.hi - sp.lo
				}
			}
			return nil
		}
	})
	if err != nil {
		return 0, err
	}
	return SumDuplicates(ctx, *out, list)
}
