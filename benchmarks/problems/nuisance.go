package problems

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/nestling/nestling/sampler"
)

// Nuisance is a posterior in which quick parameters follow slow ones, as foregrounds and calibrations follow a cosmology.
// Each parameter is Gaussian about a function of those before it, so the evidence is known. The functions are linear, but every
// third also has bend times a cosine, which no polynomial of an emulator fits exactly. The quick ones have the given Oversample.
func Nuisance(slow, quick, oversample int, bend float64, seed uint64) Problem {
	d, random := slow+quick, rand.New(rand.NewPCG(seed, 0))
	p := Problem{Name: fmt.Sprintf("nuisance-%d+%d", slow, quick), kinds: make([]sampler.Axis, d)}
	cosineMean, cosineVariance := math.Exp(-0.5), (1+math.Exp(-2))/2-math.Exp(-1)
	slopes, bends := make([][]float64, d), make([]float64, d)
	for j := range d {
		variance := 1.0
		for range j {
			slope := 1.5 * random.NormFloat64() / math.Sqrt(float64(j))
			slopes[j], variance = append(slopes[j], slope), variance+slope*slope
		}
		if j%3 == 2 {
			bends[j] = bend
		}
		if j >= slow {
			p.kinds[j].Oversample = oversample
		}
		sd := math.Sqrt(variance + bends[j]*bends[j]*cosineVariance)
		p.Mean, p.SD = append(p.Mean, bends[j]*cosineMean), append(p.SD, sd)
		p.Min, p.Max = append(p.Min, -sd*(8+8*random.Float64())), append(p.Max, sd*(8+8*random.Float64()))
		p.LogEvidence += math.Log(math.Sqrt(2*math.Pi) / (p.Max[j] - p.Min[j]))
	}
	p.LogLike = func(theta []float64) float64 {
		normal, sum := make([]float64, d), 0.0
		for j := range normal {
			normal[j] = theta[j] - bends[j]*math.Cos(normal[j/3])
			for i, slope := range slopes[j] {
				normal[j] -= slope * normal[i]
			}
			sum -= normal[j] * normal[j] / 2
		}
		return sum
	}
	return p
}
