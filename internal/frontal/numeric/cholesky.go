package numeric

import (
	"gophax/internal/frontal"
	"gophax/internal/parallel"
)

// leafWidth is how many columns of a symmetric front are eliminated without the product kernel.
const leafWidth = 24

// ldl eliminates every fully summed column of a symmetric front. It takes one step (stepWidth columns) at a
// time, is left-looking within the step, and then updates the rest of the front by one product.
func (f *Front[T]) ldl() (err error) {
	a, size := triangle[T](f.A), f.size
	ld := f.matrix(&f.panel, size, min(stepWidth, f.summed)) // the step's columns of L D
	for i := range f.leaks {
		f.leaks[i] = a.column(i)[i]
	}
	for lo := 0; lo < f.summed; lo += stepWidth {
		hi := min(lo+stepWidth, f.summed)
		if size-hi >= wideFront && f.leaks == nil {
			err = f.ldlStepByRows(ld, lo, hi)
		} else {
			err = f.ldlStep(ld, lo, hi)
		}
		if err == nil && hi < size {
			err = f.subtractLower(a.from(alignedRow(hi), lo), ld.from(hi, 0), hi-lo, hi, size)
		}
		if err != nil {
			return err
		}
	}
	for i := f.summed; i < len(f.leaks); i++ {
		a.column(i)[i] = f.leaks[i]
	}
	return nil
}

// ldlStep factors the columns from lo up to hi, and updates no later column. It sets ld to their part of L D.
func (f *Front[T]) ldlStep(ld Matrix[T], lo, hi int) error {
	a := triangle[T](f.A)
	for leaf := lo; leaf < hi; leaf += leafWidth {
		end := min(leaf+leafWidth, hi)
		if err := f.subtractLower(a.from(alignedRow(leaf), lo), ld.from(leaf, 0), leaf-lo, leaf, end); err != nil {
			return err
		}
		if err := f.ldlLeaf(a.from(leaf, leaf), ld.from(leaf, leaf-lo), leaf, end-leaf); err != nil {
			return err
		}
	}
	return nil
}

// ldlStepByRows is [Front.ldlStep] for a tall step. Once the block on the diagonal is factored, each block of
// rows below it is a triangular solve that stays in one thread's cache.
func (f *Front[T]) ldlStepByRows(ld Matrix[T], lo, hi int) error {
	a, k, rows := triangle[T](f.A).from(lo, lo), hi-lo, f.size-hi
	// The diagonal block is factored in a copy, because the kernels write past its last row.
	top := Front[T]{workspace: f.workspace, A: f.matrix(&f.mirror, k, k), size: k, leastPivot: f.leastPivot}
	clear(top.A.data)
	for j := range k {
		copy(top.A.Column(j, j, k), a.Column(j, j, k))
	}
	ld = ld.from(lo, 0)
	if err := top.ldlStep(ld, 0, k); err != nil {
		return err
	}
	for j := range k {
		copy(a.Column(j, j, k), top.A.Column(j, j, k))
	}
	return parallel.For(f.ctx, rows, blockRows, func(from, to int) error {
		l, reduced, m := a.from(k+from, 0), ld.from(k+from, 0), to-from
		for leaf := 0; leaf < k; leaf += leafWidth {
			end := min(leaf+leafWidth, k)
			earlier := update[T]{c: l.from(0, leaf), a: l, b: ld.data[leaf:], down: 1, across: ld.stride, m: m, n: end - leaf, k: leaf}
			earlier.applyToRows(nil, nil, 0, m) // too few columns to need a buffer
			for j := leaf; j < end; j++ {
				subtractColumns(reduced.Column(j, 0, m), l.Column(j, 0, m), l.from(0, leaf), ld.from(j, leaf).data, ld.stride, j-leaf)
				scale(l.Column(j, 0, m), reduced.Column(j, 0, m), a.At(j, j))
			}
		}
		return nil
	})
}

