package gp

import (
	"math"

	"github.com/nestling/nestling/internal/geometry"
)

const (
	// OpenSigmas is how many sd of a normal prior an open axis spans.
	OpenSigmas = 16
	// A ruler's table has an entry every 1/16 sd, out to 6 sd on each side.
	tableSigmas, tableSteps = 6, 16
)

// Ruler reads a parameter off its axis. Likelihoods are simple in their
// parameters, and seldom in the quantiles of a prior.
type Ruler struct {
	// Open means that the axis is a normal quantile, and not the unit cube's own.
	Open bool
	// Signed means that the reading is the parameter. Otherwise it is the log of its size.
	Signed bool
	// Table has the readings at even steps of the normal quantile. Without it an open axis is
	// read as it stands, and a closed one as the distance from its lower edge.
	Table []float64
}

// Tabulate makes the table of a reading, which is given on the unit cube. It is nil unless that rises all the way.
func Tabulate(reading func(u float64) float64) []float64 {
	table := make([]float64, 2*tableSigmas*tableSteps+1)
	for i := range table {
		table[i] = reading(geometry.InverseProbit(float64(i)/tableSteps - tableSigmas))
		if !(math.Abs(table[i]) < 1e100) || i > 0 && table[i] < table[i-1] {
			return nil
		}
	}
	return table
}

// Valid reports whether the ruler can be read.
func (r *Ruler) Valid() bool { return len(r.Table) == 0 || len(r.Table) == 2*tableSigmas*tableSteps+1 }

// Quantile is the normal quantile of a place on the axis.
func (r *Ruler) Quantile(x float64) float64 {
	if r.Open {
		return (x - 0.5) * OpenSigmas
	}
	return geometry.Probit(offFaces(x))
}

func offFaces(u float64) float64 { return min(max(u, 1e-300), 1-0x1p-53) }

// read gives the reading at a place on the axis, and its derivative.
func (r *Ruler) read(x float64) (reading, slope float64) {
	if !r.Open && len(r.Table) == 0 {
		return math.Log(offFaces(x)), 1 / offFaces(x)
	}
	quantile, slope := r.Quantile(x), float64(OpenSigmas)
	if !r.Open {
		slope = math.Sqrt(2*math.Pi) * math.Exp(quantile*quantile/2)
	}
	if len(r.Table) == 0 {
		return quantile, slope
	}
	reading, byStep := spline(r.Table, (quantile+tableSigmas)*tableSteps)
	return reading, byStep * tableSteps * slope
}

// spline is the cubic quasi-interpolant of evenly spaced values, and straight beyond
// them. It needs no fit, so the values are all that a file must hold.
func spline(values []float64, at float64) (value, slope float64) {
	within := min(max(at, 2), float64(len(values)-4))
	if math.IsNaN(within) {
		return within, within
	}
	i := int(within)
	t := within - float64(i)
	var c [4]float64
	for k := range c {
		c[k] = (8*values[i+k-1] - values[i+k-2] - values[i+k]) / 6
	}
	linear, square, cube := (c[2]-c[0])/2, (c[0]+c[2])/2-c[1], (c[3]-c[0])/6+(c[1]-c[2])/2
	slope = linear + t*(2*square+3*t*cube)
	return (c[0]+4*c[1]+c[2])/6 + t*(linear+t*(square+t*cube)) + slope*(at-within), slope
}
