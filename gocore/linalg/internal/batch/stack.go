// Package batch describes the operands of the kernels. Package linalg has checked every length.
package batch

import "unsafe"

// A Stack is Count row-major matrices of one shape, of any floating-point type.
// Its zero value stands for a result that is not wanted.
type Stack struct {
	Count, Rows, Cols int
	Parts             int  // real numbers in an entry: 1, or 2 if it is complex
	Single            bool // whether the real numbers are float32
	data              unsafe.Pointer
}

// Of returns the stack that is stored in data.
func Of[T float32 | float64 | complex64 | complex128](data []T, count, rows, cols int) Stack {
	s := Stack{Count: count, Rows: rows, Cols: cols, Parts: 1, data: unsafe.Pointer(unsafe.SliceData(data))}
	switch any(T(0)).(type) {
	case float32:
		s.Single = true
	case complex64:
		s.Single, s.Parts = true, 2
	case complex128:
		s.Parts = 2
	}
	return s
}

// Size returns how many real numbers one matrix holds.
func (s *Stack) Size() int { return s.Rows * s.Cols * s.Parts }

// Wanted says whether there is anything to store.
func (s *Stack) Wanted() bool { return s.Size() > 0 }

// Index returns the index of the matrix for element i of the batch. A stack of one matrix is shared by all.
func (s *Stack) Index(i int) int { return min(i, s.Count-1) }

// Reals returns the real numbers of n matrices, starting at first. T must be the precision of the stack.
func Reals[T float32 | float64](s *Stack, first, n int) []T {
	size := s.Size()
	return unsafe.Slice((*T)(s.data), s.Count*size)[first*size : (first+n)*size]
}

// Get returns real number i of the whole stack.
func (s *Stack) Get(i int) float64 {
	if s.Single {
		return float64(Reals[float32](s, 0, s.Count)[i])
	}
	return Reals[float64](s, 0, s.Count)[i]
}

// Set stores x as real number i of the whole stack.
func (s *Stack) Set(i int, x float64) {
	if s.Single {
		Reals[float32](s, 0, s.Count)[i] = float32(x)
	} else {
		Reals[float64](s, 0, s.Count)[i] = x
	}
}

// ReadRow converts row i of a matrix to float64.
func (s *Stack) ReadRow(row []float64, matrix, i int) {
	if s.Single {
		convert(row, Reals[float32](s, matrix, 1)[i*len(row):][:len(row)])
	} else {
		copy(row, Reals[float64](s, matrix, 1)[i*len(row):])
	}
}

// WriteRow is the reverse of ReadRow.
func (s *Stack) WriteRow(row []float64, matrix, i int) {
	if s.Single {
		convert(Reals[float32](s, matrix, 1)[i*len(row):], row)
	} else {
		copy(Reals[float64](s, matrix, 1)[i*len(row):], row)
	}
}

func convert[To, From float32 | float64](to []To, from []From) {
	for i, x := range from {
		to[i] = To(x)
	}
}
