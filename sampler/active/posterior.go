package active

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// An emulator that cannot be sampled this well has false, spiky peaks.
	minEfficiency = 0.001
	// maxCheapValues limits the memory of the emulated draws.
	maxCheapValues = 20_000_000
)

// posterior is the emulated posterior, by importance sampling of the emulator.
type posterior struct {
	proposal  proposal.Proposal
	partition modes.Partition
	draws     *sampler.History // With the emulator's values.
	tries     float64          // The draws, and those that left the cube.
	// logProposals is the proposal's density at each draw, and logWeights sum to
	// the emulator's evidence.
	logProposals, logWeights []float64
	evidence                 sampler.Estimate
	ess                      float64
	// unseen says so if Markov chains on the emulator found mass that the proposal could not take in.
	unseen string
}

// sample returns the emulated posterior. It follows from the state alone, so it
// need not be saved. It is nil if the emulator is too broken to sample.
func (l *Learner) sample() *posterior {
	piecewise := l.Emulator()
	if l.posterior != nil || piecewise == nil {
		return l.posterior
	}
	random, d := l.random(math.MaxUint64-l.lastChange()), l.dimensions()
	chains, modes := l.chains(piecewise, random)
	if modes.Count == 0 {
		return nil
	}
	settings := proposal.Settings{Emulated: true, Axes: l.Axes, ModeFloor: math.Inf(1)}
	// The emulator's own error should be a small part of the goal's.
	ess, logError := max(2*l.Goal.ESS, 4000), l.Goal.LogEvidenceError/4
	regions := l.regions(piecewise)
	p := &posterior{partition: modes, proposal: proposal.FitChains(chains, &modes, regions, settings, ess)}
	for round, count := 0, 4000+100*d*d; ; round++ {
		p.draws, p.tries, p.logProposals = &sampler.History{Dimensions: d}, 0, nil
		p.extend(l.logLikes, count, random)
		if p.ess == 0 {
			return nil
		}
		if round == 3 && p.ess < minEfficiency*float64(count) {
			return nil
		}
		if round == 3 || p.ess > 0.5*float64(count) {
			break
		}
		p.proposal = proposal.FitWeighted(p.draws, p.allowed(), &modes, regions, settings, ess)
	}
	p.check(l, regions, settings, random)
	for p.draws.Told()*d < maxCheapValues {
		shortfall := max(ess/p.ess, p.evidence.Error*p.evidence.Error/(logError*logError))
		if shortfall <= 1 {
			break
		}
		p.extend(l.logLikes, min(int(float64(p.draws.Told())*min(1.1*shortfall-1, 3)), maxCheapValues/d-p.draws.Told()+1), random)
	}
	l.posterior = p
	return p
}

// emulatedDraws are an exploration with the learner's defensive regions.
type emulatedDraws struct {
	importance.Draws
	regions [][]bound.Ellipsoid
}

func (e emulatedDraws) Regions() [][]bound.Ellipsoid { return e.regions }

// check runs verification's Markov chains on the emulator, and draws again if they have mended the proposal.
func (p *posterior) check(l *Learner, regions [][]bound.Ellipsoid, settings proposal.Settings, random *rand.Rand) {
	count := p.draws.Told()
	history := p.draws.Select(resample.Indices(0, count))
	draws := importance.Draws{
		History: history, Blocks: []*importance.Block{{Proposal: p.proposal, Calls: count, Tries: int(p.tries)}},
		Modes: func() modes.Partition { return p.partition },
	}
	// The emulator has no quick parameters.
	settings.Axes = slices.Clone(settings.Axes)
	for j := range settings.Axes {
		settings.Axes[j].Oversample = 0
	}
	v := importance.New(settings, 0, l.Goal, sampler.NewRandom(l.Seed, l.lastChange()), history, emulatedDraws{draws, regions})
	mended, unseen := v.CheckAtOnce(p.proposal, l.logLikes)
	if v.Check.Count > 1 {
		p.proposal, p.unseen, p.draws, p.tries, p.logProposals = mended, unseen, &sampler.History{Dimensions: history.Dimensions}, 0, nil
		p.extend(l.logLikes, count, random)
	}
}

// lastChange names the emulator's present state.
func (l *Learner) lastChange() uint64 {
	var last uint64
	for _, b := range l.Basins {
		last = max(last, b.Stream)
	}
	return last
}

// extend adds count draws in the cube.
func (p *posterior) extend(logLikes func(*linalg.Points) []float64, count int, random *rand.Rand) {
	first := p.draws.Asked()
	for ; p.draws.Asked() < first+count; p.tries++ {
		p.draws.Points = p.proposal.Draw(p.draws.Points, p.draws.Dimensions, nil, 1, random)
	}
	numbers := resample.Indices(first, first+count)
	for block := range slices.Chunk(numbers, 1<<13) {
		p.draws.LogLikes = append(p.draws.LogLikes, logLikes(p.draws.Gather(block))...)
	}
	p.logProposals = append(p.logProposals, p.proposal.LogDensity(p.draws, numbers)...)
	p.logWeights = floats.SubTo(make([]float64, len(p.logProposals)), p.draws.LogLikes, p.logProposals)
	floats.AddConst(-math.Log(p.tries), p.logWeights)
	p.evidence, p.ess = importance.Estimate(p.logWeights, p.tries)
}

