// Package toy simulates the test problems of SkyNet's paper (Graff, Feroz,
// Hobson and Lasenby 2014, arXiv:1309.0790).
package toy

import (
	"math"
	"math/rand/v2"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/internal/linalg"
)

// SincNoise is the standard deviation of the ramped sinc's measurements.
const SincNoise = 0.05

// SincCurve is the ramped sinc without noise.
func SincCurve(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(x)/x + 0.04*x
}

// Sinc draws noisy points of the ramped sinc, on (-5π, 5π).
func Sinc(count int, rng *rand.Rand) nn.Data {
	d := nn.Data{Inputs: linalg.NewMatrix(count, 1), Targets: linalg.NewMatrix(count, 1)}
	for i := range count {
		x := 5 * math.Pi * (2*rng.Float64() - 1)
		d.Inputs.Data[i], d.Targets.Data[i] = x, SincCurve(x)+SincNoise*rng.NormFloat64()
	}
	return d
}

// NealRule gives the class of a point of Neal's problem. Only two of its four inputs matter.
func NealRule(x []float64) int {
	switch {
	case math.Hypot(x[0]-0.4, x[1]-0.5) < 0.35:
		return 0
	case 0.8*x[0]+1.8*x[1] < 0.6:
		return 1
	}
	return 2
}

// Neal draws points of Neal's three classes, and then adds noise to the inputs.
func Neal(count int, rng *rand.Rand) nn.Data {
	d := nn.Data{Inputs: linalg.NewMatrix(count, 4)}
	for i := range count {
		x := d.Inputs.Row(i)
		for j := range x {
			x[j] = rng.Float64()
		}
		d.Classes = append(d.Classes, NealRule(x))
		for j := range x {
			x[j] += 0.1 * rng.NormFloat64()
		}
	}
	return d
}

// GaussianAngle is the direction of the correlated Gaussian's long axis.
const GaussianAngle = math.Pi / 6

// Gaussian draws from a correlated Gaussian in the plane.
func Gaussian(count int, rng *rand.Rand) linalg.Matrix {
	points := linalg.NewMatrix(count, 2)
	sin, cos := math.Sincos(GaussianAngle)
	for i := range count {
		along, across := 0.15*rng.NormFloat64(), 0.05*rng.NormFloat64()
		copy(points.Row(i), []float64{0.5 + cos*along - sin*across, 0.5 + sin*along + cos*across})
	}
	return points
}

// Ring draws from a thick ring with a gap.
func Ring(count int, rng *rand.Rand) linalg.Matrix {
	points := linalg.NewMatrix(count, 2)
	for i := range count {
		sin, cos := math.Sincos(math.Pi * (0.1 + 1.8*rng.Float64()))
		radius := 0.5 - 0.1*rng.NormFloat64()
		copy(points.Row(i), []float64{0.5 + radius*cos, 0.5 + radius*sin})
	}
	return points
}

// Blobs draws from four Gaussians on the corners of a square. Point i is of blob i modulo 4.
func Blobs(count int, rng *rand.Rand) linalg.Matrix {
	points := linalg.NewMatrix(count, 2)
	for i := range count {
		for j, side := range []int{i % 2, i / 2 % 2} {
			points.Row(i)[j] = 0.25 + 0.5*float64(side) + 0.05*rng.NormFloat64()
		}
	}
	return points
}
