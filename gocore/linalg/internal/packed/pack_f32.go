//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/shuffle"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// A pack32 holds one matrix in each lane, and can load and store them.
type pack32 struct {
	view32
	rows, cols, parts int

	cells    []simd.Float32s // the rows, with any padding, which stays zero
	pitch    int             // cells from one row to the next
	shuffler shuffle.Shuffler[float32]
	staging  []float32 // a buffer for matrices that are too few or too small to shuffle directly
}

// lanes32 returns how many matrices a pack holds.
func lanes32() int {
	var v simd.Float32s
	return v.Len()
}

func newPack32(mem *scratch.Arena, rows, cols, parts int) pack32 {
	p := newWorkPack32(mem, rows, cols, parts)
	p.staging = scratch.Make[float32](mem, lanes32()*rows*cols*parts+shuffle.MaxBlock)
	return p
}

// newWorkPack32 returns a pack that cannot load or store.
func newWorkPack32(mem *scratch.Arena, rows, cols, parts int) pack32 {
	pitch := cols * parts
	if pitch%32 == 0 {
		pitch++ // otherwise a column would crowd into one or two sets of the cache
	}
	cells := scratch.Zeros[simd.Float32s](mem, rows*pitch+shuffle.MaxBlock)[:rows*pitch]
	first := unsafe.SliceData(cells)
	size := int(unsafe.Sizeof(*first))
	p := pack32{
		rows: rows, cols: cols, parts: parts,
		cells: cells, pitch: pitch,
		shuffler: shuffle.For32(lanes32()),
	}
	p.first, p.down, p.across = first, pitch*size, parts*size
	return p
}

// packFor32 returns a pack for the matrices of s.
func packFor32(mem *scratch.Arena, s *batch.Stack) pack32 {
	return newPack32(mem, s.Rows, s.Cols, s.Parts)
}

// newColumn32 returns a column of n vectors, for working storage.
func newColumn32(mem *scratch.Arena, n int) view32 {
	first := &scratch.Make[simd.Float32s](mem, n+1)[0]
	return view32{first, int(unsafe.Sizeof(*first)), 0}
}

// newComplexColumn32 is newColumn32 with room for imaginary parts.
func newComplexColumn32(mem *scratch.Arena, n int) view32 {
	column := newColumn32(mem, 2*n)
	column.down *= 2
	return column
}

// numbers32 returns the lanes of v.
func numbers32(v *simd.Float32s) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(v)), lanes32())
}

// whole returns the matrix.
func (p *pack32) whole() view32 { return view32{p.first, p.down, p.across} }

// reals returns the matrix with real and imaginary parts as columns of their own.
func (p *pack32) reals() view32 { return p.partsAsColumns() }

// identity sets the matrix to the identity.
func (p *pack32) identity() {
	var zero simd.Float32s
	p.reals().fill(p.rows, p.cols*p.parts, zero)
	p.diagonal().fill(min(p.rows, p.cols), 1, splat32(1))
}

// scaleAll multiplies the whole matrix by factor, and turns -0 into 0.
func (p *pack32) scaleAll(factor simd.Float32s) { p.reals().scale(p.rows, p.cols*p.parts, factor) }

// load fills the lanes with the matrices of s, starting at first. A stack of one matrix goes into every
// lane. Otherwise the lanes past the end of the stack get zeros.
func (p *pack32) load(s *batch.Stack, first int) {
	if lanes32() == 1 { // the scalar kernels work in double precision, whatever s holds
		for i := range s.Rows {
			s.ReadRow(p.doubles(i, p.cols*p.parts), s.Index(first), i)
		}
		return
	}
	if s.Count == 1 {
		p.broadcast(batch.Reals[float32](s, 0, 1))
		return
	}
	p.gather(0, p.rows, batch.Reals[float32](s, first, min(lanes32(), s.Count-first)))
	prefetchNext32(s, first)
}

