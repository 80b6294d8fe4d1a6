package batch

// A Structure says what the matrix of a system holds. Package linalg documents the values,
// except for FactoredLU, which it does not export.
type Structure int

// The structures.
const (
	General Structure = iota
	PositiveDefinite
	LowerTriangular
	UpperTriangular
	UnitLowerTriangular
	UnitUpperTriangular
	LowerCholesky
	UpperCholesky
	PositiveLower // a System holds these two as PositiveDefinite, with a triangle to read
	PositiveUpper
	FactoredLU // the result of an LU job
)

// Upper says whether the matrix is upper triangular, or is an upper Cholesky factor.
func (s Structure) Upper() bool {
	return s == UpperTriangular || s == UnitUpperTriangular || s == UpperCholesky
}

// Unit says whether the diagonal is taken to be ones.
func (s Structure) Unit() bool { return s == UnitLowerTriangular || s == UnitUpperTriangular }

// Hermitian says whether the system is solved through a Cholesky factor.
func (s Structure) Hermitian() bool {
	return s == PositiveDefinite || s == LowerCholesky || s == UpperCholesky
}

// A Triangle says which entries of a matrix are read when it is taken to be Hermitian.
type Triangle int

// The triangles.
const (
	Both Triangle = iota
	Lower
	Upper
)

// A System is the left-hand side of A X = B or, if Transpose is set, of Aᵀ X = B, with no conjugation.
type System struct {
	A         Stack
	Pivots    []int32 // of FactoredLU: one set for each element of the batch, or one for all
	Structure Structure
	Read      Triangle // of a PositiveDefinite matrix
	Transpose bool
}
