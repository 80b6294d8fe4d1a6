package batch

// A Structure says what the matrix of a system holds. Package linalg documents the values.
type Structure int

// The structures, in the order of package linalg's.
const (
	General Structure = iota
	PositiveDefinite
	LowerTriangular
	UpperTriangular
	UnitLowerTriangular
	UnitUpperTriangular
	LowerCholesky
	UpperCholesky
	FactoredLU // the result of an LU job
)

// Upper says whether only the upper triangle is read.
func (s Structure) Upper() bool {
	return s == UpperTriangular || s == UnitUpperTriangular || s == UpperCholesky
}

// Unit says whether the diagonal is taken to be ones.
func (s Structure) Unit() bool { return s == UnitLowerTriangular || s == UnitUpperTriangular }

// Hermitian says whether the system is solved through a Cholesky factor.
func (s Structure) Hermitian() bool {
	return s == PositiveDefinite || s == LowerCholesky || s == UpperCholesky
}

// A Triangle says which part of a matrix defines a Hermitian one.
type Triangle int

// The triangles, in the order of package linalg's.
const (
	Both Triangle = iota
	Lower
	Upper
)

// A System is the left-hand side of A X = B.
type System struct {
	A         Stack
	Pivots    []int32 // of FactoredLU: one set for each element of the batch, or one for all
	Structure Structure
	Transpose bool
}

// Solve is the job X = A⁻¹ B. Without B, it is the inverse.
type Solve struct {
	System
	X, B Stack
}

// WideSolve is a Solve with too many columns for one pack. It is split by tiles of columns.
type WideSolve Solve

// Condition is the job of rating each system.
type Condition struct {
	System
	RCond Stack
	Info  []int32
}

// Multiply is the job C = A B.
type Multiply struct{ C, A, B Stack }

// LU is the job P A = L U.
type LU struct {
	LU, A  Stack
	Pivots []int32
}

// Det is the job of Det alone, or else of Sign and Log.
type Det struct{ Det, Sign, Log, A Stack }

// Cofactor is the job C = det(A) A⁻ᵀ.
type Cofactor struct{ C, A Stack }

// Cholesky is the job A = L Lᴴ.
type Cholesky struct {
	L, A  Stack
	Read  Triangle
	Upper bool // store Lᴴ
}

// QR is the job A = Q R.
type QR struct{ Q, R, A Stack }

// Eigh is the job A = V diag(W) Vᵀ.
type Eigh struct {
	W, V, A Stack
	Read    Triangle
}

// SVD is the job A = U diag(S) Vᵀ.
type SVD struct{ U, S, Vt, A Stack }

// Polar is the job A = U P, or A = P U on the left.
type Polar struct {
	U, P, A Stack
	Left    bool
}

// LeastSquares is the job X = A⁺ B.
type LeastSquares struct {
	X, Residuals, S, A, B, RCond Stack
	Rank                         []int32
}
