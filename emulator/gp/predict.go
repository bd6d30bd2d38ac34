package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// Means predicts the first count outputs at each point.
func (m *Model) Means(points *linalg.Points, count int) [][]float64 {
	means := make([][]float64, count)
	for o := range means {
		means[o] = make([]float64, points.Count)
	}
	variables := m.variablesAt(points)
	scaled := m.scale(variables)
	point, values := make([]float64, points.Dimensions), scaled.Vector(nil)
	for i := range m.Count() {
		scaled.SquaredDistances(values, m.scaled.Point(point, i))
		m.Kernel.correlate(values, nil)
		for o, mean := range means {
			linalg.AddScaled(mean, m.amplitudes[i]*m.weights[o][i], values)
		}
	}
	amplitudes := m.amplitudesAt(variables)
	for o, mean := range means {
		if curve := m.curves[o]; curve != nil {
			for i, x := range points.Axis(m.Mapped[o-1]) {
				mean[i] = curve.At(x)
			}
			continue
		}
		floats.Mul(mean, amplitudes)
		for t, term := range m.termsOf(o) {
			term.evaluate(values, variables)
			linalg.AddScaled(mean, m.coefficients[o][t], values)
		}
	}
	m.Chart.addPrior(means[0], 1, points)
	return means
}

// Gradient is that of the first output's mean at one point.
func (m *Model) Gradient(point []float64) []float64 {
	d := len(point)
	variables := m.variablesAt(linalg.PointsOf(point, d))
	scaled := m.scale(variables).Point(make([]float64, d), 0)
	values, slopes := m.scaled.Vector(nil), m.scaled.Vector(nil)
	m.scaled.SquaredDistances(values, scaled)
	m.Kernel.correlate(values, slopes)
	weights := floats.MulTo(make([]float64, m.Count()), m.weights[0], m.amplitudes)
	floats.Mul(slopes, weights)

	byVariable, total, amplitude := make([]float64, len(variables)), floats.Sum(slopes), m.amplitudesAt(variables)[0]
	for j, length := range m.Lengths {
		byVariable[j] = amplitude * (linalg.Dot(slopes, m.scaled.Axis(j)) - total*scaled[j]) / length
	}
	for t, term := range m.Terms {
		for skipped, v := range term {
			product := m.coefficients[0][t]
			for k, other := range term {
				if k != skipped {
					product *= variables[other][0]
				}
			}
			byVariable[v] += product
		}
	}
	frame := &m.Frame
	if m.Chart != nil {
		frame = &m.Chart.Frame
	}
	gradient := linalg.MulTransposed(frame.Whiten, byVariable[:d])
	for j := range gradient {
		gradient[j] += byVariable[d+j] / frame.Width(j)
	}
	if m.Chart != nil {
		byVariable[2*d] += m.Amplitude * floats.Dot(values, weights)
		m.Chart.pullBack(gradient, point, byVariable[2*d:], variables[2*d][0])
	}
	return gradient
}

// Belief is the joint uncertainty of the first output at a set of points.
type Belief struct {
	// Variances leave out the noise.
	Variances []float64

	model      *Model
	scaled     *linalg.Points
	amplitudes []float64
	// The covariance of two points is the kernel's, less the products of their
	// columns in explained and believed, plus that of those in unsettled.
	explained, unsettled linalg.Matrix
	believed             [][]float64
}

// Belief costs n² for each point.
func (m *Model) Belief(points *linalg.Points) *Belief {
	variables := m.variablesAt(points)
	b := &Belief{
		model: m, scaled: m.scale(variables), amplitudes: m.amplitudesAt(variables), Variances: make([]float64, points.Count),
		explained: linalg.NewMatrix(m.Count(), points.Count), unsettled: linalg.NewMatrix(len(m.Terms), points.Count),
	}
	point, values := make([]float64, points.Dimensions), b.scaled.Vector(nil)
	for i := range m.Count() {
		b.scaled.SquaredDistances(values, m.scaled.Point(point, i))
		m.Kernel.correlate(values, nil)
		floats.ScaleTo(b.explained.Row(i), m.amplitudes[i], values)
		floats.Mul(b.explained.Row(i), b.amplitudes)
	}
	linalg.SolveLower(m.factor, b.explained)
	for t, term := range m.Terms {
		term.evaluate(b.unsettled.Row(t), variables)
	}
	linalg.SolveLower(m.shape, b.unsettled)
	linalg.Mul(b.unsettled, -1, m.basis, false, b.explained, false, 1)

	floats.MulTo(b.Variances, b.amplitudes, b.amplitudes)
	for i := range b.explained.Rows {
		linalg.AddScaled(b.Variances, -1, floats.MulTo(values, b.explained.Row(i), b.explained.Row(i)))
	}
	for t := range b.unsettled.Rows {
		linalg.AddScaled(b.Variances, 1, floats.MulTo(values, b.unsettled.Row(t), b.unsettled.Row(t)))
	}
	return b
}

// SD is the uncertainty at one of the points.
func (b *Belief) SD(i int) float64 { return math.Sqrt(max(b.Variances[i], 0)) }

// Believe pretends that the mean was observed at one of the points, as the
// Kriging believer does (Ginsbourger, Le Riche and Carraro 2010). The means stay
// as they are and the variances drop, as a new row of the factor would have it.
func (b *Belief) Believe(i int) {
	m := b.model
	row := b.scaled.Vector(nil)
	b.scaled.SquaredDistances(row, b.scaled.Point(make([]float64, b.scaled.Dimensions), i))
	m.Kernel.correlate(row, nil)
	floats.Scale(b.amplitudes[i], row)
	floats.Mul(row, b.amplitudes)
	for k := range b.explained.Rows {
		linalg.AddScaled(row, -b.explained.Row(k)[i], b.explained.Row(k))
	}
	for t := range b.unsettled.Rows {
		linalg.AddScaled(row, b.unsettled.Row(t)[i], b.unsettled.Row(t))
	}
	for _, earlier := range b.believed {
		linalg.AddScaled(row, -earlier[i], earlier)
	}
	floats.Scale(1/math.Sqrt(max(row[i], 0)+m.Noise*m.Noise+jitter*b.amplitudes[i]*b.amplitudes[i]), row)
	for k, share := range row {
		b.Variances[k] -= share * share
	}
	b.believed = append(b.believed, row)
}
