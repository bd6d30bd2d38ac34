package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/nestling/nestling/internal/linalg"
)

// span is the range of a hyperparameter, which is searched through a logistic
// map of its log.
type span struct{ low, high float64 }

var (
	lengthSpan    = span{0.02, 50}
	amplitudeSpan = span{1e-3, 1e12}
	noiseSpan     = span{1e-4, 3}
	slackSpan     = span{1e-5, 0.1}
)

func (s span) value(x float64) (value, logSlope float64) {
	share, width := 1/(1+math.Exp(-x)), math.Log(s.high/s.low)
	return s.low * math.Exp(width*share), width * share * (1 - share)
}

// place keeps away from the ends, where the search would have no slope.
func (s span) place(value float64) float64 {
	share := min(max(math.Log(value/s.low)/math.Log(s.high/s.low), 0.02), 0.98)
	return math.Log(share / (1 - share))
}

// fields lists the hyperparameters in the order of their gradient.
func (h *Hyperparameters) fields() (values []*float64, spans []span) {
	for j := range h.Lengths {
		values, spans = append(values, &h.Lengths[j]), append(spans, lengthSpan)
	}
	return append(values, &h.Amplitude, &h.Noise, &h.Slack), append(spans, amplitudeSpan, noiseSpan, slackSpan)
}

// typicalLength is about the distance between whitened points.
func typicalLength(d int) float64 { return 1.2 * math.Sqrt(float64(d)) }

// Guess returns hyperparameters from which to start in d dimensions.
func Guess(d int) Hyperparameters {
	return Hyperparameters{Lengths: slices.Repeat([]float64{typicalLength(d)}, d), Amplitude: 1, Noise: 1e-3, Slack: 1e-3}
}

// Fit moves the hyperparameters to the maximum of the restricted marginal
// likelihood, with a weak prior on the lengths, in at most about so many
// evaluations. Each costs n³. It leaves the model to be prepared.
func (m *Model) Fit(evaluations int) {
	m.Lengths, m.Appended = slices.Clone(m.Lengths), 0
	values, spans := m.fields()
	logSlopes, gradient := make([]float64, len(values)), make([]float64, len(values))
	set := func(x []float64) {
		for k, s := range spans {
			*values[k], logSlopes[k] = s.value(x[k])
		}
	}
	m.rescale()
	best, least := make([]float64, len(values)), math.Inf(1)
	for k, s := range spans {
		best[k] = s.place(*values[k])
	}
	// The optimizer asks for the gradient where it has just asked for the value.
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			set(x)
			cost := -m.LogMarginal(gradient)
			for j, length := range m.Lengths {
				pull := math.Log(length / typicalLength(len(m.Lengths)))
				cost, gradient[j] = cost+pull*pull/2, gradient[j]-pull
			}
			floats.Mul(gradient, logSlopes)
			if cost < least {
				least = cost
				copy(best, x)
			}
			return cost
		},
		Grad: func(dst, _ []float64) { floats.ScaleTo(dst, -1, gradient) },
	}
	settings := &optimize.Settings{FuncEvaluations: evaluations, Converger: &optimize.FunctionConverge{Absolute: 0.1, Iterations: 2}}
	// A failed line search is no matter: the best point seen is kept.
	_, _ = optimize.Minimize(problem, slices.Clone(best), settings, &optimize.LBFGS{})
	set(best)
}

// rescale brings the amplitude to the size of the data, which may have changed
// by many orders of magnitude since the last fit.
func (m *Model) rescale() {
	for range 3 {
		m.Prepare()
		ratio := math.Sqrt(m.solve() / float64(max(m.Count()-len(m.Terms), 1)))
		m.Amplitude = min(max(m.Amplitude*ratio, amplitudeSpan.low), amplitudeSpan.high)
		if ratio > 0.3 && ratio < 3 || m.Amplitude == amplitudeSpan.low {
			return
		}
	}
}

// LogMarginal is the log of the first output's marginal likelihood, with the
// mean's coefficients integrated out. It writes the gradient by the logs of the
// lengths, the amplitude, the noise and the slack.
func (m *Model) LogMarginal(gradient []float64) float64 {
	n, d := m.Count(), len(m.Lengths)
	m.place()
	m.factor = linalg.NewMatrix(n, n)
	slopes := linalg.NewMatrix(n, n)
	m.covariance(m.factor, jitter, &slopes)
	clear(gradient)
	if !linalg.Factorize(m.factor) {
		return -1e100
	}
	chiSquared, freedom := m.solve(), float64(n-len(m.Terms))
	logMarginal := -chiSquared/2 - linalg.LogDiagonal(m.factor.Data, n) - linalg.LogDiagonal(m.shape.Data, len(m.Terms)) -
		freedom/2*math.Log(2*math.Pi)

	// The derivative along a change D of the covariance is half the trace of
	// (w wᵀ - P) D, where P is the inverse with the terms projected out.
	pull := linalg.NewMatrix(n, n)
	linalg.InverseFromFactor(pull, m.factor)
	directions := linalg.NewMatrix(len(m.Terms)+1, n)
	copy(directions.Row(len(m.Terms)), m.weights[0])
	for t := range m.Terms {
		copy(directions.Row(t), m.basis.Row(t))
		linalg.SolveLowerTransposedVector(m.factor, directions.Row(t))
	}
	linalg.Mul(pull, 1, directions, true, directions, false, -1)

	offsets := make([]float64, n)
	for i := range n {
		own := pull.Row(i)[i]
		gradient[d+1] += own * m.Noise * m.Noise
		gradient[d+2] += own * m.Slack * m.Slack * m.Laxity[i] * m.Laxity[i]
		row := pull.Row(i)[:i]
		floats.Mul(row, slopes.Row(i)[:i])
		for j := range d {
			copy(offsets[:i], m.scaled.Axis(j))
			floats.AddConst(-m.scaled.Axis(j)[i], offsets[:i])
			floats.Mul(offsets[:i], offsets[:i])
			gradient[j] += m.Amplitude * m.Amplitude * linalg.Dot(row, offsets)
		}
	}
	// Scaling all three scales the whole covariance.
	gradient[d] = chiSquared - freedom - gradient[d+1] - gradient[d+2]
	return logMarginal
}
