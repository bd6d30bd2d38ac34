package importance

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/mcmc"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// Each chain steps along each axis chainSweeps times, and makes at least minChainSteps.
	chainSweeps, minChainSteps = 4, 20
	// So many chains start anywhere, and so many among the outermost edgeShare of the posterior along some axis.
	freeChains, fewestEdgeChains, mostEdgeChains = 10, 16, 40
	// Each end of an axis that shapes the others gets some more.
	leaderChains = 4
	edgeShare    = 0.005
	// A step is firstStep sd long at first, and grows when it is accepted.
	firstStep, stepGrowth, stepShrinkage = 2, 1.6, 0.7
	// A step along a quick axis goes with this share of one along a slow axis.
	slowDrift = 0.25
	// The chains are pulled toward weights of up to maxPull times that of an escape.
	maxPull = 3
	// In many dimensions each patch makes every density far slower.
	fewPatches = 6
	// A patch is at most maxPatchWidth times as wide as the proposal was there.
	maxPatchWidth = 3
	// Its center is moved by at most maxPatchShift of its widths. That is enough to reach
	// the crest of a ridge, and not enough to slide back along it.
	maxPatchShift = 1.2
)

// chain is a Metropolis chain on the posterior times the square of the importance weight. It feels
// the posterior everywhere, and so walks on where the proposal's draws stop.
type chain struct {
	At       int
	LogRatio float64 // The importance weight there, over the evidence.
	// Axes are the steps in normal coordinates.
	Axes geometry.Basis
	// Escape is its latest point, after its first sweep, that is beyond the proposal's reach, or -1.
	Escape int
}

func (v *Verifier) coordinates() laplace.Coordinates { return laplace.New(v.Axes, v.history) }

// localAxes are those of the fit and its patches at a point, in normal coordinates.
func (v *Verifier) localAxes(number int) geometry.Basis {
	point, c, normal := v.history.Point(number), v.Check, v.coordinates()
	shape := c.Fit.Blend(c.Patches, c.PatchShare)
	return shape.LocalAxes(point, sampler.PeriodicAxes(v.Axes)).Stretched(normal.Slopes(point), -1)
}

func (c *Check) logRatios(history *sampler.History, numbers []int) []float64 {
	logRatios := history.Weigh(numbers, c.Proposal.LogDensity(history, numbers)).LogWeights
	floats.AddConst(-c.LogEvidence, logRatios)
	return logRatios
}

func (c *Check) logPull(logRatio float64) float64 {
	return 2 * min(logRatio, c.LogEscape+math.Log(maxPull))
}

// chainStarts are drawn from the chains' own target. Most are at the edges of what is known, where
// tails and necks begin. One is the highest point, in case that is on a spike.
func (v *Verifier) chainStarts(known sampler.Weighted) []int {
	c, random := v.Check, v.Random.Stream()
	numbers, weights := known.Thinned(5000)
	logPulls := c.logRatios(v.history, numbers)
	for i, logRatio := range logPulls {
		logPulls[i] = math.Log(weights[i]) + c.logPull(logRatio)
	}
	draw := func(among []int, count int) []int {
		return resample.At(among, resample.Systematic(resample.Weights(resample.At(logPulls, among)), count, random.Float64()))
	}
	starts := draw(resample.Indices(0, len(numbers)), freeChains)

	var edges [][]int
	for j, points := 0, v.history.Gather(numbers); j < len(v.Axes); j++ {
		order := make([]int, len(numbers))
		floats.ArgsortStable(points.Axis(j), order)
		for range 2 {
			count := 0
			for mass := 0.0; mass < edgeShare; count++ {
				mass += weights[order[count]]
			}
			edges = append(edges, slices.Clone(order[:count]))
			slices.Reverse(order)
		}
	}
	for _, j := range c.Fit.Leaders() {
		for _, edge := range edges[2*j : 2*j+2] {
			starts = append(starts, draw(edge, leaderChains)...)
		}
	}
	logPull := func(edge []int) float64 { return logspace.Sum(resample.At(logPulls, edge)) }
	slices.SortStableFunc(edges, func(a, b []int) int { return cmp.Compare(logPull(b), logPull(a)) })
	for k := range min(max(len(edges), fewestEdgeChains), mostEdgeChains) {
		starts = append(starts, draw(edges[k%len(edges)], 1)...)
	}
	starts = resample.At(numbers, starts)
	if best := v.history.Best(v.First); c.Count == 1 && v.Order.Holds(v.history.Point(best)) {
		starts = append(starts, best)
	}
	return starts
}

