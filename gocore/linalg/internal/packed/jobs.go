package packed

import "gophax/gocore/linalg/internal/batch"

// Solve is the job X = A⁻¹ B. If B is empty, X is the inverse of A.
type Solve struct {
	batch.System
	X, B batch.Stack
}

// Condition is the job of finding the reciprocal condition number of each matrix, in the 1-norm. Info gets
// the number of the first pivot that failed, counted from 1, or 0 if none did.
type Condition struct {
	batch.System
	RCond batch.Stack
	Info  []int32
}

// LU is the job P A = L U. Step k swaps row k with row Pivots[k], counted from 0.
type LU struct {
	LU, A  batch.Stack
	Pivots []int32
}

// Det is the job of finding determinants.
type Det struct{ batch.Determinants }

// Cofactor is the job C = det(A) A⁻ᵀ.
type Cofactor struct{ C, A batch.Stack }

// Cholesky is the job A = L Lᴴ.
type Cholesky struct {
	L, A  batch.Stack
	Read  batch.Triangle
	Upper bool // store Lᴴ
}

// QR is the job A = Q R.
type QR struct{ Q, R, A batch.Stack }

// RawQR is the job A = Q R, where H gets R and the reflectors whose product is Q.
type RawQR struct{ H, Tau, A batch.Stack }

// Reflect is the job X = Q C or X = Qᴴ C, for the Q of a RawQR job.
type Reflect struct {
	X, H, Tau, C batch.Stack
	Adjoint      bool
}

// Eigh is the job A = V diag(W) Vᴴ.
type Eigh struct {
	W, V, A batch.Stack
	Read    batch.Triangle
}

// SVD is the job A = U diag(S) Vᴴ.
type SVD struct{ U, S, Vt, A batch.Stack }

// Cond is the job of finding the ratio of the extreme singular values of a real, square A.
type Cond struct{ Cond, A batch.Stack }

// Polar is the job A = U P, or A = P U if Left is set.
type Polar struct {
	U, P, A batch.Stack
	Left    bool
}

// LeastSquares is the job X = A⁺ B. Here RCond is an input: singular values below RCond times the
// greatest count as zero.
type LeastSquares struct {
	X, Residuals, S, A, B, RCond batch.Stack
	Rank                         []int32
}

// Matmul is the job C = A B, where A has K columns. If TransposeA is set, the stack A holds Aᵀ, and
// likewise for B.
type Matmul struct {
	C, A, B                batch.Stack
	K                      int
	TransposeA, TransposeB bool
}

// Exp is the job X = exp(A). If there is an E, X is instead the Fréchet derivative in the direction E.
// The comment on linalg.Exp describes the method.
type Exp struct {
	X, A, E batch.Stack
	Limit   float64 // a matrix gets NaN unless its 1-norm is below this
}
