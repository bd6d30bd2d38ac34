package classic

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/mcmc"
	"github.com/nestling/nestling/sampler/modesearch"
)

// The defaults of Metropolis, and the fewest chains whose scatter says enough.
const (
	DefaultChains    = 16
	DefaultRMinusOne = 0.02
	MinChains        = 4
)

const (
	// Burn-in ends when R-1 over its latest batch is below burntIn.
	burntIn = 0.5
	// The chains are given up when they have made this many times the steps that
	// a Gaussian would need.
	patience = 10
	// trailPoints is how many of a mode's samples its statistics are taken from.
	trailPoints = 30_000
)

// Metropolis holds the settings of the Markov chains. Zero values are defaults.
type Metropolis struct {
	Chains    int // In each mode.
	RMinusOne float64
	// Covariance, in the unit cube, gives the first proposal. An axis whose
	// variance is zero is not in it. It was scaled to the cube at the cube's center.
	Covariance []float64
}

// group is the chains of one mode. Its center is an offset from the mode's peak.
type group struct {
	geometry.Frame
	// QuickAxes are those of the quick parameters' Gaussian, given the slow ones.
	QuickAxes                   geometry.Basis
	LogSlowWidth, LogQuickWidth float64
	Scale, QuickScale           float64
	RMinusOne, ESS              float64
}

func (r *Run) chains() int { return cmp.Or(r.Metropolis.Chains, DefaultChains) }

func (r *Run) members(mode int) []walker { return r.Walkers[mode*r.chains() : (mode+1)*r.chains()] }

func (g *group) propose(w *walker) []float64 {
	step := make([]float64, len(w.Position))
	for j := range step {
		step[j] = w.Random.Stream().NormFloat64()
	}
	linalg.MulLower(g.Factor, step)
	g.removeQuick(step)
	return geometry.Moved(w.Position, g.Scale, step)
}

func (r *Run) startChains() {
	quick, _ := r.quickAxes()
	for _, p := range r.Search.Modes {
		g := group{Scale: mcmc.StepScale(r.slowDimensions()), QuickScale: mcmc.StepScale(max(len(quick), 1))}
		g.shape(geometry.NewFrame(make([]float64, len(r.Axes)), r.firstFactor(p), nil), quick)
		r.Groups = append(r.Groups, g)
		for range r.chains() {
			r.Walkers = append(r.Walkers, r.newWalker(p.At))
		}
	}
	r.Phase, r.Batch = burningIn, 30+20*r.slowDimensions()
	r.walkChains()
}

// firstFactor shapes the first steps by the user's covariance, and else by the Hessian.
func (r *Run) firstFactor(p modesearch.Peak) []float64 {
	d, own := len(r.Axes), p.Basis.Factor()
	if r.Metropolis.Covariance == nil {
		return own
	}
	slopes := r.Search.Slopes(r.history.Point(p.At))
	for j, axis := range r.Axes {
		if axis.Open() { // Such a prior is nearer to normal than to flat.
			slopes[j] = 1 / laplace.Period
		}
	}
	given := slices.Clone(r.Metropolis.Covariance)
	for i := range d {
		for j := range d {
			given[i*d+j] /= slopes[i] * slopes[j]
		}
		if row := own[i*d : (i+1)*d]; given[i*d+i] == 0 {
			given[i*d+i] = floats.Dot(row, row)
		}
	}
	if !linalg.Cholesky(given, d) {
		return own
	}
	return given
}

// offsets are the ways from a mode's peak to some of its points.
func (r *Run) offsets(mode int, numbers []int) *linalg.Points {
	center, points := r.Search.Position(r.Search.Modes[mode].At), linalg.NewPoints(len(r.Axes), len(numbers))
	for i, number := range numbers {
		points.Set(i, r.Search.Offset(center, r.Search.Position(number)))
	}
	return points
}

// diagnose sets a group's R-1, the largest eigenvalue of the covariance of the
// chains' means over the mean of their covariances, and the ESS that the scatter
// of the means implies. It returns the shape of all their samples.
func (r *Run) diagnose(mode int) (mean, factor []float64) {
	g, d, chains := &r.Groups[mode], len(r.Axes), r.chains()
	points := r.offsets(mode, trails(r.members(mode), trailPoints))
	mean, factor = points.WeightedShape(resample.Equal(points.Count))
	// The points are now whitened, so the two covariances sum to the identity.
	means, length := mat.NewDense(chains, d, nil), points.Count/chains
	for j := range d {
		for k := range chains {
			means.Set(k, j, stat.Mean(points.Axis(j)[k*length:(k+1)*length], nil)*math.Sqrt(float64(points.Count)))
		}
	}
	var between mat.SymDense
	var eigen mat.EigenSym
	stat.CovarianceMatrix(&between, means, nil)
	g.RMinusOne, g.ESS = math.Inf(1), 1
	if eigen.Factorize(&between, false) && between.Trace() > 0 {
		largest := floats.Max(eigen.Values(nil))
		g.RMinusOne = largest / max(1-largest*float64(chains-1)/float64(chains), 0)
		g.ESS = min(float64(chains*d)/between.Trace(), float64(points.Count))
	}
	return mean, factor
}

