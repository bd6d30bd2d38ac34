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
	lengthSpan    = span{0.05, 50}
	amplitudeSpan = span{1e-3, 1e12}
	noiseSpan     = span{1e-4, 3}
	slackSpan     = span{1e-6, 0.2}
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
	return Hyperparameters{Lengths: slices.Repeat([]float64{typicalLength(d)}, d), Amplitude: 1, Noise: 0.01, Slack: 0.03}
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
	// A noise or a slack that is too small to matter has no slope to leave by. Nor has such an amplitude,
	// which is right only if the slack does not have to stand in for it.
	earlier, logEarlier := m.Hyperparameters, m.rescale()
	earlier.Lengths, earlier.Amplitude = slices.Clone(m.Lengths), m.Amplitude
	if guess := Guess(len(m.Lengths)); m.Amplitude > 10*amplitudeSpan.low || m.Slack > guess.Slack {
		m.Amplitude = max(m.Amplitude, guess.Amplitude)
		copy(m.Lengths, guess.Lengths)
		m.Noise, m.Slack = max(m.Noise, guess.Noise), guess.Slack
		if m.rescale() < logEarlier {
			copy(m.Lengths, earlier.Lengths)
			m.Amplitude, m.Noise, m.Slack = earlier.Amplitude, earlier.Noise, earlier.Slack
		}
	}
	best, least := make([]float64, len(values)), math.Inf(1)
	for k, s := range spans {
		best[k] = s.place(*values[k])
	}
	// The optimizer asks for the gradient where it has just asked for the value.
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			set(x)
			cost := -m.LogMarginal(gradient) - m.logPrior(gradient)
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

// logPrior is that of the lengths. It adds its slopes to the gradient, if any.
func (m *Model) logPrior(gradient []float64) float64 {
	const width = 0.8
	logPrior := 0.0
	for j, length := range m.Lengths {
		pull := math.Log(length/typicalLength(len(m.Lengths))) / width
		logPrior -= pull * pull / 2
		if gradient != nil {
			gradient[j] -= pull / width
		}
	}
	return logPrior
}

// rescale brings the amplitude to the size of the data, which may have changed
// by many orders of magnitude since the last fit. It returns the log-posterior.
func (m *Model) rescale() float64 {
	for round := 0; ; round++ {
		chiSquared := m.prepare()
		ratio := math.Sqrt(chiSquared / m.freedom())
		if round == 3 || ratio > 0.6 && ratio < 1.6 || ratio < 1 && m.Amplitude == amplitudeSpan.low {
			return m.logMarginal(chiSquared) + m.logPrior(nil)
		}
		m.Amplitude = min(max(m.Amplitude*ratio*math.Sqrt(ratio), amplitudeSpan.low), amplitudeSpan.high)
	}
}

func (m *Model) freedom() float64 { return float64(m.Count() - len(m.Terms)) }

func (m *Model) logMarginal(chiSquared float64) float64 {
	logDeterminants := linalg.LogDiagonal(m.factor.Data, m.Count()) + linalg.LogDiagonal(m.shape.Data, len(m.Terms))
	return -chiSquared/2 - logDeterminants - m.freedom()/2*math.Log(2*math.Pi)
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
	chiSquared := m.solve()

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
		gradient[d+2] += own * m.Slack * m.Slack * m.NoiseScale[i] * m.NoiseScale[i]
		row := pull.Row(i)[:i]
		floats.Mul(row, slopes.Row(i)[:i])
		floats.Mul(row, m.amplitudes[:i])
		for j := range d {
			copy(offsets[:i], m.scaled.Axis(j))
			floats.AddConst(-m.scaled.Axis(j)[i], offsets[:i])
			floats.Mul(offsets[:i], offsets[:i])
			gradient[j] += m.amplitudes[i] * linalg.Dot(row, offsets)
		}
	}
	// Scaling all three scales the whole covariance.
	gradient[d] = chiSquared - m.freedom() - gradient[d+1] - gradient[d+2]
	return m.logMarginal(chiSquared)
}
