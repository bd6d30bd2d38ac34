// Package gp is Gaussian-process regression (Rasmussen and Williams 2006) with a
// polynomial mean whose coefficients have a flat prior. A log-likelihood is
// close to a quadratic, so the kernel only has to learn the departures.
package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// jitter is the least noise variance, in units of the kernel's. It is what lets
// points lie on top of one another.
const jitter = 1e-10

// Hyperparameters shape the covariance.
type Hyperparameters struct {
	Lengths   []float64 // One for each of the frame's coordinates.
	Amplitude float64
	// The noise sd of a point is Noise, and Slack times its NoiseScale, in quadrature.
	Noise, Slack float64
}

// Model is a Gaussian process with its data. Call Prepare before anything else.
// Its predictions are then safe for concurrent use.
type Model struct {
	Kernel Kernel
	Frame  geometry.Frame
	Chart  *Chart // May be nil. Its frame is then used in place of Frame.
	Terms  []Term // The mean's; there must be more points than terms.
	Hyperparameters

	Points []float64 // Row by row.
	// Outputs are the values of each modeled function. All share the covariance,
	// which is fitted to the first.
	Outputs [][]float64
	// Mapped has the axis of each of the next outputs that may follow from that axis alone. If one does, it is interpolated along it.
	Mapped []int
	// NoiseScale lets a point be missed by more, as those far below a peak may be.
	NoiseScale []float64
	// Appended counts the last points, which came by Append. It lets Prepare
	// repeat the same arithmetic.
	Appended int

	scaled       *linalg.Points // The points, in units of the lengths.
	variables    [][]float64
	curves       []*Curve      // For each output, or nil.
	amplitudes   []float64     // The kernel's, at each point.
	factor       linalg.Matrix // L, with L Lᵀ the covariance of the data.
	basis, shape linalg.Matrix // Q and F, with (F Q)ᵀ the terms' values times L⁻¹.
	weights      [][]float64   // Of the kernel at each point, for each output.
	coefficients [][]float64   // Of each term, for each output.
}

// Count is the number of points.
func (m *Model) Count() int { return len(m.NoiseScale) }

// Prepare computes all that follows from the exported fields.
func (m *Model) Prepare() { m.prepare() }

func (m *Model) prepare() (chiSquared float64) {
	m.place()
	n := m.Count() - m.Appended
	m.factor = linalg.NewMatrix(n, n)
	// Only rounding can make the covariance indefinite, and more jitter cures it.
	for share := jitter; share < 1; share *= 100 {
		m.covariance(m.factor, share, nil)
		if linalg.Factorize(m.factor) {
			break
		}
	}
	m.extend()
	return m.solve()
}

// Append adds points, with a row of outputs for each, at a cost of n² a point.
func (m *Model) Append(points []float64, outputs [][]float64, noiseScale []float64) {
	m.Points, m.NoiseScale = append(m.Points, points...), append(m.NoiseScale, noiseScale...)
	for _, row := range outputs {
		for o, value := range row {
			m.Outputs[o] = append(m.Outputs[o], value)
		}
	}
	m.Appended += len(noiseScale)
	m.place()
	m.extend()
	m.solve()
}

func (m *Model) place() {
	points := linalg.PointsOf(m.Points, len(m.Frame.Center))
	m.variables = m.variablesAt(points)
	m.scaled, m.amplitudes = m.scale(m.variables), m.amplitudesAt(m.variables)
	m.curves = make([]*Curve, len(m.Outputs))
	for k, axis := range m.Mapped {
		m.curves[1+k] = NewCurve(points.Axis(axis), m.Outputs[1+k])
	}
}

func (m *Model) variablesAt(points *linalg.Points) [][]float64 {
	if m.Chart != nil {
		return m.Chart.variables(points)
	}
	return variablesIn(&m.Frame, points)
}

// amplitudesAt gives the kernel the same factor as the mean.
func (m *Model) amplitudesAt(variables [][]float64) []float64 {
	if m.Chart != nil {
		return geometry.Scaled(m.Amplitude, variables[2*len(m.Lengths)])
	}
	return slices.Repeat([]float64{m.Amplitude}, len(variables[0]))
}

