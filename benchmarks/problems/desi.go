package problems

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
)

// The DESI DR2 BAO distances over the sound horizon (arXiv:2503.14738).
var (
	desiIsotropic   = struct{ z, volume, sd float64 }{0.295, 7.942, 0.076}
	desiAnisotropic = []struct{ z, transverse, transverseSD, radial, radialSD, correlation float64 }{
		{0.510, 13.588, 0.168, 21.863, 0.429, -0.452},
		{0.706, 17.351, 0.180, 19.455, 0.334, -0.395},
		{0.934, 21.576, 0.162, 17.641, 0.201, -0.347},
		{1.321, 27.601, 0.325, 14.176, 0.225, -0.398},
		{1.484, 30.512, 0.764, 12.817, 0.518, -0.494},
		{2.330, 38.989, 0.532, 8.632, 0.101, -0.431},
	}
)

// desi is flat ΛCDM, with the matter density and h times the sound horizon.
func desi() Problem {
	nodes, weights := make([]float64, 12), make([]float64, 12)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	logLike := func(theta []float64) float64 {
		radial := func(z float64) float64 {
			return 2997.92458 / theta[1] / math.Sqrt(theta[0]*(1+z)*(1+z)*(1+z)+1-theta[0])
		}
		transverse := func(z float64) float64 {
			sum := 0.0
			for i, node := range nodes {
				sum += weights[i] * radial(z*node)
			}
			return sum * z
		}
		z := desiIsotropic.z
		pull := (math.Cbrt(z*math.Pow(transverse(z), 2)*radial(z)) - desiIsotropic.volume) / desiIsotropic.sd
		chiSquared := pull * pull
		for _, row := range desiAnisotropic {
			a := (transverse(row.z) - row.transverse) / row.transverseSD
			b := (radial(row.z) - row.radial) / row.radialSD
			chiSquared += (a*a - 2*row.correlation*a*b + b*b) / (1 - row.correlation*row.correlation)
		}
		return -chiSquared / 2
	}
	return Problem{
		Min: []float64{0.01, 10}, Max: []float64{0.99, 1000}, LogLike: logLike,
		LogEvidence: -16.2051, Mean: []float64{0.29787, 101.517}, SD: []float64{0.00863, 0.735},
	}
}
