package sparse

import (
	"cmp"
	"context"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/check"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Submatrix writes the given rows and columns of a, which are its last two axes, into out. An index may
// repeat, and a negative one counts from the end. One out of range is an error of kind gocore.ErrRange.
func Submatrix[T Value, I Index](ctx context.Context, out, a Array[T, I], rows, columns []I) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	down := len(a.Shape) - 2 // the axis of the rows
	if down < 0 || !slices.Equal(out.Shape, append(a.Shape[:down:down], len(rows), len(columns))) {
		return 0, check.Invalid("%d rows and %d columns of the shape %v do not make %v", len(rows), len(columns), a.Shape, out.Shape)
	}
	if err := cmp.Or(a.check(), out.checkAgainst(&a)); err != nil {
		return 0, err
	}
	if err := cmp.Or(checkRange("rows", rows, a.Shape[down]), checkRange("columns", columns, a.Shape[down+1])); err != nil {
		return 0, err
	}
	wanted := allAxesOf(&Pattern[I]{Shape: a.Shape[down : down+1], Indices: rows})
	// Take finds the rows of a compressed or sorted matrix directly. It would scan any other array.
	if down > 0 || !a.compressed() && !a.Sorted {
		if err := a.semiJoin(ctx, &mem, []int{down}, wanted); err != nil {
			return 0, err
		}
	}
	// Rows that are wanted more than once are repeated last, after the columns have been taken. So no
	// step has more entries than a or out.
	distinct, ranks, err := distinctRows[I](ctx, &mem, wanted)
	if err != nil {
		return 0, err
	}
	steps := []Slices[I]{{Indices: rows, Axis: down}, {Indices: columns, Axis: down + 1}}
	if len(distinct) < len(rows) {
		steps[0].Indices = distinct
		steps = append(steps, Slices[I]{Indices: ranks, Axis: down})
	}
	for _, s := range steps[:len(steps)-1] {
		if a, err = takeTemporary(ctx, &mem, a, s); err != nil {
			return 0, err
		}
	}
	return Select(ctx, out, a, steps[len(steps)-1])
}

func checkRange[I Index](name string, indices []I, size int) error {
	for i, index := range indices {
		if _, ok := elem.Wrap(int(index), size); !ok {
			return check.OutOfRange("%s[%d] is %d, which is out of range for an axis of size %d", name, i, index, size)
		}
	}
	return nil
}

// distinctRows returns the distinct wanted rows in ascending order, and each wanted row's index in that
// list.
func distinctRows[I Index](ctx context.Context, mem *scratch.Arena, wanted keyAxes) (distinct, ranks []I, err error) {
	c, o, err := sortByKey(ctx, mem, wanted)
	distinct, ranks = scratch.Make[I](mem, len(o.Keys))[:0], scratch.Make[I](mem, len(o.Keys))
	for i, key := range o.Keys {
		if i == 0 || key != o.Keys[i-1] {
			distinct = append(distinct, I(c.fields[0].of(key)))
		}
		ranks[o.Entry(i)] = I(len(distinct) - 1)
	}
	return distinct, ranks, err
}

// takeTemporary returns slices of a as a temporary array with no padding. Rows of a compressed array
// stay compressed.
func takeTemporary[T Value, I Index](ctx context.Context, mem *scratch.Arena, a Array[T, I], s Slices[I]) (part Array[T, I], err error) {
	shape := slices.Clone(a.Shape)
	shape[s.Axis] = len(s.Indices)
	// The first try has room for twice as many entries as average slices have, which is nearly always
	// enough.
	room := int(min(2*float64(len(s.Indices))/float64(a.Shape[s.Axis]+1), 1)*float64(a.NSE())) + blockSize
	err = Take(ctx, func(_ int, write func(Array[T, I]) (int, error)) (err error) {
		for range 2 {
			part = temporary[T, I](mem, shape, room, a.Block)
			if a.compressed() && s.Axis == 0 {
				part.Indices, part.Indptr = part.Indices[:room], scratch.Make[I](mem, shape[0]+1)
			}
			if room, err = write(part); err != ErrRoom {
				break
			}
		}
		return err
	}, a, s, 1)
	if err != nil {
		return part, err
	}
	part.Indices, part.Data = part.Indices[:room*(len(shape)-vec.OneIf(part.compressed()))], part.Data[:room*a.Block]
	part.Sorted = true
	return part, nil
}
