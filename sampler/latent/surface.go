package latent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

const (
	// Terms are chosen for so many random sums of the outputs, which stand for them all.
	sketchSize = 16
	// The choice ends at maxTerms, or after patientTerms that did not help on conditionals left out.
	maxTerms, patientTerms = 120, 8
	// Widths are held between these, in logs, however far a surface is extrapolated.
	leastLogWidth, mostLogWidth = -60, 1
	// A conditional's weight falls by e for each fadingDepth that it lies below the bulk of the posterior.
	fadingDepth = 5
)

// knots are where a hyperparameter's features bend, in its standard deviations.
var knots = []float64{-3, -1.5, 0, 1.5, 3}

// surface gives the conditional Gaussian at any hyperparameters. It is a regression on products of their features.
type surface struct {
	Center, Widths []float64
	Shape          regression // Of all but the means.
	// Mean may also use the typical width that Shape predicts. In units of that the means are simple where
	// the data outweigh the population, and over its square where they do not: the centered and non-centered forms.
	Mean     regression
	LogWidth float64 // The typical one at the Center.
}

// regression has a row of coefficients for each term, which is the product of some features.
type regression struct {
	Terms        [][]int
	Coefficients [][]float64
}

func product(term []int, features []float64) float64 {
	value := 1.0
	for _, f := range term {
		value *= features[f]
	}
	return value
}

func (r *regression) addTo(dst, features []float64) {
	for t, term := range r.Terms {
		linalg.AddScaled(dst, product(term, features), r.Coefficients[t])
	}
}

// features begin with the standardized hyperparameters. A likelihood may be simplest in one's place in its prior, or in the log of that.
func (s *surface) features(hyper []float64) []float64 {
	features := make([]float64, len(hyper), len(hyper)*(4+len(knots))+2)
	for j, y := range hyper {
		features[j] = (y - s.Center[j]) / s.Widths[j]
		for _, knot := range knots {
			features = append(features, logspace.Add(0, 2*math.Copysign(1, knot)*(features[j]-knot)))
		}
		below, above := geometry.InverseProbit(y), geometry.InverseProbit(-y)
		features = append(features, below-geometry.InverseProbit(s.Center[j]), math.Log(below+geometry.MinWidth), math.Log(above+geometry.MinWidth))
	}
	return features
}

// shapeAt is the Gaussian but for its means, and the features for those.
func (s *surface) shapeAt(l *layout, hyper []float64) (g gaussian, features []float64) {
	g, features = make(gaussian, 2*len(l.Latent)+len(l.Pattern.Rows)), s.features(hyper)
	s.Shape.addTo(g[len(l.Latent):], features)
	for i, logWidth := range l.logWidths(g) {
		l.logWidths(g)[i] = min(max(logWidth, leastLogWidth), mostLogWidth)
	}
	width := math.Exp(stat.Mean(l.logWidths(g), nil) - s.LogWidth)
	return g, append(features, width, width*width)
}

func (s *surface) at(l *layout, hyper []float64) gaussian {
	g, features := s.shapeAt(l, hyper)
	s.Mean.addTo(l.mean(g), features)
	for i, y := range l.mean(g) {
		g[i] = resolved(y)
	}
	return g
}

// linearTerms are a constant and each of so many hyperparameters.
func linearTerms(k int) [][]int {
	return append([][]int{nil}, slices.Collect(slices.Chunk(resample.Indices(0, k), 1))...)
}

// interpolate lays a plane through some conditionals, of which the first is its center.
func interpolate(l *layout, corners conditionals) *surface {
	n, k, weights := len(l.Latent), len(l.Hyper), resample.Equal(len(corners))
	s := &surface{Center: corners[0].Hyper, Widths: make([]float64, k)}
	for _, c := range corners {
		for j, y := range c.Hyper {
			s.Widths[j] = max(s.Widths[j], math.Abs(y-s.Center[j]), geometry.MinWidth)
		}
	}
	var features, means, shapes [][]float64
	for _, c := range corners {
		features, means, shapes = append(features, s.features(c.Hyper)), append(means, c.Gaussian[:n]), append(shapes, c.Gaussian[n:])
	}
	s.Mean, s.Shape = regress(linearTerms(k), features, means, weights), regress(linearTerms(k), features, shapes, weights)
	return s
}

// fitSurface regresses many conditionals. The first is at the peak, where the hyperparameters have the given widths.
func fitSurface(l *layout, known conditionals, widths []float64) *surface {
	n, k, peak := len(l.Latent), len(widths), known[0].Gaussian
	s := &surface{Center: known[0].Hyper, Widths: widths, LogWidth: stat.Mean(l.logWidths(peak), nil)}
	top := logspace.Zero
	for _, c := range known {
		top = max(top, c.logMass(l))
	}
	// Each output is measured by what it does to a draw from the peak's Gaussian.
	offset := l.offset(peak, l.signs(1))
	var features, outputs, measured [][]float64
	var weights []float64
	for _, c := range known {
		moved := slices.Clone(offset)
		l.Pattern.MulTransposed(l.multipliers(c.Gaussian), moved)
		measured = append(measured, append(l.scale(peak, moved, -1), l.logWidths(c.Gaussian)...))
		features, outputs = append(features, s.features(c.Hyper)), append(outputs, c.Gaussian[n:])
		weights = append(weights, math.Exp(-max(top-float64(k)/2-c.logMass(l), 0)/fadingDepth))
	}
	s.Shape = regress(chooseTerms(k, features, measured, weights), features, outputs, weights)
	for i, c := range known {
		_, features[i] = s.shapeAt(l, c.Hyper)
		outputs[i], measured[i] = l.mean(c.Gaussian), l.whiten(peak, l.mean(c.Gaussian))
		weights[i] *= math.Exp(s.LogWidth - stat.Mean(l.logWidths(c.Gaussian), nil))
	}
	s.Mean = regress(chooseTerms(k, features, measured, weights), features, outputs, weights)
	return s
}

