package linalg

import "fmt"

// Matrix is a view of a row-major matrix: entry (i, j) is Data[i*Stride+j].
// Functions panic if the shapes that they are given do not fit.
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
	if rowFrom < 0 || rowFrom > rowTo || rowTo > m.Rows || colFrom < 0 || colFrom > colTo || colTo > m.Cols {
		panic(fmt.Sprintf("linalg: [%d:%d, %d:%d] is outside a %d×%d matrix", rowFrom, rowTo, colFrom, colTo, m.Rows, m.Cols))
	}
	view := Matrix{Rows: rowTo - rowFrom, Cols: colTo - colFrom, Stride: m.Stride}
	if view.Rows > 0 && view.Cols > 0 {
		view.Data = m.Data[rowFrom*m.Stride+colFrom : (rowTo-1)*m.Stride+colTo]
	}
	return view
}

// operand is a matrix or its transpose.
type operand struct {
	Matrix
	transposed bool
}

func (o operand) shape() (rows, cols int) {
	if o.transposed {
		return o.Cols, o.Rows
	}
	return o.Rows, o.Cols
}

func (o operand) slice(rowFrom, rowTo, colFrom, colTo int) operand {
	if o.transposed {
		return operand{o.Slice(colFrom, colTo, rowFrom, rowTo), true}
	}
	return operand{o.Slice(rowFrom, rowTo, colFrom, colTo), false}
}

// require checks the shape and the storage, which the assembly takes on trust.
func (m Matrix) require(rows, cols int) {
	if m.Rows != rows || m.Cols != cols || rows < 0 || cols < 0 {
		panic(fmt.Sprintf("linalg: a matrix is %d×%d, and must be %d×%d", m.Rows, m.Cols, rows, cols))
	}
	if rows > 0 && cols > 0 && (m.Stride < cols || len(m.Data) < (rows-1)*m.Stride+cols) {
		panic(fmt.Sprintf("linalg: %d entries with stride %d cannot hold a %d×%d matrix", len(m.Data), m.Stride, rows, cols))
	}
}

// transposeInto writes the transpose of m into dst, which has the given stride.
func (m Matrix) transposeInto(dst []float64, stride int) {
	rows, cols := m.Rows&^3, m.Cols&^3
	active.transpose(dst, stride, m.Data, m.Stride, rows, cols)
	if cols < m.Cols {
		transposeGo(dst[cols*stride:], stride, m.Data[cols:], m.Stride, rows, m.Cols-cols)
	}
	if rows < m.Rows {
		transposeGo(dst[rows:], stride, m.Data[rows*m.Stride:], m.Stride, m.Rows-rows, m.Cols)
	}
}
