package sparse

// Factorize overwrites a matrix's diagonal with D, and its entries below that with L.
// It reports false, and leaves them spoiled, if an entry of D is under least.
func (p *Pattern) Factorize(diagonal, below []float64, least float64) bool {
	for c := range diagonal {
		if !(diagonal[c] >= least) {
			return false
		}
		for a, end := p.Starts[c], p.Starts[c+1]; a < end; a++ {
			j, multiplier := p.Rows[a], below[a]/diagonal[c]
			diagonal[j] -= multiplier * below[a]
			for b, at := a+1, p.Starts[j]; b < end; at++ {
				if p.Rows[at] == p.Rows[b] {
					below[at] -= multiplier * below[b]
					b++
				}
			}
			below[a] = multiplier
		}
	}
	return true
}

// Solve overwrites x with L⁻¹x.
func (p *Pattern) Solve(below, x []float64) {
	for c := range x {
		for a := p.Starts[c]; a < p.Starts[c+1]; a++ {
			x[p.Rows[a]] -= below[a] * x[c]
		}
	}
}

// SolveTransposed overwrites x with L⁻ᵀx.
func (p *Pattern) SolveTransposed(below, x []float64) {
	for c := len(x) - 1; c >= 0; c-- {
		x[c] -= p.columnDot(c, below, x)
	}
}

// MulTransposed overwrites x with Lᵀx.
func (p *Pattern) MulTransposed(below, x []float64) {
	for c := range x {
		x[c] += p.columnDot(c, below, x)
	}
}

func (p *Pattern) columnDot(c int, below, x []float64) (sum float64) {
	for a := p.Starts[c]; a < p.Starts[c+1]; a++ {
		sum += below[a] * x[p.Rows[a]]
	}
	return sum
}
