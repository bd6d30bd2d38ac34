package problems

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// Hard returns likelihoods of the kinds that break samplers. A parameter with a
// normal or an integer prior is given in the unit interval, and mapped inside.
func Hard() []Problem {
	n, quantile := LogNormal, mathext.NormalQuantile
	open := sampler.Axis{OpenBelow: true, OpenAbove: true}
	on := func(name string, p Problem, logEvidence float64, logLike func(v []float64) float64) Problem {
		p.Name, p.LogEvidence, p.LogLike = name, logEvidence, logLike
		return p
	}
	isotropic := func(v []float64, mean, sd float64) float64 {
		sum := 0.0
		for _, x := range v {
			sum += n(x, mean, sd)
		}
		return sum
	}
	unit := func(d int, axes ...sampler.Axis) Problem {
		p := box(d, 0, 1)
		p.kinds = axes
		return p
	}
	return []Problem{
		on("plateaus", box(2, -1, 1).withMoments(0, 0), -3.375023, func(v []float64) float64 {
			return -math.Floor(10 * max(math.Abs(v[0]), math.Abs(v[1])))
		}),
		on("constant", unit(2, sampler.Axis{}, open).withMoments(0.5, math.Sqrt(1.0/12)), -7.5, func([]float64) float64 { return -7.5 }),
		on("mostly-excluded", box(2, -50, 50).withMoments(0, math.Sqrt(1.373929/2)), -7.517877, func(v []float64) float64 {
			if squared := v[0]*v[0] + v[1]*v[1]; squared < 4 {
				return -squared / 2
			}
			return logspace.Zero
		}),
		on("floor-value", box(2, -50, 50).withMoments(0, math.Sqrt(1.373929/2)), -7.517877, func(v []float64) float64 {
			if squared := v[0]*v[0] + v[1]*v[1]; squared < 4 {
				return -squared / 2
			}
			return -1e10
		}),
		on("huge-offset", box(2, -5, 5).withMoments(0, 0.5), -1e9-4.605170, func(v []float64) float64 { return -1e9 + isotropic(v, 0, 0.5) }),
		on("very-narrow", unit(2).withMoments(0.2, 1e-10), 0, func(v []float64) float64 { return n(v[0], 0.2, 1e-10) + n(v[1], 0.7, 1e-10) }),
		on("corner", unit(3).withMoments(0.005, 0.005), -15.894952, func(v []float64) float64 { return -200 * (v[0] + v[1] + 1 - v[2]) }),
		on("seam", Problem{Min: []float64{0, -5}, Max: []float64{2 * math.Pi, 5}, kinds: []sampler.Axis{{Periodic: true}}}, 44.824990,
			func(v []float64) float64 { return 50*math.Cos(v[0]) + n(v[1], 0, 0.5) }),
		on("periodic-band", unit(3, sampler.Axis{Periodic: true}, sampler.Axis{Periodic: true}, sampler.Axis{Periodic: true}), 44.824990+math.Log(10),
			func(v []float64) float64 { return 50 * math.Cos(2*math.Pi*(v[0]+v[1])) }),
		on("one-parameter", unit(1).withMoments(2.0/3, math.Sqrt(2.0/117)), -7.185387, func(v []float64) float64 {
			return 7*math.Log(v[0]) + 3*math.Log(1-v[0])
		}),
		on("unequal-modes", unit(2).withModes(Mode{[]float64{0.3}, 0.97}, Mode{[]float64{0.8}, 0.03}), 0, func(v []float64) float64 {
			return logspace.Add(math.Log(0.97)+isotropic(v, 0.3, 0.05), math.Log(0.03)+isotropic(v, 0.8, 0.005))
		}),
		on("narrow-major-mode", unit(2).withModes(Mode{[]float64{0.3}, 0.2}, Mode{[]float64{0.8}, 0.8}), 0, func(v []float64) float64 {
			return logspace.Add(math.Log(0.2)+isotropic(v, 0.3, 0.03), math.Log(0.8)+isotropic(v, 0.8, 0.002))
		}),
		on("distant-twins", box(3, -10, 10).withModes(Mode{[]float64{-4}, 0.4}, Mode{[]float64{5}, 0.6}), -3*math.Log(20), func(v []float64) float64 {
			return logspace.Add(math.Log(0.4)+isotropic(v, -4, 0.1), math.Log(0.6)+isotropic(v, 5, 0.13))
		}),
		// Each cut passes through both peaks, and so keeps half of the mass.
		on("cut-twins", box(8, -2, 2).withModes(Mode{[]float64{-0.8}, 0.3}, Mode{[]float64{0.8}, 0.7}), -8*math.Log(4)-2*math.Ln2, func(v []float64) float64 {
			if v[1] < v[2] || v[3]+v[4] > 2*v[5] {
				return logspace.Zero
			}
			return logspace.Add(math.Log(0.3)+isotropic(v, -0.8, 0.3), math.Log(0.7)+isotropic(v, 0.8, 0.3))
		}),
		on("prior-tail", unit(2, open, open), 2*n(6, 0, math.Sqrt(1.01)), func(v []float64) float64 {
			return n(quantile(v[0]), 6, 0.1) + n(quantile(v[1]), -6, 0.1)
		}),
		on("integer", Problem{Min: []float64{0, -5}, Max: []float64{10, 15}, kinds: []sampler.Axis{{Integer: true}}}, -4.606147,
			func(v []float64) float64 { return -math.Floor(v[0])*math.Ln2 + n(v[1], math.Floor(v[0]), 0.3) }),
		on("spike-and-slab", box(4, -0.5, 0.5).withMoments(0, math.Sqrt(0.1*0.08*0.08+0.9e-6)), 0, func(v []float64) float64 {
			return logspace.Add(math.Log(0.1)+isotropic(v, 0, 0.08), math.Log(0.9)+isotropic(v, 0, 0.001))
		}),
		on("thin-degeneracy", unit(2), math.Log(0.5), func(v []float64) float64 { return n(v[0]+2*v[1], 1.5, 1e-7) }),
		on("unused-parameters", unit(24).withMoments(0.4, 0.01), 0, func(v []float64) float64 { return isotropic(v[:3], 0.4, 0.01) }),
		on("heavy-tails", box(3, -1000, 1000), 3*math.Log(2*math.Atan(1000)/math.Pi/2000), func(v []float64) float64 {
			return -math.Log(math.Pi * math.Pi * math.Pi * (1 + v[0]*v[0]) * (1 + v[1]*v[1]) * (1 + v[2]*v[2]))
		}),
	}
}

func findHard(name string) (Problem, bool) {
	hard := Hard()
	if i := slices.IndexFunc(hard, func(p Problem) bool { return p.Name == name }); i >= 0 {
		return hard[i], true
	}
	return Problem{}, false
}

// withMoments sets the first parameter's mean and, unless it is zero, its sd.
func (p Problem) withMoments(mean, sd float64) Problem {
	p.Mean = []float64{mean}
	if sd > 0 {
		p.SD = []float64{sd}
	}
	return p
}

func (p Problem) withModes(modes ...Mode) Problem {
	p.Modes = modes
	return p
}
