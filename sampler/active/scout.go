package active

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/modesearch"
)

const (
	// With more than maxModes modes, or half as many basins, others are likely to have been missed.
	maxModes     = 10
	tooManyModes = "it has too many modes for so few calls to be sure of them all"
	// The first sweep has what learning has left of sweptBy calls, but at least leastSweep, or half of the calls beyond hardLearning.
	sweptBy, leastSweep, hardLearning = 212, 40, 400
	// A mode that is narrower than this part of the prior can hide little, and gets a smaller sweep.
	broadMode = 0.01
)

// distancesFrom returns every observation's distance from the given one.
func (l *Learner) distancesFrom(index int) []float64 {
	distances := make([]float64, len(l.Observations))
	for i, o := range l.Observations {
		distances[i] = floats.Norm(l.offset(l.Observations[index].Point, o.Point), 2)
	}
	return distances
}

// scout starts the search for other modes, and reports whether the check must wait. One that found any is
// made again once they are learned, since against their true shapes a few odd draws stand out.
func (l *Learner) scout() bool {
	earlier := l.Search
	if earlier != nil && earlier.Depth >= l.Goal.Depth() && len(l.newPeaks()) == 0 {
		return !l.spent() && l.takeInMissedCalls()
	}
	p := l.sample()
	if p == nil || p.partition.Count > maxModes {
		return false // The check fails at once.
	}
	l.enter(Scouting)
	known, settings := modesearch.Known{Modes: l.knownModes(p)}, l.SearchSettings
	known.Draws, settings.Depth = l.firstSweep(known.Modes), l.Goal.Depth()
	l.Search = modesearch.Beside(known, l.Axes, settings, sampler.NewRandom(l.Seed, l.newStream()), l.history)
	l.Search.Trust(l.foresaw)
	if earlier != nil {
		l.Search.Continue(earlier)
	}
	return true
}

// knownModes gives each mode of the emulated posterior its top and its covariance.
func (l *Learner) knownModes(p *posterior) (known []modesearch.KnownMode) {
	d, periodic, normal := l.dimensions(), sampler.PeriodicAxes(l.Axes), laplace.New(l.Axes, p.draws)
	for _, w := range p.partition.Divide(p.draws, p.allowed()) {
		if len(w.Numbers) <= d {
			continue
		}
		weights := resample.Weights(w.LogWeights)
		plain, _ := normal.Plain(w.Numbers...)
		bulk := gp.NewFrame(plain, weights, periodic)
		// In many dimensions no draw is as near the top as the mean is.
		best := slices.MaxFunc(w.Numbers, func(a, b int) int { return cmp.Compare(normal.Height(a), normal.Height(b)) })
		mean := l.fold(gp.NewFrame(p.draws.Gather(w.Numbers), weights, periodic).Center)
		top := p.draws.Point(best)
		if l.logLikes(linalg.PointsOf(mean, d))[0] > p.draws.LogLikes[best] {
			top = mean
		}
		known = append(known, modesearch.KnownMode{Top: slices.Clone(top), Bulk: bulk.Basis()})
	}
	return known
}

// firstSweep is the number of draws that a posterior with one mode pays for the search.
func (l *Learner) firstSweep(known []modesearch.KnownMode) int {
	calls, width := (len(l.Observations)-l.Inherited)/l.familySize(), 0.0 // The sweep is of slow calls.
	for _, mode := range known {
		width = max(width, math.Exp(mode.Bulk.LogVolume()/float64(l.dimensions())))
	}
	if l.Search != nil && len(l.newPeaks()) > 0 {
		return leastSweep
	}
	if l.spent() { // Thousands of calls will follow.
		return calls
	}
	left := sweptBy - calls
	if l.dimensions() <= 2 { // There so few draws meet even a very narrow mode, which is worth it at any stage.
		left = max(left, 3*sweptBy/4)
	}
	return max(leastSweep, (calls-hardLearning)/2, int(float64(left)*min(width/broadMode, 1)))
}

