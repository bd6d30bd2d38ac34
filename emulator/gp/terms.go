package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// Term is a product of a frame's variables: 0 to d-1 are its whitened
// coordinates, and d to 2d-1 the original axes. The empty term is a constant.
type Term []int

// Quadratic is every term up to the second degree in d dimensions.
func Quadratic(d int) []Term {
	terms := []Term{{}}
	for i := range d {
		terms = append(terms, Term{i})
		for j := range i + 1 {
			terms = append(terms, Term{j, i})
		}
	}
	return terms
}

// evaluate writes a term's value at each point into dst.
func (t Term) evaluate(dst []float64, variables [][]float64) {
	if len(t) == 0 {
		for i := range dst {
			dst[i] = 1
		}
		return
	}
	copy(dst, variables[t[0]])
	for _, v := range t[1:] {
		floats.Mul(dst, variables[v])
	}
}

// maxCandidates limits the higher terms that are searched.
const maxCandidates = 6000

// higherTerms lists cubic and quartic terms in the original axes, in which real
// models tend to be sparse. If there are too many, it keeps those of few axes.
func higherTerms(d int) []Term {
	var terms []Term
	for _, family := range []struct{ degree, axes int }{{3, 1}, {4, 1}, {3, 2}, {4, 2}, {3, 3}, {4, 3}, {4, 4}} {
		more := products(d, d, family.degree, family.axes, nil)
		if len(terms)+len(more) > maxCandidates {
			break
		}
		terms = append(terms, more...)
	}
	return terms
}

// products extends a term by degree more variables, none before first, that
// bring in exactly so many new axes.
func products(d, first, degree, axes int, term Term) []Term {
	if degree == 0 && axes == 0 {
		return []Term{slices.Clone(term)}
	}
	var terms []Term
	for v := first; v < 2*d && axes > 0 && len(terms) <= maxCandidates; v++ {
		for power := 1; power <= degree-axes+1; power++ {
			terms = append(terms, products(d, v+1, degree-power, axes-1, append(term, slices.Repeat(Term{v}, power)...))...)
		}
	}
	return terms
}

// chooseTerms returns the quadratic, and with it a few higher terms if those
// explain nearly all that it leaves. They are picked by weighted forward
// selection, under the extended Bayesian information criterion. That can miss
// terms that it found before, so it is also tried from the earlier choice.
func (m *Model) chooseTerms(survey *Survey, earlier []Term) []Term {
	points, weights := survey.Points, survey.Weights
	terms, n := m.Chart.quadratic(points.Dimensions), points.Count
	if n-len(terms) < 8 {
		return terms
	}
	s := selection{candidates: m.Chart.times(higherTerms(points.Dimensions)), spare: n - len(terms), patience: 4 + points.Dimensions}
	variables := m.variablesAt(points)
	basis, _ := orthonormalBasis(terms, variables, func(column []float64) { floats.Mul(column, weights) })
	rows := linalg.NewMatrix(len(s.candidates)+1, n)
	copy(rows.Row(len(s.candidates)), survey.targets(m.Chart))
	for c := range rows.Rows {
		if c < len(s.candidates) {
			s.candidates[c].evaluate(rows.Row(c), variables)
			floats.Mul(rows.Row(c), weights)
		}
		s.norms = append(s.norms, linalg.Dot(rows.Row(c), rows.Row(c)))
	}
	overlaps := linalg.NewMatrix(rows.Rows, basis.Rows)
	linalg.Mul(overlaps, 1, rows, false, basis, true, 0)
	linalg.Mul(rows, -1, overlaps, false, basis, false, 1)

	var chosen []Term
	least, exact := 0.0, false
	if len(earlier) > len(terms) {
		spare := rows
		spare.Data = slices.Clone(rows.Data)
		chosen, least, exact = s.run(spare, earlier[len(terms):])
	}
	if !exact {
		if fresh, score, _ := s.run(rows, nil); score < least {
			chosen = fresh
		}
	}
	return append(terms, chosen...)
}

// selection is a search for higher terms.
type selection struct {
	candidates []Term
	norms      []float64 // Of the candidates and the values, squared.
	spare      int       // Points beyond the quadratic's terms.
	patience   int       // Terms that may be added without halving the misfit.
}

// run picks the given terms and then the best ones. The rows are the candidates
// and then the values, less what the quadratic explains; it overwrites them.
func (s *selection) run(rows linalg.Matrix, first []Term) (terms []Term, least float64, exact bool) {
	const minReduction = 30
	residual := rows.Row(len(s.candidates))
	start, rounding := linalg.Dot(residual, residual), 1e-20*s.norms[len(s.candidates)]
	penalty := math.Log(float64(rows.Cols)) + 2*math.Log(float64(len(s.candidates)))
	left, kept, halvedAt, halved := start, 0, len(first), start
	for len(terms) < min(s.spare/3, halvedAt+s.patience) && left > rounding {
		best, gain := -1, 0.0
		for c, candidate := range s.candidates {
			if len(terms) < len(first) && !slices.Equal(candidate, first[len(terms)]) {
				continue
			}
			norm, along := linalg.Dot(rows.Row(c), rows.Row(c)), linalg.Dot(rows.Row(c), residual)
			if norm > 1e-12*s.norms[c] && along*along/norm > gain {
				best, gain = c, along*along/norm
			}
		}
		if best < 0 {
			break
		}
		direction := floats.ScaleTo(make([]float64, rows.Cols), 1/floats.Norm(rows.Row(best), 2), rows.Row(best))
		for c := range rows.Rows {
			linalg.AddScaled(rows.Row(c), -linalg.Dot(rows.Row(c), direction), direction)
		}
		terms, left = append(terms, s.candidates[best]), linalg.Dot(residual, residual)
		score := float64(s.spare-len(terms))*math.Log(left/start) + penalty*float64(len(terms))
		if score < least && left*minReduction < start {
			kept, least = len(terms), score
		}
		if 2*left < halved {
			halvedAt, halved = max(len(terms), halvedAt), left
		}
	}
	return terms[:kept], least, left <= rounding
}

// orthonormalBasis evaluates terms, maps each column of values, and returns the
// rows Q and the lower-triangular F for which those columns are the rows of F Q.
func orthonormalBasis(terms []Term, variables [][]float64, transform func(column []float64)) (q, f linalg.Matrix) {
	columns := linalg.NewPoints(len(terms), len(variables[0]))
	floor := make([]float64, len(terms))
	for t, term := range terms {
		term.evaluate(columns.Axis(t), variables)
		transform(columns.Axis(t))
		// A term that the points cannot tell from the others is held near zero.
		floor[t] = 1e-9*floats.Norm(columns.Axis(t), 2) + 1e-100
	}
	factor := columns.Orthonormalize(floor)
	return columns.Matrix(), linalg.Matrix{Rows: len(terms), Cols: len(terms), Stride: len(terms), Data: factor}
}