// allowed returns the draws that have any weight.
func (p *posterior) allowed() (w sampler.Weighted) {
	for number, logWeight := range p.logWeights {
		w.Add(number, logWeight)
	}
	return w
}

// regions gives the proposal defensive parts that span each patch's points, and
// reach on into what the classifier excludes.
func (l *Learner) regions(piecewise *emulator.PiecewiseGP) [][]bound.Ellipsoid {
	var regions [][]bound.Ellipsoid
	for _, patch := range piecewise.Patches {
		rows, d := slices.Clone(patch.Model.Points), l.dimensions()
		for point := range slices.Chunk(rows, d) {
			piecewise.Warp.Backward(point)
		}
		points := linalg.PointsOf(rows, d)
		frame := gp.NewFrame(points, nil, patch.Trust.Periodic)
		for _, radius := range []float64{patch.Radius / 2, patch.Radius} {
			factor := geometry.Scaled(radius, frame.Factor)
			regions = append(regions, []bound.Ellipsoid{bound.NewEllipsoid(frame.Center, factor, frame.Periodic)})
		}
	}
	return regions
}

// chains samples each patch by Markov chains, and finds the modes. The points are
// in the unit cube. They follow the posterior within a mode, but not between modes.
func (l *Learner) chains(piecewise *emulator.PiecewiseGP, random *rand.Rand) (*sampler.History, modes.Partition) {
	d := l.dimensions()
	history, point := &sampler.History{Dimensions: d}, make([]float64, d)
	var last []int
	best := l.best()
	for _, b := range l.live() {
		peak, shape := l.climb(b)
		walkers := l.scatter(b, peak, shape, min(400+2*b.Patch.Model.Count(), 1500), 1, random)
		temperatures := slices.Repeat([]float64{1}, walkers.Count)
		l.walk(&b.Patch, walkers, temperatures, 6+6*d, random)
		for sweep := range 2 + d/2 {
			for i, value := range l.walk(&b.Patch, walkers, temperatures, 2+d, random) {
				if value < best-l.depth(5) {
					continue
				}
				if sweep == 0 {
					last = append(last, history.Asked())
				}
				history.Points = append(history.Points, piecewise.Warp.Backward(walkers.Point(point, i))...)
			}
		}
	}
	history.LogLikes = l.logLikes(linalg.PointsOf(history.Points, d))
	return history, l.findModes(piecewise, history, last)
}

// findModes joins points to their neighbors, from the highest ground down, unless
// the way lies far below the top of each side. Each set of a useful size is a mode.
func (l *Learner) findModes(piecewise *emulator.PiecewiseGP, history *sampler.History, numbers []int) modes.Partition {
	d := l.dimensions()
	if len(numbers) < bound.MinPoints(d) {
		return modes.Partition{}
	}
	links := neighborLinks(history, numbers, piecewise.Patches[0].Trust.Periodic)
	stops := []float64{0.5, 0.23}
	between := linalg.NewPoints(d, len(stops)*len(links))
	for k, link := range links {
		from := history.Point(numbers[link[0]])
		for s, point := range modes.Stops(from, l.offset(from, history.Point(numbers[link[1]])), stops) {
			between.Set(len(stops)*k+s, l.fold(point))
		}
	}
	heights := l.logLikes(between)
	sets := modes.NewSets(len(numbers))
	height := func(i int) float64 { return history.LogLikes[numbers[i]] }
	saddles, order := make([]float64, len(links)), make([]int, len(links))
	for k, link := range links {
		saddles[k] = min(height(link[0]), height(link[1]), floats.Min(heights[len(stops)*k:len(stops)*(k+1)]))
	}
	floats.ArgsortStable(saddles, order)
	for rank, k := range slices.Backward(order) {
		lower, higher := sets.Leader(links[k][0]), sets.Leader(links[k][1])
		if height(lower) > height(higher) {
			lower, higher = higher, lower
		}
		if !modes.Separate(height(lower), saddles[rank], modes.EmulatedValley) {
			sets.Join(lower, higher)
		}
	}

	members := make([][]int, len(numbers))
	for i, leader := range sets.Leaders() {
		members[leader] = append(members[leader], numbers[i])
	}
	var pieces [][]bound.Ellipsoid
	fitter, cube := bound.NewFitter(sampler.PeriodicAxes(l.Axes)), bound.Cube(d)
	for _, set := range members {
		if len(set) >= d+3 {
			pieces = append(pieces, fitter.Decompose(bound.Cloud{Points: history.Gather(set), Core: len(set)}, &cube))
		}
	}
	return modes.Among(pieces)
}

// neighborLinks pairs each point with its nearest neighbor, its nearest better
// one, and the nearest of a few thinned sets, which bridge gaps of every size.
func neighborLinks(history *sampler.History, numbers, periodic []int) [][2]int {
	points := history.Gather(numbers)
	frame := gp.NewFrame(points, nil, periodic)
	points = frame.Whitened(points)
	var links [][2]int
	var distances []float64
	for i, number := range numbers {
		distances = geometry.SquaredDistancesFrom(distances, points, i)
		link := func(eligible func(k int) bool) {
			if nearest, _ := modes.NearestBetter(distances, eligible); nearest >= 0 {
				links = append(links, [2]int{i, nearest})
			}
		}
		link(func(k int) bool { return history.Compare(numbers[k], number) > 0 })
		for _, stride := range []int{1, 3, 9, 27} {
			link(func(k int) bool { return k != i && k%stride == (i+1)%stride })
		}
	}
	return links
}