// foresaw reports whether some basin's model predicts a call's value. Above the floor it may be off by its
// own doubt. Below that, only a model that has the likelihood's very form is right by more than chance.
func (l *Learner) foresaw(number int) bool {
	point, logPrior := l.warped(l.history.Point(number))
	value, at := l.history.LogLikes[number]+logPrior, linalg.PointsOf(point, len(point))
	return slices.ContainsFunc(l.live(), func(b *Basin) bool {
		expected := b.Patch.Model.Means(at, 1)[0][0] + b.Patch.Offset
		depth := max(b.Best-value, 0)
		miss := math.Abs(value-expected) - 1 - depth/200
		if depth < l.depth(5) { // Less than this may be noise, and is for the check to judge.
			return math.Abs(value-expected) < maxMissedHeight
		}
		return miss < 0 || value > b.Floor && miss < depth/4 && miss < 3*b.Patch.Model.Belief(at).SD(0)
	})
}

// askSearch passes on the search's next point. The queue only notes whose it is.
func (l *Learner) askSearch() bool {
	if !l.Search.Ask() {
		return false
	}
	point, _ := l.warped(l.history.Point(l.history.Asked() - 1))
	l.Queue.Promise(Request{Phase: Scouting, Point: point}, 1)
	return true
}

// scouted takes the answer to one of the search's calls. They join no basin yet, so the emulator stays as it is.
func (l *Learner) scouted(number, index int) {
	l.Observations[index].Scouted = true
	l.Inherited++
	if l.Phase != Scouting || number < l.Search.Start {
		return
	}
	l.Search.Tell(number)
	if !l.Search.Done() {
		return
	}
	found := l.newPeaks()
	switch {
	case l.Search.GaveUp != "":
		l.giveUp(Lost, l.Search.GaveUp)
	case len(l.live())+len(found) > maxModes/2 || len(l.Basins) > maxModes:
		l.giveUp(Lost, tooManyModes)
	default:
		l.Phase = Learning
		for _, peak := range found {
			l.startBasinAt(peak)
		}
	}
}

// newPeaks are the modes that the latest search added to the emulator's.
func (l *Learner) newPeaks() []modesearch.Peak {
	return slices.DeleteFunc(slices.Clone(l.Search.Modes), func(p modesearch.Peak) bool { return p.Wave == 0 })
}

// startBasinAt starts a basin from the search's calls nearest to a peak, and renews the budget.
// Those of the Hessian are too close together to teach a model, and come last.
func (l *Learner) startBasinAt(peak modesearch.Peak) {
	var called []int
	var distances []float64
	for index, o := range l.Observations {
		if o.Number < 0 || o.Value == logspace.Zero {
			continue
		}
		point, _ := l.Search.Plain(o.Number)
		distance := peak.Shape.Distance(point.Point(make([]float64, l.dimensions()), 0))
		if distance < 1 && o.Number != peak.At {
			distance += 4 * l.depth(5)
		}
		called, distances = append(called, index), append(distances, distance)
	}
	order := make([]int, len(called))
	floats.ArgsortStable(distances, order)
	members := resample.At(called, order[:min(len(order), 3*l.minPoints()/2)])
	if len(l.ranked(members)) < l.minPoints() {
		l.giveUp(Lost, "one of its modes is too flat to model")
		return
	}
	l.newBasin(members)
	l.Inherited = len(l.Observations)
}

// takeInMissedCalls gives the basins a few of the search's calls that lie far above the emulator, and reports whether there were any.
func (l *Learner) takeInMissedCalls() bool {
	missed := l.ranked(slices.DeleteFunc(l.missedPoints(), func(index int) bool { return !l.Observations[index].Scouted }))
	if len(missed) == 0 {
		return false
	}
	for _, index := range resample.Evenly(missed, l.minPoints()) {
		l.assign(index)
	}
	l.learnAgain()
	return true
}