func (v *Verifier) startChains(known sampler.Weighted) {
	c, starts := v.Check, v.chainStarts(known)
	c.Phase, c.Steps, c.Chains = walking, 0, nil
	for k, logRatio := range c.logRatios(v.history, starts) {
		axes := v.localAxes(starts[k])
		for _, axis := range axes {
			floats.Scale(firstStep, axis)
		}
		c.Chains = append(c.Chains, chain{At: starts[k], LogRatio: logRatio, Axes: axes, Escape: -1})
	}
	v.askSteps()
}

func (v *Verifier) chainSteps() int { return max(chainSweeps*len(v.Axes), minChainSteps) }

// ChainCalls is about what one check's chains take.
func ChainCalls(d int) int {
	return (freeChains + min(max(2*d, fewestEdgeChains), mostEdgeChains)) * max(chainSweeps*d, minChainSteps)
}

// stepsAhead is how many steps the chains make in a round. A large pool is asked for each step from
// every place that the earlier ones could lead to (Brockwell 2006, doi:10.1198/106186006X100579).
func (v *Verifier) stepsAhead() int {
	perStep := func(steps int) float64 { return v.history.RoundTime(len(v.Check.Chains)*(1<<steps-1)) / float64(steps) }
	steps := 1
	for v.history.Wide() && steps < len(v.Axes) && perStep(steps+1) < 0.85*perStep(steps) {
		steps++
	}
	return steps
}

// askSteps moves along one axis at a time, since a tail may be long in only one of many. A step's calls
// are by the outcomes of the round's earlier steps, which are the bits of a number, and then by chain.
func (v *Verifier) askSteps() {
	c, normal := v.Check, v.coordinates()
	slow := slices.DeleteFunc(resample.Indices(0, len(v.Axes)), func(j int) bool { return v.Axes[j].Oversample > 1 })
	var places [][]float64
	for _, w := range c.Chains {
		places = append(places, normal.Position(w.At))
	}
	c.Ahead = v.stepsAhead()
	for step := c.Steps; step < c.Steps+c.Ahead; step++ {
		moved := make([][]float64, len(places))
		for k, w := range c.Chains {
			move := geometry.Scaled(v.Random.Stream().NormFloat64(), w.Axes[step%len(w.Axes)])
			// The chains take turns, so no worker has the slow work of this one's last step. It may as well move there too.
			if v.Axes[step%len(w.Axes)].Oversample > 1 && len(slow) > 0 {
				floats.AddScaled(move, slowDrift*v.Random.Stream().NormFloat64(), w.Axes[slow[step%len(slow)]])
			}
			for i := k; i < len(places); i += len(c.Chains) {
				moved[i] = geometry.Moved(places[i], 1, move)
			}
		}
		places = append(places, moved...)
	}
	v.askPositions(places[len(c.Chains):])
}

func (v *Verifier) askPositions(positions [][]float64) {
	normal := v.coordinates()
	for i, y := range positions {
		positions[i], _ = normal.UnitCube(y)
		v.Check.Proposal.Order.Arrange(positions[i])
	}
	v.Check.Queue.Submit(0, positions...)
}