// store is the reverse of load. It does nothing if s is empty, which marks a result that is not wanted.
func (p *pack32) store(s *batch.Stack, first int) {
	if s.Wanted() && lanes32() == 1 {
		for i := range s.Rows {
			s.WriteRow(p.doubles(i, p.cols*p.parts), first, i)
		}
	} else if s.Wanted() {
		p.scatter(0, s.Rows, batch.Reals[float32](s, first, min(lanes32(), s.Count-first)))
		prefetchNext32(s, first)
	}
}

// doubles returns n adjacent numbers of row i. It is for the scalar kernels, whose one lane is a float64.
func (a view32) doubles(i, n int) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(a.at(i, 0))), n)
}

// prefetchNext32 prefetches the next pack's matrices, because the hardware prefetcher does not follow
// the strides of a transposition.
func prefetchNext32(s *batch.Stack, first int) {
	if size := s.Size(); size >= minPrefetch && size <= maxPrefetch {
		prefetch.Range(batch.Reals[float32](s, 0, s.Count), (first+lanes32())*size, lanes32()*size)
	}
}

// broadcast puts one matrix in every lane.
func (p *pack32) broadcast(matrix []float32) {
	width := p.cols * p.parts
	for i := range p.rows {
		row := p.cells[i*p.pitch:][:width]
		for j, x := range matrix[i*width:][:width] {
			row[j] = splat32(x)
		}
	}
}

// gather fills some rows from data, which holds those rows for lane 0, then for lane 1, and so on. The
// lanes that data is too short for get zeros.
func (p *pack32) gather(row, rows int, data []float32) {
	size := rows * p.cols * p.parts
	if whole := lanes32() * size; len(data) < whole || size < p.shuffler.Block && cap(data) < whole+p.shuffler.Block {
		vec.Leave()
		clear(p.staging[copy(p.staging, data):whole])
		data = p.staging
	}
	p.transpose(p.shuffler.Gather, row, rows, data)
}

// scatter is the reverse of gather.
func (p *pack32) scatter(row, rows int, data []float32) {
	size := rows * p.cols * p.parts
	if size == 1 && len(data) == lanes32() {
		p.at(row, 0).Store(data)
		return
	}
	if size == 1 {
		vec.Leave()
		copy(data, numbers32(p.at(row, 0)))
		return
	}
	if len(data) == size { // only one lane is wanted, so skip the transposition
		width := p.cols * p.parts
		for i := range rows {
			cells := p.cells[(row+i)*p.pitch:][:width]
			for j := range cells {
				data[i*width+j] = numbers32(&cells[j])[0]
			}
		}
		return
	}
	if len(data) < lanes32()*size || size < p.shuffler.Block {
		p.transpose(p.shuffler.Scatter, row, rows, p.staging)
		vec.Leave()
		copy(data, p.staging)
		return
	}
	p.transpose(p.shuffler.Scatter, row, rows, data)
}

// transpose moves some rows between the pack and data, which is laid out as for gather. The function
// move is the Gather or the Scatter of the shuffler. The matrices themselves are not transposed.
func (p *pack32) transpose(move func(vectors, runs *float32, size, stride int), row, rows int, data []float32) {
	width := p.cols * p.parts
	if p.pitch == width {
		move((*float32)(unsafe.Pointer(p.at(row, 0))), &data[0], rows*width, rows*width)
		return
	}
	for i := range rows {
		move((*float32)(unsafe.Pointer(p.at(row+i, 0))), &data[i*width], width, rows*width)
	}
}

// loadColumns fills a real pack with the given number of columns of one matrix, whose rows are stride
// numbers apart. Adjacent columns go to adjacent lanes, so nothing is transposed.
func (p *pack32) loadColumns(data []float32, columns, stride int) {
	var zero simd.Float32s
	full := columns / lanes32()
	for i := range p.rows {
		for j, row := 0, p.cells[i*p.pitch:][:full]; j < len(row); j++ {
			row[j] = simd.LoadFloat32s(data[i*stride+j*lanes32():])
		}
	}
	if full < p.cols {
		p.from(0, full).fill(p.rows, p.cols-full, zero)
		vec.Leave()
		for i := range p.rows {
			copy(numbers32(p.at(i, full)), data[i*stride:][full*lanes32():columns])
		}
	}
}

