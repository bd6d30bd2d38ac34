package active

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// valley is how far ln L must dip between two peaks for them to be separate modes.
	valley = 3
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
		if p.extend(l.logLikes, count, random); p.ess == 0 {
			return nil
		}
		if round == 3 && p.ess < minEfficiency*float64(count) {
			return nil
		}
		if round == 3 || p.ess > 0.5*float64(count) {
			break
		}
		numbers, logWeights := p.allowed()
		p.proposal = proposal.FitWeighted(p.draws, numbers, logWeights, &modes, regions, settings, ess)
	}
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
	point, numbers := make([]float64, p.draws.Dimensions), make([]int, 0, count)
	for len(numbers) < count {
		if p.tries++; p.proposal.Draw(point, random) {
			numbers, p.draws.Points = append(numbers, p.draws.Asked()), append(p.draws.Points, point...)
		}
	}
	for block := range slices.Chunk(numbers, 1<<13) {
		p.draws.LogLikes = append(p.draws.LogLikes, logLikes(p.draws.Gather(block))...)
	}
	p.logProposals = append(p.logProposals, p.proposal.LogDensity(p.draws, numbers)...)
	p.logWeights = floats.SubTo(make([]float64, len(p.logProposals)), p.draws.LogLikes, p.logProposals)
	floats.AddConst(-math.Log(p.tries), p.logWeights)
	p.evidence, p.ess = importance.Estimate(p.logWeights, p.tries)
}

// allowed returns the draws that have any weight.
func (p *posterior) allowed() (numbers []int, logWeights []float64) {
	for number, logWeight := range p.logWeights {
		if logWeight > logspace.Zero {
			numbers, logWeights = append(numbers, number), append(logWeights, logWeight)
		}
	}
	return numbers, logWeights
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
		frame := gp.NewFrame(points, slices.Repeat([]float64{1}, points.Count), patch.Trust.Periodic)
		for _, radius := range []float64{patch.Radius / 2, patch.Radius} {
			factor := floats.ScaleTo(make([]float64, d*d), radius, frame.Factor)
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
	best := logspace.Zero
	for _, b := range l.Basins {
		if !b.Dropped {
			best = max(best, b.Best)
		}
	}
	for _, b := range l.Basins {
		if b.Dropped {
			continue
		}
		peak, shape := l.climb(b)
		walkers := l.scatter(b, peak, shape, min(400+2*b.Patch.Model.Count(), 1500), 1, random)
		heats := slices.Repeat([]float64{1}, walkers.Count)
		l.walk(&b.Patch, walkers, heats, 6+6*d, random)
		for sweep := range 2 + d/2 {
			for i, value := range l.walk(&b.Patch, walkers, heats, 2+d, random) {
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
	between, point := linalg.NewPoints(d, len(stops)*len(links)), make([]float64, d)
	for k, link := range links {
		from := history.Point(numbers[link[0]])
		way := l.offset(from, history.Point(numbers[link[1]]))
		for s, stop := range stops {
			between.Set(len(stops)*k+s, l.fold(floats.AddScaledTo(point, from, stop, way)))
		}
	}
	heights := l.logLikes(between)
	leaders := make([]int, len(numbers))
	for i := range leaders {
		leaders[i] = i
	}
	leader := func(i int) int {
		for ; leaders[i] != i; i = leaders[i] {
			leaders[i] = leaders[leaders[i]]
		}
		return i
	}
	height := func(i int) float64 { return history.LogLikes[numbers[i]] }
	saddles, order := make([]float64, len(links)), make([]int, len(links))
	for k, link := range links {
		saddles[k] = min(height(link[0]), height(link[1]), floats.Min(heights[len(stops)*k:len(stops)*(k+1)]))
	}
	floats.ArgsortStable(saddles, order)
	for rank, k := range slices.Backward(order) {
		lower, higher := leader(links[k][0]), leader(links[k][1])
		if height(lower) > height(higher) {
			lower, higher = higher, lower
		}
		if height(lower)-saddles[rank] < valley {
			leaders[lower] = higher
		}
	}

	sets := make([][]int, len(numbers))
	for i, number := range numbers {
		sets[leader(i)] = append(sets[leader(i)], number)
	}
	var partition modes.Partition
	var split modes.Split
	fitter := bound.Fitter{Periodic: sampler.PeriodicAxes(l.Axes), LogPointVolume: logspace.Zero}
	cube := bound.Cube(d)
	for _, set := range sets {
		if len(set) < d+3 {
			continue
		}
		for _, piece := range fitter.Decompose(bound.Cloud{Points: history.Gather(set), Core: len(set)}, &cube) {
			split.Ellipsoids, split.Owners = append(split.Ellipsoids, piece), append(split.Owners, partition.Count)
		}
		partition.Modes = append(partition.Modes, partition.Count)
		partition.Count++
	}
	partition.Splits = []modes.Split{split}
	return partition
}

// neighborLinks pairs each point with its nearest neighbor, its nearest better
// one, and the nearest of a few thinned sets, which bridge gaps of every size.
func neighborLinks(history *sampler.History, numbers, periodic []int) [][2]int {
	points := history.Gather(numbers)
	frame := gp.NewFrame(points, slices.Repeat([]float64{1}, len(numbers)), periodic)
	points = frame.Whitened(points)
	var links [][2]int
	point, distances := make([]float64, points.Dimensions), points.Vector(nil)
	for i, number := range numbers {
		points.SquaredDistances(distances, points.Point(point, i))
		distances[i] = math.Inf(1)
		better := i
		for k, distance := range distances {
			if distance < distances[better] && history.LogLikes[numbers[k]] > history.LogLikes[number] {
				better = k
			}
		}
		links = append(links, [2]int{i, better})
		for _, stride := range []int{1, 3, 9, 27} {
			nearest := i
			for k := (i + 1) % stride; k < len(distances); k += stride {
				if distances[k] < distances[nearest] {
					nearest = k
				}
			}
			links = append(links, [2]int{i, nearest})
		}
	}
	return links
}
