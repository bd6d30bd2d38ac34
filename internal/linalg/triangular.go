package linalg

import "math"

// Factorize overwrites the lower triangle of a symmetric matrix with its Cholesky
// factor, and does not touch the rest. If the matrix is not positive definite it
// returns false, and the lower triangle is spoiled.
func Factorize(a Matrix) bool {
	a.require(a.Rows, a.Rows)
	t := newTeam()
	defer t.release()
	return t.factorize(a)
}

func (t *team) factorize(a Matrix) bool {
	n := a.Rows
	if n <= 2*stripRows {
		return factorizeSmall(a)
	}
	// Deep steps make the updates efficient, but leave more to one thread.
	step := min(roundUp(n/6, 2*stripRows), blockDepth)
	for from := 0; from < n; from += step {
		to := min(from+step, n)
		corner, rest := a.Slice(from, to, from, to), n-to
		if !t.factorize(corner) {
			return false
		}
		if rest == 0 {
			break
		}
		// The columns under the corner are solved in packed form, which is
		// the form in which the update of the rest needs them.
		t.l, t.c = corner, a.Slice(to, n, to, n)
		t.a = operand{Matrix: a.Slice(to, n, from, to)}
		t.packed = newPanels(t.reserve(panelRoom(step, rest)), step, rest)
		threads := threadsFor(rest * rest * step)
		t.width = blockWidth(rest, 3*threads-2) // The tasks of a triangle are unequal, so threads need several.
		t.run(threads, ceilDiv(rest, t.width), (*team).solveUnderCorner)
		t.run(threads, ceilDiv(rest, t.width), (*team).updateRest)
	}
	return true
}

func (t *team) solveUnderCorner(s *scratch, index int) {
	from, to := span(index, t.width, t.a.Rows)
	rows, packed := operand{t.a.Slice(from, to, 0, t.a.Cols), true}, t.packed.columns(from, to)
	packed.pack(rows)
	s.solve(t.l, packed)
	packed.unpack(rows)
}

func (t *team) updateRest(s *scratch, index int) {
	n := t.c.Rows
	from, to := span(index, t.width, n)
	s.update(t.c.Slice(from, n, from, to), -1, t.a.slice(from, n, 0, t.a.Cols), t.packed.columns(from, to), 1)
}

// factorizeSmall goes by columns, whose entries do not wait for each other.
func factorizeSmall(a Matrix) bool {
	for j := range a.Rows {
		top := a.Data[j*a.Stride:][:j+1]
		pivot := top[j] - dotGo(top[:j], top)
		if !(pivot > 0) || math.IsInf(pivot, 1) {
			return false
		}
		top[j] = math.Sqrt(pivot)
		for i := j + 1; i < a.Rows; i++ {
			row := a.Data[i*a.Stride:][:j+1]
			row[j] = (row[j] - dotGo(top[:j], row)) / top[j]
		}
	}
	return true
}

// SolveLower sets B = L⁻¹B. Like the functions below, it reads only the lower triangle of L.
func SolveLower(l, b Matrix) {
	l.require(b.Rows, b.Rows)
	b.require(b.Rows, b.Cols)
	if b.Rows == 0 || b.Cols == 0 {
		return
	}
	t := newTeam()
	defer t.release()
	threads := threadsFor(b.Rows * b.Rows * b.Cols)
	t.l, t.c, t.width = l, b, blockWidth(b.Cols, threads)
	t.run(threads, ceilDiv(b.Cols, t.width), func(t *team, s *scratch, index int) {
		from, to := span(index, t.width, t.c.Cols)
		s.solveColumns(t.l, t.c.Slice(0, t.c.Rows, from, to))
	})
}

// solveColumns is SolveLower for at most blockCols columns.
func (s *scratch) solveColumns(l, b Matrix) {
	n := l.Rows
	for from := 0; from < n; from += blockDepth {
		to := min(from+blockDepth, n)
		rows, packed := operand{Matrix: b.Slice(from, to, 0, b.Cols)}, newPanels(s.block[:], to-from, b.Cols)
		packed.pack(rows)
		s.solve(l.Slice(from, to, from, to), packed)
		packed.unpack(rows)
		s.update(b.Slice(to, n, 0, b.Cols), -1, operand{Matrix: l.Slice(to, n, from, to)}, packed, b.Cols)
	}
}

// SolveLowerVector overwrites the first l.Rows entries of x with L⁻¹x.
func SolveLowerVector(l Matrix, x []float64) {
	l.require(l.Rows, l.Rows)
	active.forward(l.Data, l.Stride, x[:l.Rows:len(x)])
}

// SolveLowerTransposedVector overwrites the first l.Rows entries of x with L⁻ᵀx.
func SolveLowerTransposedVector(l Matrix, x []float64) {
	l.require(l.Rows, l.Rows)
	active.backward(l.Data, l.Stride, x[:l.Rows:len(x)])
}

// InverseFromFactor writes the lower triangle of (LLᵀ)⁻¹ into that of dst, which
// may be l. It forms W = L⁻¹ and then WᵀW, skipping the zeros of both.
func InverseFromFactor(dst, l Matrix) {
	n := l.Rows
	l.require(n, n)
	dst.require(n, n)
	t := newTeam()
	defer t.release()
	stride := roundUp(n, 16) + 8 // An odd number of cache lines spreads a column over the cache.
	t.l, t.c, t.a = l, dst, operand{Matrix: Matrix{n, n, stride, t.reserve(n * stride)}}
	threads := threadsFor(n * n * n / 3)
	// The zeros within a block are not skipped, so blocks are narrow. Their width
	// decides how sums are grouped, and so must not depend on the threads.
	t.width = min(roundUp(n/16+1, maxWidth), blockCols)
	t.run(threads, ceilDiv(n, t.width), (*team).invertColumns)
	t.width = blockCols
	t.run(threads, ceilDiv(n, t.width), (*team).squareColumns)
}

func (t *team) invertColumns(s *scratch, index int) {
	n := t.l.Rows
	from, to := span(index, t.width, n)
	for i := range n {
		clear(t.a.Data[i*t.a.Stride:][from:to])
	}
	for j := from; j < to; j++ {
		t.a.Data[j*t.a.Stride+j] = 1
	}
	s.solveColumns(t.l.Slice(from, n, from, n), t.a.Slice(from, n, from, to))
}

func (t *team) squareColumns(s *scratch, index int) {
	n, transposed := t.c.Rows, operand{t.a.Matrix, true}
	left, right := span(index, t.width, n)
	for i := left; i < n; i++ {
		clear(t.c.Row(i)[left:min(right, i+1)])
	}
	for from := left; from < n; from += blockDepth {
		to := min(from+blockDepth, n)
		packed := newPanels(s.block[:], to-from, right-left)
		packed.pack(t.a.slice(from, to, left, right))
		for top := left; top < to; top += 2 * stripRows {
			bottom, start := min(top+2*stripRows, to), max(from, top) // Row i of Wᵀ starts in column i.
			s.update(t.c.Slice(top, bottom, left, right), 1, transposed.slice(top, bottom, start, to), packed.below(start-from), top-left+1)
		}
	}
}