// storeColumns is the reverse of loadColumns.
func (p *pack32) storeColumns(data []float32, columns, stride int) {
	full := columns / lanes32()
	for i := range p.rows {
		for j, x := range p.cells[i*p.pitch:][:full] {
			x.Store(data[i*stride+j*lanes32():])
		}
	}
	if full < p.cols {
		vec.Leave()
		for i := range p.rows {
			copy(data[i*stride:][full*lanes32():columns], numbers32(p.at(i, full)))
		}
	}
}

// storeInts stores a column of n whole numbers for each lane, as far as data has room.
func (a view32) storeInts(data []int32, n int) {
	vec.Leave()
	count := min(lanes32(), len(data)/n)
	for i := range n {
		for lane, x := range numbers32(a.at(i, 0))[:count] {
			data[lane*n+i] = int32(x)
		}
	}
}

// eachPack32 returns a loop body that calls do with the index of each pack's first matrix.
func eachPack32(do func(first int)) parallel.Body {
	return func(lo, hi int) error {
		for first := lo; first < hi; first += lanes32() {
			do(first)
		}
		vec.Leave()
		return nil
	}
}

// Scales are powers of two, so they change no digit. A scale of NaN marks a matrix that has failed:
// undoing the scale then makes its results NaN.

// magnitude returns the sum of the absolute values of the entries, or the greatest finite number if
// that overflows. It is NaN if an entry is not finite.
func (p *pack32) magnitude() simd.Float32s {
	var s0, s1, s2, s3 simd.Float32s
	cells := p.cells
	for ; len(cells) >= 4; cells = cells[4:] {
		s0, s1 = s0.Add(cells[0].Abs()), s1.Add(cells[1].Abs())
		s2, s3 = s2.Add(cells[2].Abs()), s3.Add(cells[3].Abs())
	}
	for _, x := range cells {
		s0 = s0.Add(x.Abs())
	}
	return p.reals().resolveOverflow(p.rows, p.cols*p.parts, s0.Add(s1).Add(s2.Add(s3)))
}

// magnitude is the same for an m×n matrix.
func (a view32) magnitude(m, n int) simd.Float32s {
	var sum simd.Float32s
	for j := range n {
		p := a.at(0, j)
		for rest := m; rest > 0; rest-- {
			sum = sum.Add(p.Abs())
			p = step32(p, a.down)
		}
	}
	return a.resolveOverflow(m, n, sum)
}

// resolveOverflow replaces an infinite sum of the moduli of an m×n matrix. It gives the greatest finite
// number if the sum overflowed, and NaN if an entry is not finite.
func (a view32) resolveOverflow(m, n int, sum simd.Float32s) simd.Float32s {
	var zero simd.Float32s
	if !vmath.Any32(sum.Equal(splat32(inf32))) {
		return sum
	}
	sum = splat32(maxFinite32).IfElse(sum.Greater(splat32(maxFinite32)), sum)
	for i := range m {
		for j := range n {
			sum = a.at(i, j).MulAdd(zero, sum)
		}
	}
	return sum
}

// finitePart returns the magnitude of the finite entries of an m×n matrix, given that of all its entries.
func (a view32) finitePart(m, n int, magnitude simd.Float32s) simd.Float32s {
	nans := magnitude.NotEqual(magnitude)
	if !vmath.Any32(nans) {
		return magnitude
	}
	var sum simd.Float32s
	most := splat32(maxFinite32)
	for i := range m {
		for j := range n {
			size := a.at(i, j).Abs()
			sum = sum.Add(size.Masked(size.LessEqual(most)))
		}
	}
	return sum.Min(most).IfElse(nans, magnitude)
}

