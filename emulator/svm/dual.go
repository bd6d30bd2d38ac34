package svm

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// tolerance is the largest violation of optimality that is left, in units of the margin.
const tolerance = 1e-3

// dual is the problem of maximizing w·y - wᵀKw/2 for labels y of ±1, over weights
// that lie within their bounds and keep their sum. The residuals y - Kw are its gradient.
type dual struct{ weights, low, high, residuals []float64 }

func (p *dual) add(weight, low, high, residual float64) {
	p.weights, p.residuals = append(p.weights, weight), append(p.residuals, residual)
	p.low, p.high = append(p.low, low), append(p.high, high)
}

// extremes returns the highest residual of a weight that can rise, with its index,
// and the lowest of one that can fall. At the optimum the first is no greater.
func (p *dual) extremes() (index int, highest, lowest float64) {
	highest, lowest = math.Inf(-1), math.Inf(1)
	for i, residual := range p.residuals {
		if residual > highest && p.weights[i] < p.high[i] {
			index, highest = i, residual
		}
		if residual < lowest && p.weights[i] > p.low[i] {
			lowest = residual
		}
	}
	return index, highest, lowest
}

// free lists the weights that are on neither bound.
func (p *dual) free() (indices []int) {
	for i, weight := range p.weights {
		if p.low[i] < weight && weight < p.high[i] {
			indices = append(indices, i)
		}
	}
	return indices
}

func (p *dual) bias() float64 {
	free, sum := p.free(), 0.0
	if len(free) == 0 {
		_, highest, lowest := p.extremes()
		return (highest + lowest) / 2
	}
	for _, i := range free {
		sum += p.residuals[i]
	}
	return sum / float64(len(free))
}

// workingSet is the problem in a few of the weights, with their kernel matrix.
type workingSet struct {
	dual
	kernel, factor linalg.Matrix
}

// solve is sequential minimal optimization. With a large C the matrix is so ill
// conditioned that pairs alone take millions of steps, so now and then all the
// free weights move at once. It returns the work done, counted in steps of a pair.
func (s *workingSet) solve(gap float64, limit int) (steps int) {
	for pairs := 1; steps < limit; pairs++ {
		i, highest, lowest := s.extremes()
		if highest-lowest < gap {
			break
		}
		j, curvature := s.partner(i)
		s.move([]int{i, j}, []float64{1, -1}, (highest-s.residuals[j])/curvature)
		steps++
		for blocked := pairs%len(s.weights) == 0; blocked && steps < limit; {
			free := s.free()
			blocked = s.newton(free)
			steps += 1 + len(free)/8
		}
	}
	return steps
}

// partner is the weight whose fall, as weight i rises, gains most to second order
// (Fan, Chen and Lin 2005, JMLR 6).
func (s *workingSet) partner(i int) (index int, curvature float64) {
	best := 0.0
	for j, k := range s.kernel.Row(i) {
		if slope := s.residuals[i] - s.residuals[j]; slope > 0 && s.weights[j] > s.low[j] {
			// Coincident points have no curvature.
			if bend := max(2-2*k, 1e-12); slope*slope > best*bend {
				index, curvature, best = j, bend, slope*slope/bend
			}
		}
	}
	return index, curvature
}

// newton moves the free weights toward their joint optimum, and reports whether a bound stopped them.
func (s *workingSet) newton(free []int) (blocked bool) {
	n := len(free)
	if n < 3 {
		return false
	}
	if s.factor.Rows < n {
		s.factor = linalg.NewMatrix(n, n)
	}
	factor, direction, ones := s.factor.Slice(0, n, 0, n), make([]float64, n), make([]float64, n)
	for a, i := range free {
		from, to := s.kernel.Row(i), factor.Row(a)
		for b, j := range free[:a] {
			to[b] = from[j]
		}
		// The ridge only shortens the step, so the objective still rises.
		to[a], direction[a], ones[a] = 1+1e-11, s.residuals[i], 1
	}
	if !linalg.Factorize(factor) {
		return false
	}
	linalg.SolveLowerVector(factor, direction)
	linalg.SolveLowerVector(factor, ones)
	linalg.AddScaled(direction, -linalg.Dot(ones, direction)/linalg.Dot(ones, ones), ones)
	linalg.SolveLowerTransposedVector(factor, direction)
	floats.AddConst(-floats.Sum(direction)/float64(n), direction) // Rounding must not change the weights' sum.
	return s.move(free, direction, 1)
}

// move goes along a direction for the given length, or to the first bound, and reports if it met one.
func (s *workingSet) move(indices []int, direction []float64, length float64) (blocked bool) {
	ahead := func(k int) (bound, distance float64) {
		i := indices[k]
		bound = s.low[i]
		if direction[k] > 0 {
			bound = s.high[i]
		}
		return bound, math.Abs((bound - s.weights[i]) / direction[k])
	}
	for k := range indices {
		if _, distance := ahead(k); distance <= length {
			length, blocked = distance, true
		}
	}
	for k, i := range indices {
		weight, distance := ahead(k)
		if distance > length*(1+1e-14) { // Otherwise it lands on the bound exactly.
			weight = s.weights[i] + length*direction[k]
		}
		linalg.AddScaled(s.residuals, s.weights[i]-weight, s.kernel.Row(i))
		s.weights[i] = weight
	}
	return blocked
}