// takeSteps reads the answers that start at the number first.
func (v *Verifier) takeSteps(first int) {
	c, normal := v.Check, v.coordinates()
	numbers := resample.Indices(first, first+len(c.Chains))
	for ahead := range c.Ahead {
		for k, logRatio := range c.logRatios(v.history, numbers) {
			w, number, change := &c.Chains[k], numbers[k], stepShrinkage
			numbers[k] += len(c.Chains) << ahead
			if v.history.Allowed(number) &&
				mcmc.Accept(normal.Height(number)+c.logPull(logRatio)-normal.Height(w.At)-c.logPull(w.LogRatio), 1, v.Random.Stream()) {
				w.At, w.LogRatio, change = number, logRatio, stepGrowth
				numbers[k] += len(c.Chains) << ahead
			}
			floats.Scale(change, w.Axes[c.Steps%len(w.Axes)])
			if w.LogRatio > c.LogEscape && c.Steps >= len(w.Axes) {
				w.Escape = w.At
			}
		}
		c.Steps++
	}
}

func (c *Check) escaped() bool {
	return slices.ContainsFunc(c.Chains, func(w chain) bool { return w.Escape >= 0 })
}

// askStencils measures the slopes and the curvatures where chains have escaped.
func (v *Verifier) askStencils() {
	c, normal := v.Check, v.coordinates()
	c.Chains = slices.DeleteFunc(c.Chains, func(w chain) bool { return w.Escape < 0 })
	slices.SortStableFunc(c.Chains, func(a, b chain) int { return cmp.Compare(a.Escape, b.Escape) })
	c.Phase, c.Chains = measuring, slices.CompactFunc(c.Chains, func(a, b chain) bool { return a.Escape == b.Escape })
	if len(v.Axes) > mostPatchedDimensions {
		c.Chains = resample.Evenly(c.Chains, fewPatches)
	}
	var positions [][]float64
	for k := range c.Chains {
		w := &c.Chains[k]
		w.Axes = v.localAxes(w.Escape)
		for index := range 2 * len(v.Axes) {
			positions = append(positions, laplace.Stencil(w.Axes, normal.Position(w.Escape), 1, index))
		}
	}
	v.askPositions(positions)
}

// readStencils gives a Gaussian at each escape that may hold some of the evidence.
func (v *Verifier) readStencils(first int) (patches proposal.Proposal) {
	d, c, normal := len(v.Axes), v.Check, v.coordinates()
	c.Suspected = 0
	shared := proposal.NewPopulation(v.Axes)
	for k, w := range c.Chains {
		center, height := normal.Position(w.Escape), normal.Height(w.Escape)
		slopes, hessian := normal.ReadStencil(first+2*d*k, height, 1, false)
		for i, axis := range w.Axes {
			curvature := hessian.At(i, i)
			if math.IsNaN(curvature) { // It met excluded points.
				curvature = 1
			}
			width := min(1/math.Sqrt(max(curvature, 0)), maxPatchWidth, maxPatchWidth/math.Abs(slopes[i]))
			shift := width * min(max(slopes[i]*width, -maxPatchShift), maxPatchShift)
			floats.AddScaled(center, shift, axis)
			floats.Scale(width, axis)
			height += shift * (slopes[i] - shift/(2*width*width))
		}
		logShare := height + w.Axes.LogVolume() + float64(d)*laplace.LogPeriod + c.Proposal.Order.LogCopies() - c.LogEvidence
		if point, inside := normal.UnitCube(center); inside && logShare > math.Log(faintPatch) {
			// One whose center the proposal reaches is only the flank of known mass.
			top := &sampler.History{Dimensions: d, Points: point, LogLikes: []float64{height - normal.LogPrior(center)}}
			if c.logRatios(top, []int{0})[0] > c.LogEscape {
				c.Suspected += math.Exp(min(logShare, 0))
			}
			share := math.Exp(min(logShare, math.Log(negligibleShare)))
			if v.population() != nil {
				normal.AddTo(shared, share, center, w.Axes)
				continue
			}
			wide := w.Axes.Stretched(slices.Repeat([]float64{proposal.Widening(d)}, d), 1)
			patches.Add(normal.Gaussians(point, []geometry.Basis{w.Axes, wide}), math.Sqrt(share))
		}
	}
	if shared.Components != nil {
		patches.Add(shared.Learning(nil).Mixtures[0], 1)
	}
	patches.Normalize()
	return patches
}