// rangeScale32 returns the scale for a matrix of a finite magnitude: scaleDown if the magnitude is above
// limit, scaleUp32 if it is between 0 and 1/safeMax32, and else 1.
func rangeScale32(magnitude simd.Float32s, limit, scaleDown float32) simd.Float32s {
	var zero simd.Float32s
	tiny := magnitude.Less(splat32(1 / safeMax32)).And(magnitude.Greater(zero))
	scale := splat32(scaleUp32).IfElse(tiny, splat32(1))
	return splat32(scaleDown).IfElse(magnitude.Greater(splat32(limit)), scale)
}

// unitScale32 returns the scale that brings a magnitude near 1.
func unitScale32(magnitude simd.Float32s) simd.Float32s {
	power := binade32(magnitude).Max(splat32(minNormal32)).Min(splat32(1 / minNormal32))
	return splat32(1).Div(power)
}

// rescale multiplies an m×n matrix by scale, at no cost if that is 1 in every lane.
func (a view32) rescale(m, n int, scale simd.Float32s) {
	if !vmath.Any32(scale.NotEqual(splat32(1))) {
		return
	}
	failed, nans := scale.NotEqual(scale), splat32(nan32)
	for i := range m {
		for j := range n {
			*a.at(i, j) = nans.IfElse(failed, a.at(i, j).Mul(scale))
		}
	}
}

// rescale is the same for the whole pack.
func (p *pack32) rescale(scale simd.Float32s) { p.reals().rescale(p.rows, p.cols*p.parts, scale) }

// scaleIntoRange scales the matrix for elimination or reflection. It returns the scale, and the lanes
// that have an entry which is not finite.
func (p *pack32) scaleIntoRange() (scale simd.Float32s, nonFinite simd.Mask32s) {
	magnitude := p.magnitude()
	scale = rangeScale32(p.reals().finitePart(p.rows, p.cols*p.parts, magnitude), eliminationMax32, scaleDown32)
	p.rescale(scale)
	return scale, magnitude.NotEqual(magnitude)
}

// normalise scales a matrix so that its entries can be squared, and returns the scale. A matrix that is
// not finite becomes zero, and its scale is NaN.
func (p *pack32) normalise() simd.Float32s { return p.normaliseBy(p.magnitude()) }

// normaliseBy is normalise for a matrix whose magnitude is known.
func (p *pack32) normaliseBy(magnitude simd.Float32s) simd.Float32s {
	var zero simd.Float32s
	scale := magnitude.MulAdd(zero, unitScale32(magnitude.Mul(splat32(1/normalised32))))
	for i, x := range p.cells {
		p.cells[i] = x.Mul(scale).Masked(scale.Equal(scale))
	}
	return scale
}

// nanWhere32 returns scale, but NaN where failed is set.
func nanWhere32(scale simd.Float32s, failed simd.Mask32s) simd.Float32s {
	return splat32(nan32).IfElse(failed, scale)
}

// keepTriangle zeroes the entries of a square matrix that are outside the given triangle.
func (p *pack32) keepTriangle(read batch.Triangle) {
	a := p.whole()
	switch read {
	case batch.Both:
		return
	case batch.Lower:
		a = a.t()
	}
	a.clearLower(p.rows, p.rows)
	if p.parts == 2 {
		a.imag().clearLower(p.rows, p.rows)
	}
}

// symmetrise makes a square matrix Hermitian, from what keepTriangle has left of it.
func (p *pack32) symmetrise(read batch.Triangle) {
	weight := splat32(1)
	if read == batch.Both {
		weight = splat32(0.5)
	}
	a, n := p.whole(), p.rows
	for i := 1; i < n; i++ {
		lower, upper := a.at(i, 0), a.at(0, i)
		for rest := i; rest > 0; rest-- {
			x := lower.Add(*upper).Mul(weight)
			*lower, *upper = x, x
			lower, upper = step32(lower, a.across), step32(upper, a.down)
		}
	}
	if p.parts == 1 {
		return
	}
	a = a.imag()
	for i := range n {
		for j := range i + 1 {
			x := a.at(i, j).Sub(*a.at(j, i)).Mul(weight)
			*a.at(j, i), *a.at(i, j) = x.Neg(), x
		}
	}
}