// learn fits a group's steps to its samples' shape, and to the share of them that were accepted.
func (r *Run) learn(mode int, mean, factor []float64) {
	g, slowAccepted, quickAccepted := &r.Groups[mode], 0, 0
	for _, w := range r.members(mode) {
		slowAccepted, quickAccepted = slowAccepted+w.Accepted, quickAccepted+w.QuickAccepted
	}
	quick, _ := r.quickAxes()
	slowTuning, quickTuning := retune(slowAccepted, r.Batch*r.chains()), 1.0
	if quick != nil {
		quickTuning = retune(quickAccepted, r.Cycle.Steps*r.chains())
	}
	g.Center = mean
	// Chains that have hardly moved have no shape to teach.
	const stuck, shortening = 0.5, 0.2
	if slowTuning < stuck {
		g.Scale *= shortening
	}
	if quickTuning < stuck {
		g.QuickScale *= shortening
	}
	if min(slowTuning, quickTuning) >= stuck {
		slowShrinking, quickShrinking := g.shape(geometry.NewFrame(mean, factor, nil), quick)
		g.Scale = min(g.Scale*slowTuning*slowShrinking, mcmc.StepScale(r.slowDimensions()))
		g.QuickScale = min(g.QuickScale*quickTuning*quickShrinking, mcmc.StepScale(max(len(quick), 1)))
	}
}

// judgeChains ends a batch. The proposal learns during burn-in, and is then frozen.
func (r *Run) judgeChains() {
	d, worst, ess := len(r.Axes), 0.0, 0.0
	for m := range r.Groups {
		g := &r.Groups[m]
		mean, factor := r.diagnose(m)
		worst, ess = max(worst, g.RMinusOne), ess+g.ESS
		if r.Phase == burningIn {
			r.learn(m, mean, factor)
		}
	}
	r.Steps += r.Batch
	target, wanted := cmp.Or(r.Metropolis.RMinusOne, DefaultRMinusOne), 0.0
	if !r.Goal.Verify {
		wanted = r.Goal.ESS
	}
	// An independent sample of a Gaussian takes some 4 steps for each slow parameter, and the largest
	// eigenvalue exceeds the mean by the Marchenko-Pastur factor.
	excess := math.Pow(1+math.Sqrt(float64(d)/float64(r.chains())), 2)
	usual := 4 * float64(r.slowDimensions()+1) * max(excess/min(target, DefaultRMinusOne), wanted/float64(len(r.Walkers)))
	switch {
	case r.Phase == sampling && worst < target && ess >= wanted:
		r.Own = r.reciprocalEstimate()
		r.finish(r.fitTrails(int(min(4*ess, trailPoints))))
		return
	case float64(r.Steps) > patience*usual:
		r.giveUp(fmt.Sprintf("after %d steps each, the chains still disagree (R-1 = %.2g)", r.Steps, worst))
		return
	case r.Phase == sampling:
		r.Batch = max(len(r.Walkers[0].Trail)/4, 10*r.slowDimensions())
	default:
		r.Batch += r.Batch / 2
		if worst < burntIn {
			r.Phase = sampling
		}
		for id := range r.Walkers {
			r.Walkers[id].Trail = nil
		}
	}
	r.walkChains()
}

// reciprocalEstimate is the evidence by Gelfand and Dey's identity: the mean of
// g/(L prior) over the posterior is 1/Z for any density g. Here g is the inner
// half of the Gaussian from burn-in. The error is from the chains' scatter.
func (r *Run) reciprocalEstimate() *sampler.MethodEstimate {
	d := len(r.Axes)
	median := distuv.ChiSquared{K: float64(d)}.Quantile(0.5)
	logMasses, errors := make([]float64, len(r.Groups)), make([]float64, len(r.Groups))
	for m, g := range r.Groups {
		numbers, top := trails(r.members(m), trailPoints), r.Search.Height(r.Search.Modes[m].At)
		points, means := r.offsets(m, numbers), make([]float64, r.chains())
		distances, length := g.Distances(nil, points), len(numbers)/r.chains()
		for i, number := range numbers {
			if distances[i] < median {
				means[i/length] += 2 * math.Exp(top-r.Search.Height(number)-distances[i]/2) / float64(length)
			}
		}
		mean, sd := stat.MeanStdDev(means, nil)
		logMasses[m] = top + g.LogDeterminant() + float64(d)*laplace.LogPeriod - math.Log(mean)
		errors[m] = sd / mean / math.Sqrt(float64(len(means)))
	}
	estimate := sampler.Estimate{LogEvidence: logspace.Sum(logMasses)}
	for m, logMass := range logMasses {
		estimate.Error = math.Hypot(estimate.Error, errors[m]*math.Exp(logMass-estimate.LogEvidence))
	}
	return &sampler.MethodEstimate{Name: r.Method, Estimate: estimate}
}
