package linalg

import "gonum.org/v1/gonum/floats"

// Mul sets C = alpha A B + beta C, with A or B transposed if asked. C must not
// overlap them. If beta is zero, what C held does not matter.
func Mul(c Matrix, alpha float64, a Matrix, transposeA bool, b Matrix, transposeB bool, beta float64) {
	left, right := operand{a, transposeA}, operand{b, transposeB}
	rows, depth := left.shape()
	rightRows, cols := right.shape()
	if rightRows != depth {
		panic("linalg: the inner dimensions of a product differ")
	}
	a.require(a.Rows, a.Cols)
	b.require(b.Rows, b.Cols)
	c.require(rows, cols)
	if rows == 0 || cols == 0 {
		return
	}
	t := newTeam()
	defer t.release()
	threads := threadsFor(2 * rows * cols * depth)
	t.arguments = arguments{a: left, b: right, c: c, alpha: alpha, beta: beta, width: blockWidth(cols, 1)}
	// Each task packs its own columns of B, so rows are cut only to even out the threads' shares.
	across, down := ceilDiv(cols, t.width), 1
	if across%threads != 0 {
		down = ceilDiv(4*threads, across)
	}
	t.height = roundUp(ceilDiv(rows, down), stripRows)
	t.run(threads, across*ceilDiv(rows, t.height), (*team).multiplyBlock)
}

func (t *team) multiplyBlock(s *scratch, index int) {
	across := ceilDiv(t.c.Cols, t.width)
	top, bottom := span(index/across, t.height, t.c.Rows)
	left, right := span(index%across, t.width, t.c.Cols)
	c := t.c.Slice(top, bottom, left, right)
	for i := 0; i < c.Rows && t.beta != 1; i++ {
		if t.beta == 0 {
			clear(c.Row(i))
		} else {
			floats.Scale(t.beta, c.Row(i))
		}
	}
	_, depth := t.a.shape()
	for from := 0; from < depth; from += blockDepth {
		to := min(from+blockDepth, depth)
		b := newPanels(s.block[:], to-from, c.Cols)
		b.pack(t.b.slice(from, to, left, right))
		s.update(c, t.alpha, t.a.slice(top, bottom, from, to), b, c.Cols)
	}
}
