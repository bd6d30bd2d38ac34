package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/linalg"
)

const (
	// Windows are balls, with radii in the posterior's standard deviations.
	widest, narrowing = 2.8, 1.4
	// The samples must suffice for a window no wider than this.
	nearEnough = 1.5
	// A window needs samplesPerTerm effective samples for each term of its fit,
	// and minCore within half its radius.
	samplesPerTerm, minCore = 20, 15
	// A density this far below the mean over that core would be extrapolated.
	logSteepest = -1.0
	// A window is too wide if it is this many errors from a narrower one.
	discord = 2.5
)

// neighborhood is weighted samples of a unit cube, seen from one point of it.
type neighborhood struct {
	below   []float64 // The way to the lower face, along each axis.
	offsets []float64 // A row for each sample.
	weights []float64
	// sumSquares is that of the weights of all samples, which sum to one. It
	// includes any that are not listed.
	sumSquares float64
}

type estimate struct{ logDensity, sd float64 }

// logDensity estimates the density at the point, with its standard error. It fits
// the exponential of a quadratic to the samples in a window (local likelihood),
// which unlike a kernel estimate has no bias on a Gaussian's tail or at a face.
// It reports false if too few samples are near.
func (n neighborhood) logDensity() (value, sd float64, ok bool) {
	d, mass, squares := len(n.below), floats.Sum(n.weights), floats.Dot(n.weights, n.weights)
	const least = 1e-100 // The squares of lighter weights underflow, and one sample would pass for many.
	if !(mass*mass >= samplesPerTerm*squares && mass > least) {
		return 0, 0, false
	}
	if d == 0 {
		return math.Log(mass), math.Sqrt(max(squares*(1/mass/mass-2/mass)+n.sumSquares, 0)), true
	}
	_, factor := linalg.PointsOf(n.offsets, d).WeightedShape(floats.ScaleTo(make([]float64, len(n.weights)), 1/mass, n.weights))
	whitened, whiten := slices.Clone(n.offsets), linalg.InvertLower(factor, d)
	for offset := range slices.Chunk(whitened, d) {
		linalg.MulLower(whiten, offset)
	}
	var fits []estimate // From the narrowest.
	radius := widest
	for ; len(fits) < 40; radius /= narrowing {
		fit, enough, steep := n.fit(whitened, factor, radius)
		if !enough || steep && len(fits) >= 3 { // The last few samples may be steep by chance.
			break
		}
		fits = slices.Insert(fits, 0, fit)
		if steep {
			fits = nil
		}
	}
	if len(fits) < 2 || radius*narrowing > nearEnough {
		return 0, 0, false
	}
	// The widest window that agrees with all narrower ones may have a bias of
	// several errors, since those are noisy. Each step down cuts it to a quarter.
	agreed := 1
	for agreed < len(fits) && !slices.ContainsFunc(fits[:agreed], func(e estimate) bool {
		return math.Abs(e.logDensity-fits[agreed].logDensity) > discord*e.sd
	}) {
		agreed++
	}
	chosen := max(agreed-2, 0) / 2
	bias := (fits[chosen].logDensity - fits[chosen+1].logDensity) / 2
	return fits[chosen].logDensity, math.Hypot(fits[chosen].sd, bias), true
}

// terms are those of a quadratic, the constant first.
func terms(z []float64) []float64 {
	all := append([]float64{1}, z...)
	for i := range z {
		for _, x := range z[:i+1] {
			all = append(all, z[i]*x)
		}
	}
	return all
}

// site is a place in a window, with its weight under the window's kernel.
type site struct {
	terms          []float64
	weight, kernel float64
}

