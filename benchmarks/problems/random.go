package problems

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
)

// lump is one mode of a random problem, normalized to its share.
type lump struct {
	center []float64
	// whiten has a row for each principal axis, over that axis's width.
	whiten [][]float64
	// bends curve each second axis by the one before it, which keeps volumes.
	bends     []float64
	pointed   bool // The density falls as exp(-r), not as a Gaussian.
	logHeight float64
}

// random is a mixture of two to five rotated modes of unequal weights and widths, in 2
// to 20 dimensions. By turns they are Gaussian, curved or pointed. Each lies over six
// widths inside the unit cube, so the evidence is one.
func random(number int) Problem {
	rng := rand.New(rand.NewPCG(uint64(number), 0))
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	d := int(math.Exp(between(math.Log(2), math.Log(21))))
	shares := make([]float64, 2+rng.IntN(4))
	for k := range shares {
		shares[k] = math.Exp(between(-2.5, 0))
	}
	floats.Scale(1/floats.Sum(shares), shares)

	p, lumps := box(d, 0, 1), make([]lump, len(shares))
	for k, share := range shares {
		l := lump{center: make([]float64, d), whiten: rotation(d, rng), bends: make([]float64, d), pointed: number%3 == 2}
		for tries := 0; tries == 0 || slices.ContainsFunc(lumps[:k], l.near); tries++ {
			for j := range l.center {
				l.center[j] = between(0.2, 0.8)
			}
		}
		// Widths differ less in more dimensions, where a small factor hides a mode from anyone.
		widest := 0.03 * math.Exp(-between(0, min(3, 0.3+8/float64(d))))
		l.logHeight = math.Log(share) - l.logVolume()
		for j, axis := range l.whiten {
			width := widest * math.Exp(-between(0, 1))
			floats.Scale(1/width, axis)
			l.logHeight -= math.Log(width)
			if number%3 == 1 && j%2 == 1 && j < 6 {
				l.bends[j] = between(0.1, 0.4)
			}
		}
		lumps[k], p.Modes = l, append(p.Modes, Mode{l.center, share})
	}
	p.LogLike = func(theta []float64) float64 {
		sum := logspace.Zero
		for k := range lumps {
			sum = logspace.Add(sum, lumps[k].logDensity(theta))
		}
		return sum
	}
	return p
}

func (l *lump) near(other lump) bool { return floats.Distance(l.center, other.center, 2) < 0.2 }

// logVolume is that of the shape at a height and a variance of one.
func (l *lump) logVolume() float64 {
	d := float64(len(l.center))
	if !l.pointed {
		return d / 2 * math.Log(2*math.Pi)
	}
	logFactorial, _ := math.Lgamma(d + 1)
	return logspace.UnitBall(len(l.center)) + logFactorial - d/2*math.Log(d+1)
}

func (l *lump) logDensity(theta []float64) float64 {
	squared, previous := 0.0, 0.0
	for j, axis := range l.whiten {
		z := l.bends[j] * (previous*previous - 1)
		for i, x := range theta {
			z += axis[i] * (x - l.center[i])
		}
		squared, previous = squared+z*z, z
	}
	if l.pointed {
		return l.logHeight - math.Sqrt(squared*float64(len(theta)+1))
	}
	return l.logHeight - squared/2
}

// rotation is a random orthonormal basis.
func rotation(d int, rng *rand.Rand) [][]float64 {
	basis := make([][]float64, d)
	for j := range basis {
		basis[j] = make([]float64, d)
		for i := range d {
			basis[j][i] = rng.NormFloat64()
		}
		for _, earlier := range basis[:j] {
			floats.AddScaled(basis[j], -floats.Dot(basis[j], earlier), earlier)
		}
		floats.Scale(1/floats.Norm(basis[j], 2), basis[j])
	}
	return basis
}

// Missed lists the known modes with over a twentieth of the evidence, to which some
// posterior samples give less than a fifth of that. A sample counts for the nearest center.
func (p Problem) Missed(samples [][]float64, weights []float64) (missed []int) {
	found, distances := make([]float64, len(p.Modes)), make([]float64, len(p.Modes))
	for i := 0; i < len(samples) && len(found) > 0; i++ {
		for k, mode := range p.Modes {
			distances[k] = floats.Distance(mode.Center, samples[i][:len(mode.Center)], 2)
		}
		found[floats.MinIdx(distances)] += weights[i]
	}
	for k, mode := range p.Modes {
		if mode.Share > 0.05 && found[k] < mode.Share/5*floats.Sum(weights) {
			missed = append(missed, k)
		}
	}
	return missed
}