// ldlLeaf eliminates k columns of the front. l and ld begin at the diagonal entry (first, first).
func (f *Front[T]) ldlLeaf(l, ld Matrix[T], first, k int) error {
	for j, rows := 0, f.size-first; j < k; j++ {
		column, reduced := l.Column(j, j, rows), ld.Column(j, j, rows)
		subtractColumns(reduced, column, l.from(j, 0), ld.data[j:], ld.stride, j)
		if f.leaks != nil {
			sumPivot(reduced, f.leaks[first+j:])
		}
		if err := f.checkPositive(reduced[0]); err != nil {
			return err
		}
		column[0] = 1 / reduced[0]
		scale(column[1:], reduced[1:], &column[0])
	}
	return nil
}

// subtractLower subtracts A Bᵀ from the columns of a symmetric front from first up to end. A and B have k
// columns. Row 0 of B matches the front's row number first, and row 0 of A matches its row alignedRow(first).
func (f *Front[T]) subtractLower(a, b Matrix[T], k, first, end int) error {
	return f.apply(&update[T]{c: f.A, a: a, b: b.data, down: 1, across: b.stride, m: f.size, n: end, k: k, lower: true, first: first})
}

// sumPivot sets the pivot of a Laplacian's column to the sum of its weights, so that nothing cancels
// (Grassmann, Taksar and Heyman, 1985). It then shares the column's leak among the rows below.
func sumPivot[T frontal.Scalar](column, leaks []T) {
	column[0] = leaks[0]
	for _, x := range column[1:] {
		column[0] -= x
	}
	// This is the last node of a component that has no edge to the ground, so it is given one of weight 1.
	if column[0] == 0 {
		column[0] = 1
	}
	for i, share := 1, leaks[0]/column[0]; i < len(column); i++ {
		leaks[i] -= share * column[i]
	}
}

// ldlTangent is the derivative of [Front.ldl]. The front holds a change Ḟ of a frontal matrix F, and the argument
// has the columns of L that F itself gave. ldlTangent leaves G = L̇ + L Ḋ D⁻¹ / 2 on and under the diagonal.
//
// With Y = G D, Ḟ is Y Lᵀ + L Yᵀ, which gives each column of Y from the earlier ones. Each step stores its columns in
// the matrix named both, as [… L₁ L₀ Y₀ Y₁ …]. The sum of the two terms is then one product: that matrix, times the
// transpose of itself with its columns reversed. The negative strides do the reversing.
func (f *Front[T]) ldlTangent(factor panel[T]) error {
	const width = stepWidth / 2
	const _ = uint(blockDepth - stepWidth) // a product with negative strides must not be cut into blocks
	a, size, k := triangle[T](f.A), f.size, min(width, f.summed)
	both := f.matrix(&f.panel, size, 2*k)
	subtractEarlier := func(count, first, end int) error {
		return f.apply(&update[T]{
			c: f.A, a: both.from(alignedRow(first), k-count), b: both.from(first, k+count-1).data, down: 1, across: -both.stride,
			m: size, n: end, k: 2 * count, lower: true, first: first,
		})
	}
	for lo := 0; lo < f.summed; lo += width {
		hi := min(lo+width, f.summed)
		for leaf := lo; leaf < hi; leaf += leafWidth {
			end := min(leaf+leafWidth, hi)
			if err := subtractEarlier(leaf-lo, leaf, end); err != nil {
				return err
			}
			for j := leaf; j < end; j++ {
				inL, inY, earlier := k-1-(j-lo), k+(j-lo), j-leaf
				column, l, y := a.column(j)[j:size], both.Column(inL, j, size), both.Column(inY, j, size)
				copy(l, factor.column(j)[j:])
				subtractColumns(y, column, both.from(j, inY-earlier), both.from(j, inL+earlier).data, -both.stride, earlier)
				y[0] -= frontal.Scaled(column[0], 0.5) // on the diagonal the two terms are equal
				subtractColumns(y[1:], y[1:], both.from(j+1, inL), y, -both.stride, earlier+1)
				scale(column, y, &l[0])
			}
		}
		if err := subtractEarlier(hi-lo, hi, size); err != nil {
			return err
		}
	}
	return nil
}