// regress is least squares, in which each row is multiplied by its weight.
func regress(terms [][]int, features, outputs [][]float64, weights []float64) regression {
	design, targets := mat.NewDense(len(weights), len(terms), nil), mat.NewDense(len(weights), len(outputs[0]), nil)
	for t, term := range terms {
		design.SetCol(t, column(term, features, weights))
	}
	// Offsets from the first row keep their digits, however narrow the posterior.
	for i, output := range outputs {
		floats.Scale(weights[i], floats.SubTo(targets.RawRowView(i), output, outputs[0]))
	}
	var solution mat.Dense
	_ = solution.Solve(design, targets) // It also warns of a poor condition, which only makes for a poor proposal.
	r := regression{Terms: terms}
	for t := range terms {
		r.Coefficients = append(r.Coefficients, solution.RawRowView(t))
	}
	floats.Add(r.Coefficients[0], outputs[0])
	return r
}

func column(term []int, features [][]float64, weights []float64) []float64 {
	values := slices.Clone(weights)
	for i := range values {
		values[i] *= product(term, features[i])
	}
	return values
}

// candidate is a term that may join a regression.
type candidate struct {
	term   []int
	values []float64
	// whole is its squared length, and own what the chosen terms leave of that. Overlaps are with the residuals.
	whole, own float64
	overlaps   []float64
}

// chooseTerms starts from the linear ones. It keeps adding the term that explains most, among the products of a chosen
// one and a feature, and then goes back to the set that best predicts rows left out.
func chooseTerms(k int, features, outputs [][]float64, weights []float64) [][]int {
	residuals, leverages := sketch(outputs, weights), make([]float64, len(weights))
	var terms [][]int
	var basis [][]float64
	var candidates []*candidate
	offered := map[string]bool{}
	take := func(term []int) {
		unit := column(term, features, weights)
		for _, b := range slices.Concat(basis, basis) { // Twice, against rounding.
			linalg.AddScaled(unit, -linalg.Dot(b, unit), b)
		}
		floats.Scale(1/floats.Norm(unit, 2), unit)
		explained := geometry.Basis(residuals).Along(unit)
		for o, residual := range residuals {
			linalg.AddScaled(residual, -explained[o], unit)
		}
		for i, x := range unit {
			leverages[i] += x * x
		}
		for _, c := range candidates {
			along := linalg.Dot(c.values, unit)
			c.own -= along * along
			floats.AddScaled(c.overlaps, -along, explained)
		}
		terms, basis = append(terms, term), append(basis, unit)
		for f := range features[0] {
			child := slices.Sorted(slices.Values(append(slices.Clone(term), f)))
			if key := termKey(child); !offered[key] {
				offered[key], candidates = true, append(candidates, newCandidate(child, column(child, features, weights), basis, residuals))
			}
		}
	}
	for _, term := range linearTerms(k) {
		take(term)
	}
	kept, least := len(terms), leftOutError(residuals, leverages)
	for len(terms) < min(maxTerms, kept+patientTerms, 2*len(weights)/3) {
		best := bestCandidate(candidates)
		if best == nil {
			break
		}
		take(best.term)
		if err := leftOutError(residuals, leverages); err < least {
			kept, least = len(terms), err
		}
	}
	return terms[:kept]
}

func termKey(term []int) string {
	key := make([]rune, len(term))
	for i, f := range term {
		key[i] = rune(f)
	}
	return string(key)
}

func newCandidate(term []int, values []float64, basis, residuals geometry.Basis) *candidate {
	whole, along := linalg.Dot(values, values), basis.Along(values)
	return &candidate{term, values, whole, whole - linalg.Dot(along, along), residuals.Along(values)}
}

func bestCandidate(candidates []*candidate) (best *candidate) {
	const rounding = 1e-11
	most := 0.0
	for _, c := range candidates {
		if gain := linalg.Dot(c.overlaps, c.overlaps) / c.own; c.own > rounding*c.whole && gain > most {
			best, most = c, gain
		}
	}
	return best
}

// sketch gives random sums of the outputs, each as a column of weighted rows.
func sketch(outputs [][]float64, weights []float64) (columns [][]float64) {
	random, mix := sampler.NewRandom(0, 1), make([]float64, len(outputs[0]))
	for range sketchSize {
		for o := range mix {
			mix[o] = random.Stream().NormFloat64()
		}
		sums := geometry.Basis(outputs).Along(mix)
		floats.Mul(sums, weights)
		columns = append(columns, sums)
	}
	return columns
}

// leftOutError sums the errors with which each row is predicted by the others. They are not squared, lest one far row decide.
func leftOutError(residuals [][]float64, leverages []float64) (sum float64) {
	for i, leverage := range leverages {
		squares := 0.0
		for _, residual := range residuals {
			squares += residual[i] * residual[i]
		}
		sum += math.Sqrt(squares) / max(1-leverage, 1e-9)
	}
	return sum
}
