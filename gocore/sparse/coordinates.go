package sparse

import (
	"cmp"
	"context"
	"math"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
)

// Coordinates writes the coordinates of p's entries into dst, which is NSE × len(Shape),
// in their stored order. None is negative, and those of padding equal the shape.
func Coordinates[I Index](ctx context.Context, dst []I, p Pattern[I]) error {
	if err := cmp.Or(p.check(), check.Length("the result", len(dst), p.NSE(), len(p.Shape))); err != nil {
		return err
	}
	return coordinatesOn(ctx, dst, &p, firstAxes(len(p.Shape)))
}

// A pair key holds both coordinates of an entry of a matrix, as major<<pairShift | minor.
const (
	pairShift = 31
	pairMask  = 1<<pairShift - 1
)

// hasPairKeys reports whether p is a matrix whose sizes fit in the halves of a pair key.
func (p *Pattern[I]) hasPairKeys() bool {
	return len(p.Shape) == 2 && max(p.Shape[0], p.Shape[1]) <= pairMask
}

// pairKeys maps each entry to its pair key, whose major coordinate is that on the given axis.
func (p *Pattern[I]) pairKeys(major int) projection {
	keys := projection{pattern: p, strides: []int{1, 1}}
	keys.strides[major] = 1 << pairShift
	return keys
}

// coordinatesOn is Coordinates with the axes in any order.
func coordinatesOn[I Index](ctx context.Context, dst []I, p *Pattern[I], axes []int) error {
	if p.hasPairKeys() {
		// One pass finds both coordinates.
		sizes := []int{p.Shape[axes[0]], p.Shape[axes[1]]}
		return p.pairKeys(axes[0]).each(ctx, 2*chunkSize, func(keys []int, lo int) {
			pairs := dst[2*lo:]
			for i := keylist.UnpackVector(pairs, keys, pairShift, sizes); i < len(keys); i++ {
				pairs[2*i], pairs[2*i+1] = I(min(uint(keys[i])>>pairShift, uint(sizes[0]))), I(min(keys[i]&pairMask, sizes[1]))
			}
		})
	}
	for column, axis := range axes {
		size, rank := p.Shape[axis], len(axes)
		err := project(p, axis).each(ctx, chunkSize, func(coordinates []int, lo int) {
			for i, c := range coordinates {
				dst[(lo+i)*rank+column] = I(min(uint(c), uint(size)))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Reshape writes the coordinates that p's entries have when the array is reshaped in row-major order, so
// sorted entries stay sorted. The new shape must have as many elements as the old, and at most 2⁶³ − 2.
func Reshape[I Index](ctx context.Context, dst []I, p Pattern[I], shape []int) error {
	rank, result := len(shape), Pattern[I]{Shape: shape}
	if err := cmp.Or(p.check(), check.Length("the result", len(dst), p.NSE(), rank), result.checkLayout()); err != nil {
		return err
	}
	places := project(&p, firstAxes(len(p.Shape))...)
	if size := check.Product(shape...); size != places.size || size == math.MaxInt {
		return check.Invalid("the shapes %v and %v must have the same size, at most 2^63 - 2", p.Shape, shape)
	}
	return places.each(ctx, chunkSize, func(places []int, lo int) {
		for i, place := range places {
			coordinates := dst[(lo+i)*rank:][:rank]
			if place == padding {
				for axis, size := range shape {
					coordinates[axis] = I(size)
				}
				continue
			}
			for axis := rank - 1; axis > 0; axis-- {
				place, coordinates[axis] = place/shape[axis], I(place%shape[axis])
			}
			coordinates[0] = I(place)
		}
	})
}

// Locate copies coordinates to dst, and counts the negative ones from the end. Unlike [Coordinates], it
// allows no padding: a place outside the shape is an error of kind gocore.ErrRange.
func Locate[I Index](dst, coordinates []I, shape []int) error {
	p := Pattern[I]{Shape: shape, Indices: coordinates}
	if err := cmp.Or(p.checkLayout(), check.Length("the result", len(dst), len(coordinates))); err != nil {
		return err
	}
	for at, rank := 0, len(shape); at < len(dst); at += rank {
		for axis, size := range shape {
			c, ok := elem.Wrap(int(coordinates[at+axis]), size)
			if !ok {
				return check.OutOfRange("place %d of the coordinates is %v, which is out of range for the shape %v",
					at/rank, coordinates[at:at+rank], shape)
			}
			dst[at+axis] = I(c)
		}
	}
	return nil
}