// nodes integrate over the part of a window that is in the cube. They also give
// the volume of that part of its core. They form a Kronecker sequence.
func (n neighborhood) nodes(factor []float64, radius float64, count int) (nodes []site, coreVolume float64) {
	d := len(n.below)
	volume := math.Pow(2, float64(d)) / float64(count)
	z, offset := make([]float64, d), make([]float64, d)
	for i := range count {
		for j, prime := range []float64{2, 3, 5, 7}[:d] {
			_, fraction := math.Modf((float64(i) + 0.5) * math.Sqrt(prime))
			z[j] = 2*fraction - 1
		}
		linalg.MulLower(factor, floats.ScaleTo(offset, radius, z))
		floats.Add(offset, n.below)
		if squared := floats.Dot(z, z); squared < 1 && floats.Min(offset) >= 0 && floats.Max(offset) <= 1 {
			nodes = append(nodes, site{terms(z), volume, 1 - squared})
			if squared < 0.25 {
				coreVolume += volume
			}
		}
	}
	return nodes, coreVolume
}

// fit estimates the density from one window. It also reports whether the samples
// were enough, and whether the density falls too steeply for the fit to count.
func (n neighborhood) fit(whitened, factor []float64, radius float64) (e estimate, enough, steep bool) {
	d := len(n.below)
	count := (d + 1) * (d + 2) / 2
	var samples []site
	var mass, squares, coreMass, coreSquares float64
	observed, z := make([]float64, count), make([]float64, d)
	for i, weight := range n.weights {
		floats.ScaleTo(z, 1/radius, whitened[i*d:(i+1)*d])
		if squared := floats.Dot(z, z); squared < 1 {
			s := site{terms(z), weight, 1 - squared}
			floats.AddScaled(observed, s.weight*s.kernel, s.terms)
			samples, mass, squares = append(samples, s), mass+weight, squares+weight*weight
			if squared < 0.25 {
				coreMass, coreSquares = coreMass+weight, coreSquares+weight*weight
			}
		}
	}
	if !(mass*mass > samplesPerTerm*float64(count)*squares && coreMass*coreMass > minCore*coreSquares) {
		return e, false, false
	}
	// Even nodes err far less than as many random samples.
	nodes, coreVolume := n.nodes(factor, radius, min(max(len(samples)/8, 100)<<(2*d-1), 100_000))
	coefficients, curvature := maximize(nodes, observed)
	if coefficients == nil || coefficients[0]-math.Log(coreMass/coreVolume) < logSteepest {
		return e, true, true
	}
	// Each sample moves the estimate by its weight times its influence, less one
	// for the weights' normalization.
	unit := mat.NewVecDense(count, nil)
	unit.SetVec(0, 1)
	var response mat.VecDense
	if curvature.SolveVecTo(&response, unit) != nil {
		return e, true, true
	}
	variance := max(n.sumSquares-squares, 0)
	for _, s := range samples {
		variance += math.Pow(s.weight*(s.kernel*floats.Dot(response.RawVector().Data, s.terms)-1), 2)
	}
	return estimate{coefficients[0] - float64(d)*math.Log(radius) - linalg.LogDiagonal(factor, d), math.Sqrt(variance)}, true, false
}

// maximize finds, by Newton's method, the quadratic whose exponential has the
// observed moments. It returns nil if there is none.
func maximize(nodes []site, observed []float64) ([]float64, *mat.Cholesky) {
	count := len(observed)
	coefficients := make([]float64, count)
	coefficients[0] = math.Log(observed[0])
	for range 100 {
		gradient, hessian := slices.Clone(observed), make([]float64, count*count)
		for _, node := range nodes {
			mass := node.weight * node.kernel * math.Exp(floats.Dot(coefficients, node.terms))
			for i, term := range node.terms {
				gradient[i] -= mass * term
				floats.AddScaled(hessian[i*count:(i+1)*count], mass*term, node.terms)
			}
		}
		var curvature mat.Cholesky
		var step mat.VecDense
		if !curvature.Factorize(mat.NewSymDense(count, hessian)) || curvature.SolveVecTo(&step, mat.NewVecDense(count, gradient)) != nil {
			break
		}
		size := math.Sqrt(floats.Dot(gradient, step.RawVector().Data) / observed[0])
		floats.AddScaled(coefficients, min(1, 0.7/size), step.RawVector().Data)
		if size < 1e-3 {
			return coefficients, &curvature
		}
	}
	return nil, nil
}