// termsOf gives an output's terms. A factor is a property of the first alone.
func (m *Model) termsOf(output int) []Term {
	if output > 0 && m.Chart.scaled() {
		return Quadratic(len(m.Lengths))
	}
	return m.Terms
}

func (m *Model) scale(variables [][]float64) *linalg.Points {
	scaled := linalg.NewPoints(len(m.Lengths), len(variables[0]))
	for j, length := range m.Lengths {
		floats.ScaleTo(scaled.Axis(j), 1/length, variables[j])
	}
	return scaled
}

func (m *Model) noiseVariance(i int, jitterShare float64) float64 {
	return m.Noise*m.Noise + m.Slack*m.Slack*m.NoiseScale[i]*m.NoiseScale[i] + jitterShare*m.amplitudes[i]*m.amplitudes[i]
}

// covariance fills the lower triangle for the first points. If slopes is not
// nil, it gets the kernel's.
func (m *Model) covariance(dst linalg.Matrix, jitterShare float64, slopes *linalg.Matrix) {
	point, distances := make([]float64, m.scaled.Dimensions), m.scaled.Vector(nil)
	for i := range dst.Rows {
		m.scaled.SquaredDistances(distances, m.scaled.Point(point, i))
		var slope []float64
		if slopes != nil {
			slope = slopes.Row(i)[:i+1]
		}
		m.Kernel.correlate(distances[:i+1], slope)
		floats.ScaleTo(dst.Row(i)[:i+1], m.amplitudes[i], distances[:i+1])
		floats.Mul(dst.Row(i)[:i+1], m.amplitudes[:i+1])
		dst.Row(i)[i] += m.noiseVariance(i, jitterShare)
	}
}

// extend gives the factor a row for each point that it lacks.
func (m *Model) extend() {
	known, n := m.factor.Rows, m.Count()
	if m.factor.Stride < n {
		roomy := linalg.NewMatrix(n+n/4, n+n/4)
		for i := range known {
			copy(roomy.Row(i), m.factor.Row(i)[:i+1])
		}
		m.factor = roomy
	}
	m.factor.Rows, m.factor.Cols = n, n
	point, distances := make([]float64, m.scaled.Dimensions), m.scaled.Vector(nil)
	for i := known; i < n; i++ {
		m.scaled.SquaredDistances(distances, m.scaled.Point(point, i))
		m.Kernel.correlate(distances[:i], nil)
		row, noise := m.factor.Row(i), m.noiseVariance(i, jitter)
		floats.ScaleTo(row[:i], m.amplitudes[i], distances[:i])
		floats.Mul(row[:i], m.amplitudes[:i])
		linalg.SolveLowerVector(m.factor.Slice(0, i, 0, i), row[:i])
		row[i] = math.Sqrt(max(m.amplitudes[i]*m.amplitudes[i]-linalg.Dot(row[:i], row), 0) + noise)
	}
}

// solve finds the coefficients by generalized least squares, and the weights
// that interpolate what they leave. It returns the first output's misfit.
func (m *Model) solve() (chiSquared float64) {
	whiten := func(column []float64) { linalg.SolveLowerVector(m.factor, column) }
	m.basis, m.shape = orthonormalBasis(m.Terms, m.variables, whiten)
	basis, shape := m.basis, m.shape
	m.weights, m.coefficients = make([][]float64, len(m.Outputs)), make([][]float64, len(m.Outputs))
	for o, values := range m.Outputs {
		residual, coefficients := slices.Clone(values), make([]float64, len(m.termsOf(o)))
		if o == 0 {
			m.Chart.addPrior(residual, -1, linalg.PointsOf(m.Points, len(m.Lengths)))
		} else if o == 1 && m.Chart.scaled() {
			basis, shape = orthonormalBasis(m.termsOf(o), m.variables, whiten)
		}
		whiten(residual)
		for t := range coefficients {
			coefficients[t] = linalg.Dot(residual, basis.Row(t))
			linalg.AddScaled(residual, -coefficients[t], basis.Row(t))
		}
		if o == 0 {
			chiSquared = linalg.Dot(residual, residual)
		}
		linalg.SolveLowerTransposedVector(shape, coefficients)
		linalg.SolveLowerTransposedVector(m.factor, residual)
		m.weights[o], m.coefficients[o] = residual, coefficients
	}
	return chiSquared
}
