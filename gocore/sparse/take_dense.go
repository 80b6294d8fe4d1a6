package sparse

import (
	"context"

	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// TakeDense is [Take] into dense results, which follow one another in out.
func TakeDense[T Value, I Index](ctx context.Context, out []T, a Array[T, I], s Slices[I], groups int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	d, err := newDenseSlices(ctx, &mem, &a, s, groups, len(out))
	if err != nil || len(out) == 0 {
		return err
	}
	if err := fill(ctx, out, 0); err != nil {
		return err
	}
	block := a.Block
	err = parallel.ForWith(ctx, len(s.Indices), d.grain(64+block), func(mem *scratch.Arena) parallel.Body {
		buffer := d.places.buffer(mem)
		return func(lo, hi int) error {
			for slice := lo; slice < hi; slice++ {
				dense := out[d.start(slice)*block:]
				d.walk(buffer, slice, func(places []int, lo int) { addRows(dense, places, a.Data[lo*block:], block) })
			}
			return nil
		}
	})
	if err != nil {
		return err
	}
	return eachRepeat(ctx, d, out, block, func(first, repeat []T) { copy(repeat, first) })
}

// TakeDenseTranspose is the transpose of [TakeDense] as a linear map. It sets the data of each entry of
// out to the sum of the dense array's values at the places to which TakeDense copies that entry.
func TakeDenseTranspose[T Value, I Index](ctx context.Context, out Array[T, I], dense []T, s Slices[I]) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	d, err := newDenseSlices(ctx, &mem, &out, s, 1, len(dense))
	if err != nil {
		return err
	}
	if err := fill(ctx, out.Data, 0); err != nil || len(dense) == 0 {
		return err
	}
	if len(d.repeats) > 0 {
		dense = append(scratch.Make[T](&mem, len(dense))[:0], dense...)
		if err := eachRepeat(ctx, d, dense, out.Block, addTo[T]); err != nil {
			return err
		}
	}
	// This loop runs on one thread, because repeated slices add to the same entries.
	block, buffer := out.Block, d.places.buffer(&mem)
	for slice := 0; slice < len(s.Indices) && ctx.Err() == nil; slice++ {
		from := dense[d.start(slice)*block:]
		d.walk(buffer, slice, func(places []int, lo int) {
			for i, place := range places {
				if place != padding {
					addTo(out.Data[(lo+i)*block:][:block], from[place*block:])
				}
			}
		})
	}
	return ctx.Err()
}

// denseSlices maps the entries of a selection to their places in dense results.
type denseSlices struct {
	*selection
	places       projection   // from an entry to its offset from the start of its slice
	perGroup     int          // the number of slices in a group
	stride, size int          // the distance between two slices, and the size of a group's result
	repeats      []repetition // slices that walk skips, to be copied from an earlier one; empty unless copying is quicker
}

// A repetition is two slices with the same index.
type repetition struct{ first, repeat int }

func newDenseSlices[T Value, I Index](
	ctx context.Context, mem *scratch.Arena, a *Array[T, I], s Slices[I], groups, length int,
) (*denseSlices, error) {
	found, err := prepareTake(ctx, mem, a, s, groups)
	if err != nil {
		return nil, err
	}
	shape := takenShape(a.Shape, s.Axis, len(s.Indices)/groups)
	result := project(&Pattern[I]{Shape: shape}, firstAxes(len(shape))...)
	stride := result.strides[s.Axis]
	result.strides[s.Axis] = 0
	d := &denseSlices{found, found.with(result.strides), shape[s.Axis], stride, result.size, nil}
	if err := check.Length("the dense array", length, groups, result.size, a.Block); err != nil {
		return nil, err
	}
	if length > 0 && found.entries > 2*a.NSE()+groups*result.size {
		// Slices repeat, and hold so many duplicates that copying a dense slice is quicker than summing
		// it again.
		return d, d.findRepeats(ctx, mem)
	}
	return d, nil
}

// findRepeats lists in d.repeats each slice that has the index of an earlier one, and empties it.
func (d *denseSlices) findRepeats(ctx context.Context, mem *scratch.Arena) error {
	_, o, err := sortByKey(ctx, mem, d.positions)
	d.repeats = scratch.Make[repetition](mem, len(o.Keys))[:0]
	for i, first := 1, 0; i < len(o.Keys); i++ {
		if o.Keys[i] != o.Keys[first] {
			first = i
			continue
		}
		d.repeats = append(d.repeats, repetition{o.Entry(first), o.Entry(i)})
		d.empty(o.Entry(i))
	}
	return err
}

// eachRepeat calls do with the contiguous pieces of both slices of each repetition.
func eachRepeat[T any](ctx context.Context, d *denseSlices, dense []T, block int, do func(first, repeat []T)) error {
	for _, r := range d.repeats {
		first, repeat := dense[d.start(r.first)*block:], dense[d.start(r.repeat)*block:]
		for at := 0; at < d.size; at += d.perGroup * d.stride {
			do(first[at*block:][:d.stride*block], repeat[at*block:][:d.stride*block])
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (d *denseSlices) start(slice int) int {
	return slice/d.perGroup*d.size + slice%d.perGroup*d.stride
}

func (d *denseSlices) walk(buffer []int, slice int, body blockBody) {
	for _, sp := range d.of(slice) {
		d.places.walk(buffer, sp.lo, sp.hi, body)
	}
}
