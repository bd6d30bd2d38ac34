package linalg

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// Matrix is a view of a row-major matrix: entry (i, j) is Data[i*Stride+j].
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float64
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{rows, cols, cols, make([]float64, rows*cols)}
}

// Row returns a view of row i.
func (m Matrix) Row(i int) []float64 {
	if m.Cols == 0 {
		return nil
	}
	return m.Data[i*m.Stride : i*m.Stride+m.Cols]
}

// Slice returns a view of the rows [rowFrom, rowTo) and columns [colFrom, colTo).
func (m Matrix) Slice(rowFrom, rowTo, colFrom, colTo int) Matrix {
	view := Matrix{Rows: rowTo - rowFrom, Cols: colTo - colFrom, Stride: m.Stride}
	if view.Rows > 0 && view.Cols > 0 {
		view.Data = m.Data[rowFrom*m.Stride+colFrom : (rowTo-1)*m.Stride+colTo]
	}
	return view
}

func (m Matrix) general() blas64.General {
	return blas64.General{Rows: m.Rows, Cols: m.Cols, Stride: max(m.Stride, 1), Data: m.Data}
}

func (m Matrix) lower() blas64.Triangular {
	return blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: m.Rows, Stride: max(m.Stride, 1), Data: m.Data}
}

// Mul sets C = alpha op(A) op(B) + beta C.
func Mul(c Matrix, alpha float64, a Matrix, transposeA bool, b Matrix, transposeB bool, beta float64) {
	op := map[bool]blas.Transpose{false: blas.NoTrans, true: blas.Trans}
	blas64.Gemm(op[transposeA], op[transposeB], alpha, a.general(), b.general(), beta, c.general())
}

// Factorize overwrites the lower triangle with its Cholesky factor, and reports whether there is one.
func Factorize(a Matrix) bool {
	_, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: a.Rows, Stride: max(a.Stride, 1), Data: a.Data})
	return ok
}

// SolveLower sets B = L⁻¹B.
func SolveLower(l, b Matrix) { blas64.Trsm(blas.Left, blas.NoTrans, 1, l.lower(), b.general()) }

// SolveLowerVector sets x = L⁻¹x.
func SolveLowerVector(l Matrix, x []float64) {
	for i := range l.Rows {
		row := l.Row(i)
		x[i] = (x[i] - Dot(row[:i], x)) / row[i]
	}
}

// SolveLowerTransposedVector sets x = L⁻ᵀx.
func SolveLowerTransposedVector(l Matrix, x []float64) {
	for i := l.Rows - 1; i >= 0; i-- {
		row := l.Row(i)
		x[i] /= row[i]
		AddScaled(x[:i], -x[i], row)
	}
}

// InverseFromFactor writes the lower triangle of (LLᵀ)⁻¹ into that of dst.
func InverseFromFactor(dst, l Matrix) {
	for i := range l.Rows {
		copy(dst.Row(i)[:i+1], l.Row(i))
	}
	lapack64.Potri(dst.lower())
}

// Sqrt overwrites each entry with its square root.
func Sqrt(x []float64) {
	for i, value := range x {
		x[i] = math.Sqrt(value)
	}
}

// Tanh overwrites each entry with its hyperbolic tangent.
func Tanh(x []float64) {
	for i, value := range x {
		x[i] = math.Tanh(value)
	}
}
