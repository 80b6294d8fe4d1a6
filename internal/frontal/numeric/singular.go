package numeric

import (
	"math"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// A matrix is singular to within rounding if rounding could change some solution by a quarter. A small pivot
// only raises the suspicion. To settle it, a probe solves A z = r for an r that is large at the small pivots, so
// that z is nearly a null vector, and then Aᵀ w = z̄. So wᵀ A z is the square of the norm of z, and a change δA
// moves it by wᵀ δA z. This is a statistical condition estimate, in the manner of Kenney and Laub (1994).

// smallPivot returns the relative size under which a pivot is suspect. A pivot that is only rounding error is up to
// n × roundoff times the largest entries. Another small pivot may have amplified that error, hence the square root.
func smallPivot(n int, precision frontal.Precision) float64 {
	return 4 * math.Sqrt(float64(n)*precision.Roundoff())
}

// A suspect is a small pivot, with its modulus and its relative size.
type suspect struct {
	position        int32
	pivot, relative float64
}

// A probe tests the matrix in one lane. Its vectors are indexed by position, and belong to the scaled matrix.
type probe[T frontal.Scalar] struct {
	lane     int
	values   []T
	suspects []suspect // those that it has yet to judge
	r        []float64
	z, w     []T
}

func (p *probe[T]) add(mem *scratch.Arena, position int32, pivot, relative float64) {
	p.suspects = append(scratch.Grow(mem, p.suspects, 1), suspect{position, pivot, max(relative, 0x1p-60)})
}

// excite sets r for the next round of the test, or reports false if no suspect is left.
//
// The smallest pivots dominate z, so that a large healthy part of the matrix does not hide a small singular one.
// But then a round judges only those pivots, which may be tiny and yet exact. So the other suspects get another
// round, for as long as the smallest is under small², the size of a pivot that is rounding error alone. The
// argument small is the result of [smallPivot].
func (p *probe[T]) excite(mem *scratch.Arena, n int, small float64) bool {
	if len(p.suspects) == 0 {
		return false
	}
	if p.r == nil {
		p.r, p.z, p.w = scratch.Make[float64](mem, n), scratch.Make[T](mem, n), scratch.Make[T](mem, n)
	}
	clear(p.r)
	least := math.Inf(1)
	for _, s := range p.suspects {
		p.r[s.position], least = frontal.Arbitrary(int(s.position))*math.Sqrt(s.pivot)*0x1p-26/s.relative, min(least, s.relative)
	}
	p.suspects = slices.DeleteFunc(p.suspects, func(s suspect) bool { return s.relative <= 2*least || !(least < small*small) })
	return true
}

// probeFor returns a probe for the suspect pivots of a matrix. A pivot's size is taken relative to diagonal[row].
// If that slice is nil, the size is taken relative to 1, so the matrix must have been scaled.
func probeFor[T frontal.Scalar](mem *scratch.Arena, eachPivot pivotList[T], values, diagonal []T, small float64) probe[T] {
	p := probe[T]{values: values}
	eachPivot(func(row, _ int32, reciprocal T) {
		entry := 1.0
		if diagonal != nil {
			entry = frontal.Abs1(diagonal[row])
		}
		if size := frontal.Abs1(reciprocal); small*entry*size > 1 {
			p.add(mem, row, 1/size, 1/(size*entry))
		}
	})
	return p
}

// isSingular reports whether the matrix is singular to within rounding, given its values and its slots.
func (f *Factors[T]) isSingular(values, slots []T, precision frontal.Precision) bool {
	var mem scratch.Arena
	defer mem.Reset()
	// The slots begin with the diagonal, by which the pivots are judged. LU has scaled its matrix, and uses 1.
	if f.Kind == frontal.General {
		slots = nil
	}
	small := smallPivot(f.N, precision)
	p := probeFor(&mem, f.eachPivot, values, slots, small)
	if len(p.suspects) == 0 {
		return false
	}
	for v := NewVectors(&mem, f.Analysis, true); p.excite(&mem, f.N, small); {
		solveProbes(f.Analysis, f.Substitute, &v, []probe[T]{p})
		if p.isSensitive(f.Analysis, f.rowScale, f.columnScale, precision) {
			return true
		}
	}
	return false
}

// IsSingular reports whether the matrix that has these values seems singular to within their rounding.
func (f *SparseLU[T]) IsSingular(values []T, precision frontal.Precision) bool {
	var mem scratch.Arena
	defer mem.Reset()
	small := smallPivot(f.N, precision)
	var b []T
	for p := probeFor(&mem, f.eachPivot, values, nil, small); p.excite(&mem, f.N, small); {
		b = scratch.Resize(&mem, b, f.N)
		for i, r := range p.r {
			b[i] = frontal.Scaled(T(1), r)
		}
		f.substitute(p.z, b, false)
		p.conjugateOfZ(b)
		f.substitute(p.w, b, true)
		if p.isSensitive(f.Analysis, f.rowScale, f.columnScale, precision) {
			return true
		}
	}
	return false
}

// conjugateOfZ sets dst to z̄, scaled so that its largest element is 1.
func (p *probe[T]) conjugateOfZ(dst []T) {
	largest := kernel.LeastNormal
	for _, x := range p.z {
		if size := frontal.Abs1(x); size > largest {
			largest = size
		}
	}
	for i, x := range p.z {
		dst[i] = frontal.Scaled(frontal.Conj(x), 1/largest)
	}
}

// rejectSingular marks as unusable the lanes whose matrices seem singular to within rounding.
func (p *Pack[T]) rejectSingular(values [][]T, w *PackWorkspace, v *Vectors, precision frontal.Precision) {
	a, width, lanes := p.analysis, kernel.Width(), frontal.Lanes[T]()
	small := smallPivot(a.N, precision)
	// Under LU, a small diagonal entry does not say how large its pivot should be. If the values were given in double
	// precision, a huge solution reveals a singular matrix anyway. If not, which is the case named blind, a pivot
	// is compared with its whole row, and is also suspect if it is far larger than the matrix's diagonal entry.
	blind, sizes := a.Kind == frontal.General && precision != frontal.Double, w.matrix.Diagonal
	if blind {
		sizes = v.X
		kernel.LargestInRows(sizes, &a.Lower, &w.matrix)
	} else {
		copy(w.healthy, p.usable)
		kernel.CheckPivots(w.healthy, &p.factors, &w.matrix, small, a.Kind != frontal.General)
	}
	var mem scratch.Arena
	defer mem.Reset()
	var buffer [kernel.MaxWidth]probe[T]
	probes := buffer[:0]
	for lane := range values {
		found := probe[T]{lane: lane, values: values[lane]}
		for j := 0; p.Usable(lane) && (blind || w.healthy[lane] == 0) && j < a.N; j++ {
			pivot := frontal.Abs1(frontal.GetLane[T](p.factors.Diagonal, j*width+lane, lanes))
			entry := frontal.Abs1(frontal.GetLane[T](w.matrix.Diagonal, j*width+lane, lanes))
			size := frontal.Abs1(frontal.GetLane[T](sizes, j*width+lane, lanes))
			if pivot < small*size || blind && entry < small*pivot {
				found.add(&mem, int32(j), pivot, min(pivot/size, small))
			}
		}
		if found.excite(&mem, a.N, small) {
			probes = append(probes, found)
		}
	}
	for len(probes) > 0 {
		solveProbes(a, p.Substitute, v, probes)
		unfinished := probes[:0]
		for _, probe := range probes {
			if probe.isSensitive(a, nil, nil, precision) {
				p.usable[probe.lane] = 0
			} else if probe.excite(&mem, a.N, small) {
				unfinished = append(unfinished, probe)
			}
		}
		probes = unfinished
	}
}

// solveProbes finds each z and w. It ignores the entries that couple blocks, which cannot make a matrix singular.
func solveProbes[T frontal.Scalar](a *symbolic.Analysis, substitute func(*Vectors, *symbolic.Block, bool, kernel.Sweeps), v *Vectors, probes []probe[T]) {
	width, lanes, whole := v.Width, v.Width/frontal.Parts[T](), a.Whole()
	clear(v.X)
	for _, p := range probes {
		for i, r := range p.r {
			v.X[i*width+p.lane] = r
		}
	}
	substitute(v, whole, false, kernel.BothSweeps)
	for _, p := range probes {
		for i := range p.z {
			p.z[i] = frontal.GetLane[T](v.Y, i*width+p.lane, lanes)
		}
		p.conjugateOfZ(p.w)
	}
	// If A is definite, then z̄ itself will do for w: z̄ᵀ A z cannot cancel either.
	if a.Kind == frontal.Definite {
		return
	}
	clear(v.X)
	for _, p := range probes {
		for i, x := range p.w {
			frontal.SetLane(v.X, i*width+p.lane, lanes, x)
		}
	}
	substitute(v, whole, true, kernel.BothSweeps)
	for _, p := range probes {
		for i := range p.w {
			p.w[i] = frontal.GetLane[T](v.Y, i*width+p.lane, lanes)
		}
	}
}

// isSensitive reports whether rounding could change a quarter of wᵀ A z. It looks at three sources of error:
//
//   - The error that the factors are seen to have.
//   - Arithmetic in double precision, whose errors are taken as independent for each entry.
//   - The rounding of the input. Entries with the same mantissa were rounded alike, so their errors add up or
//     cancel: 0.1 × (−1, 2, −1) is exact but for its scale. Two count sketches sum the terms of each mantissa
//     (Charikar, Chen and Farach-Colton, 2002).
func (p *probe[T]) isSensitive(a *symbolic.Analysis, rowScale, columnScale []float64, precision frontal.Precision) bool {
	var mem scratch.Arena
	defer mem.Reset()
	var expected, found T
	for i, r := range p.r {
		expected += frontal.Scaled(p.w[i], r)
	}
	unit, squares := 1/frontal.Abs1(expected), 0.0
	byRow, byMantissa := scratch.Zeros[T](&mem, a.N), scratch.Zeros[T](&mem, 512)
	lengths := scratch.Zeros[int32](&mem, a.N)
	for _, e := range a.Entries {
		if e.Row >= 0 {
			lengths[e.Row]++
		}
	}
	exactBits := min(precision.Bits()/2, 12)
	for k, e := range a.Entries {
		row, column, value := e.Row, e.Column, p.values[k]
		// Skip padding, and the entries that couple blocks, which the probe has ignored too.
		if row < 0 || !a.Markowitz && int(a.Slot[k]) == a.Slots() {
			continue
		}
		if !a.Markowitz {
			row, column = a.RowPosition[row], a.ColumnPosition[column]
		}
		if rowScale != nil {
			value = frontal.Scaled(frontal.Scaled(value, rowScale[row]), columnScale[column])
		}
		product := value * p.z[column]
		term := frontal.Scaled(p.w[row]*product, unit)
		byRow[row], squares = byRow[row]+product, squares+frontal.Abs1(term)*frontal.Abs1(term)
		if hash := mantissaHash(value, exactBits); hash != 0 {
			// A diagonal entry is often the sum of its row, and then has the rounding errors of that many additions.
			if e.Row == e.Column && lengths[e.Row] > 16 {
				term = frontal.Scaled(term, math.Sqrt(float64(lengths[e.Row])/16))
			}
			byMantissa[hash>>56] += frontal.Scaled(term, float64(int(hash>>54&2)-1))
			byMantissa[256+hash>>40&255] += frontal.Scaled(term, float64(int(hash>>38&2)-1))
		}
	}
	for i, x := range byRow {
		found += p.w[i] * x
	}
	coherent := 0.0
	for _, sum := range byMantissa {
		coherent += frontal.Abs1(sum) * frontal.Abs1(sum) / 2
	}
	miss := frontal.Abs1(found - expected)
	if a.Kind == frontal.Definite {
		miss = math.Abs(frontal.Real(found - expected)) // only the Hermitian part was factored
	}
	return !(miss*unit < 0.25 && math.Sqrt(squares) < 0x1p48 && math.Sqrt(coherent)*precision.Roundoff() < 0.25)
}

// mantissaHash hashes the mantissa of x. It returns 0 only if x has at most exactBits bits, and so counts as exact.
func mantissaHash[T frontal.Scalar](x T, exactBits int) uint64 {
	var hash, low uint64
	for _, part := range frontal.Floats([]T{x}) {
		mantissa := math.Float64bits(part) << 12
		hash, low = (hash^mantissa^mantissa>>32)*0x9e3779b97f4a7c15, low|mantissa<<max(exactBits-1, 0)
	}
	if low == 0 {
		return 0
	}
	return (hash^hash>>29)*0xbf58476d1ce4e5b9 | 1
}
