package sparse

import (
	"cmp"
	"context"
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// MatMulPartial differentiates the trilinear form Σ A[i,k] B[k,j] C[i,j] with respect to the data of
// one operand: wrt is 0 for a, 1 for b and 2 for c. It overwrites that operand's data, and reads those
// of the other two. The shapes are those of C = A B in [MatMul].
//
// For c, the result is the masked product: A B at the entries of c. For a and b, the results are the
// gradients of A B for the cotangent C. None of them forms A B. The time for an entry A[i,k] is about
// the length of row k of B or of row i of C, whichever is shorter. So the masked square of a graph of m
// edges takes at most about m^1.5 steps, whatever its degrees.
func MatMulPartial[T Value, I Index](ctx context.Context, a, b, c Array[T, I], wrt int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	x, err := matchShapes(a.Shape, b.Shape, c.Shape)
	if err = cmp.Or(checkScalars(&a, &b, &c), err, check.Between("wrt", wrt, 0, 2)); err != nil {
		return err
	}
	rank, operands := len(a.Shape), [3]*Array[T, I]{&a, &b, &c}
	result, last := *operands[wrt], withAxis(x.shared, rank-1)
	// common[i][j] lists the axes of operand i that it has in common with operand j.
	common := [3][3][]int{{1: x.left, 2: x.rows}, {0: x.right, 2: last}, {0: x.rows, 1: last}}
	u, v := (wrt+1)%3, (wrt+2)%3
	for _, pair := range [][2]int{{u, wrt}, {v, wrt}, {u, v}, {v, u}} {
		i, j := pair[0], pair[1]
		if err := operands[i].semiJoin(ctx, &mem, common[i][j], keyAxes{&operands[j].Pattern, common[j][i]}); err != nil {
			return err
		}
	}
	for _, operand := range operands {
		if *operand, err = asCanonical(ctx, &mem, *operand); err != nil {
			return err
		}
	}
	if wrt == 1 && c.NSE() <= 8*b.NSE() {
		// Aᵀ C at the entries of b sorts only a. But it reads whole rows of c, so those should be short.
		err = maskedProduct(ctx, matrixOf(&a, x.left, x.rows), matrixOf(&c, x.rows, x.cols), matrixOf(&b, x.right, x.cols), false)
	} else if wrt == 1 {
		// Cᵀ = Bᵀ Aᵀ makes b the left operand, so that only one worker writes each of its entries.
		cols := withAxis(x.spread, rank-2)
		err = maskedProduct(ctx, matrixOf(&b, last, x.right), matrixOf(&a, x.left, cols), matrixOf(&c, last, cols), true)
	} else {
		err = maskedProduct(ctx, matrixOf(&a, x.rows, x.left), matrixOf(&b, x.right, x.cols), matrixOf(&c, x.rows, x.cols), wrt == 0)
	}
	if found := operands[wrt]; err == nil && unsafe.SliceData(found.Data) != unsafe.SliceData(result.Data) {
		// The values went into a copy of the operand, so move them to the caller's entries.
		return Extract(ctx, result.Data, *found, result.Pattern, firstAxes(rank))
	}
	return err
}

// A matrix is an array whose axes are gathered into rows and columns.
type matrix[T Value] struct {
	rows, cols keyAxes
	data       []T
}

func matrixOf[T Value, I Index](a *Array[T, I], rows, cols []int) matrix[T] {
	return matrix[T]{keyAxes{&a.Pattern, rows}, keyAxes{&a.Pattern, cols}, a.Data}
}

// maskedProduct sets c's data to A B at its entries, or if byLeft is set, a's data to C Bᵀ at its
// entries. All three must be canonical.
func maskedProduct[T Value](ctx context.Context, a, b, c matrix[T], byLeft bool) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	f, err := newRightOperand(ctx, &mem, b.rows, b.cols, b.data)
	if err != nil {
		return err
	}
	s, err := newLeftOperand(ctx, &mem, f, a.rows, a.cols)
	if err != nil {
		return err
	}
	mask, err := s.codec.order(ctx, &mem, c.rows)
	if err != nil {
		return err
	}
	columns, err := f.outer.encode(ctx, &mem, c.cols)
	if err != nil {
		return err
	}
	result := c.data
	if byLeft {
		result = a.data
	}
	if err := fill(ctx, result, 0); err != nil {
		return err
	}
	return parallel.ForWith(ctx, len(s.bounds)-1, 1, func(mem *scratch.Arena) parallel.Body {
		// A dense copy of one row of C, or of A B. Column -1, which is padding, goes to the extra element at
		// the front.
		row := scratch.Zeros[T](mem, f.outer.count+1)
		var wanted []int
		var found []rowEntry[T]
		reader := termReader[T]{mem: mem, rightOperand: f, leftOperand: s, data: a.data}
		return func(chunk, _ int) error {
			end := keylist.LowerBound(mask.Keys, s.Keys[s.bounds[chunk]])
			reader.eachRow(chunk, func(lo int, terms []scaledRow[T]) {
				first := end
				for ; end < len(mask.Keys) && mask.Keys[end] <= s.Keys[lo]; end++ {
					first += vec.OneIf(mask.Keys[end] < s.Keys[lo])
				}
				wanted, found = scratch.Grow(mem, wanted[:0], end-first), scratch.Grow(mem, found[:0], end-first)
				for i := first; i < end; i++ {
					entry := mask.Entry(i)
					wanted = append(wanted, columns.keys[entry])
					if at := &row[1+columns.keys[entry]]; byLeft {
						*at = c.data[entry]
					} else {
						*at = 0 // earlier rows may have left a sum here
					}
				}
				for i, t := range terms {
					if (lo+i)%64 == 0 && ctx.Err() != nil {
						break
					}
					entries := f.entries[t.lo:t.hi]
					if len(entries) > searchCost*len(wanted) {
						entries = searchColumns(found, entries, wanted)
					}
					if !byLeft {
						addScaledRow(row[1:], entries, t.scale)
					} else if sum := dotRow(entries, row[1:]); sum == sum {
						a.data[s.Entry(lo+i)] = sum
					} else { // the NaN may be an infinity of b times a zero that c does not store
						a.data[s.Entry(lo+i)] = dotRow(searchColumns(found, f.entries[t.lo:t.hi], wanted), row[1:])
					}
				}
				for i, col := range wanted {
					if byLeft {
						row[1+col] = 0
					} else {
						c.data[mask.Entry(first+i)] = row[1+col]
					}
				}
			})
			return ctx.Err()
		}
	})
}

// searchCost is about how many entries can be multiplied in the time that it takes to find one.
const searchCost = 24

// searchColumns appends to found the entries that a row has at some columns, by bisection. The row is
// sorted, and is not empty.
func searchColumns[T any](found, entries []rowEntry[T], columns []int) []rowEntry[T] {
	for _, col := range columns {
		at := 0
		for n := len(entries); n > 1; n -= n / 2 {
			at += n / 2 & -vec.OneIf(int(entries[at+n/2].col) <= col)
		}
		if int(entries[at].col) == col {
			found = append(found, entries[at])
		}
	}
	return found
}

func dotRow[T Value](entries []rowEntry[T], row []T) (sum T) {
	for _, c := range entries {
		sum = elem.Plus(sum, c.value*row[c.col])
	}
	return sum
}

func addScaledRow[T Value](row []T, entries []rowEntry[T], scale T) {
	for _, c := range entries {
		row[c.col] = elem.Plus(row[c.col], scale*c.value)
	}
}
