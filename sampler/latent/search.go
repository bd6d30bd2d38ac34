package latent

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler/modesearch"
)

const (
	// Climbs start from draws with these spreads. It gives up after maxTries that find too few allowed points.
	hyperSpread, latentSpread, maxTries = 0.8, 0.5, 30
	// Each peak takes so many starts, and gradientStarts times as many where gradients make them cheap.
	peakStarts, gradientStarts = 6, 3
	// A peak that fewer than leastStarts have reached suggests others that none has. A guess is taken at its word.
	leastStarts = 2
	// A maximum is a peak if its mass is within peakDepth of the greatest, in logs.
	peakDepth, maxPeaks = 9, 8
	// A hub has hubRatio times as many neighbors as most of those have.
	hubRatio = 2
)

// climbFrom starts climbs from guesses. Their open coordinates are those of an allowed point.
func (e *Explorer) climbFrom(guesses modesearch.Guesses) {
	for _, guess := range resample.Evenly(guesses, maxPeaks) {
		position := slices.Clone(e.Structure.Graph.Center)
		for j, u := range guess {
			if !math.IsNaN(u) {
				position[j] = geometry.Probit(geometry.Inside(u))
			}
		}
		e.addClimb(position, leastStarts)
	}
}

func (e *Explorer) addClimb(position []float64, starts int) {
	c := e.Setting.newClimb(position)
	c.Starts, e.Climbs = starts, append(e.Climbs, c)
}

// startsForEach is the starts that it makes for each peak.
func (e *Explorer) startsForEach() int {
	starts := peakStarts * math.Sqrt(e.Goal.Depth())
	if e.Setting.history.Sloped {
		starts *= gradientStarts
	}
	return 2 * int(max(math.Round(starts/2), 1))
}

// seekStarts draws opposite pairs, which lie on both sides of any mirror through the prior's middle, and have any two parameters in both orders.
func (e *Explorer) seekStarts() {
	l, random := e.Setting.Layout, e.Setting.Random.Stream()
	e.Probe = &probe{}
	for range e.startsForEach() {
		position := l.join(normals(len(l.Hyper), hyperSpread, random), normals(len(l.Latent), latentSpread, random))
		e.Probe.Positions = append(e.Probe.Positions, position, geometry.Scaled(-1, position))
	}
	e.enter(starting)
}

func (e *Explorer) afterStarting() {
	for i, position := range e.Probe.Positions {
		if e.Probe.Heights[i] == logspace.Zero {
			continue
		}
		e.addClimb(position, 1)
		if e.Starts++; e.Starts%e.startsForEach() == 0 {
			e.Probe = nil
			e.enter(climbing)
			return
		}
	}
	if e.Tries++; e.Tries == maxTries {
		e.giveUp("too little of the prior is allowed")
		return
	}
	e.seekStarts()
}

// merge leaves one climb for each maximum, highest first. It keeps any that has been surveyed.
func (e *Explorer) merge() {
	l := e.Setting.Layout
	byMass := func(a, b *climb) int { return cmp.Compare(b.logMass(l), a.logMass(l)) }
	var kept []*climb
	for _, surveyed := range []bool{true, false} {
		for _, c := range slices.SortedStableFunc(slices.Values(e.Climbs), byMass) {
			if c.Survey != nil != surveyed || !finite(c.logMass(l)) {
				continue
			}
			if same := slices.IndexFunc(kept, func(k *climb) bool { return k.reached(l, c) }); same >= 0 {
				kept[same].Starts += c.Starts
			} else {
				kept = append(kept, c)
			}
		}
	}
	e.Climbs = slices.SortedStableFunc(slices.Values(kept), byMass)
}

// finishClimb has the highest of the waiting climbs go on, and reports whether there was one. They take turns,
// since true values are dear, and most will then find that they are on the flank of a known peak.
func (e *Explorer) finishClimb() bool {
	l, waiting := e.Setting.Layout, slices.DeleteFunc(slices.Clone(e.Climbs), func(c *climb) bool { return !c.waiting() })
	if len(waiting) == 0 {
		return false
	}
	slices.MaxFunc(waiting, func(a, b *climb) int { return cmp.Compare(a.Center.logMass(l), b.Center.logMass(l)) }).startExact(&e.Setting)
	e.enter(climbing)
	return true
}

// afterClimbing surveys each peak, and makes more starts until every one has been reached twice.
func (e *Explorer) afterClimbing() {
	l, each := e.Setting.Layout, e.startsForEach()
	if e.finishClimb() {
		return
	}
	if e.merge(); e.Climbs == nil {
		e.giveUp("excluded points lie across the bulk of its latent parameters")
		return
	}
	peaks := slices.DeleteFunc(slices.Clone(e.Climbs), func(c *climb) bool { return c.logMass(l) < e.Climbs[0].logMass(l)-peakDepth })
	unsurveyed := slices.IndexFunc(peaks, func(c *climb) bool { return c.Survey == nil })
	rare := slices.ContainsFunc(peaks, func(c *climb) bool { return c.Starts < leastStarts })
	switch {
	case unsurveyed >= 0 && e.Surveys < 2*maxPeaks && (len(peaks) <= maxPeaks || e.Surveys == 0):
		e.Surveys++
		peaks[unsurveyed].Survey = e.Setting.newSurvey(peaks[unsurveyed], e.Structure.Graph.Neighbors, e.Goal.Depth())
		e.enter(surveying)
	case unsurveyed >= 0 || len(peaks) > maxPeaks || rare && (e.Starts >= maxPeaks*each || len(e.Climbs) > maxPeaks+each/2):
		e.giveUp("its climbs end at too many maxima")
	case rare || e.Starts < each*max(len(peaks), min(len(e.Climbs), 2)):
		e.seekStarts()
	default:
		e.startAdapting(peaks)
	}
}

func (e *Explorer) afterSurveying() {
	l, at := e.Setting.Layout, slices.IndexFunc(e.Climbs, (*climb).surveying)
	c := e.Climbs[at]
	c.Survey.Ended = true
	if higher := c.Survey.higher(l, c); higher != nil {
		e.Climbs = slices.Delete(e.Climbs, at, at+1)
		e.addClimb(higher, c.Starts)
	} else if bent := c.Survey.Bends.bent(); bent != nil {
		e.promote(bent)
		return
	} else {
		for _, position := range c.Survey.otherModes(l, c) {
			e.addClimb(position, leastStarts)
		}
	}
	for _, position := range c.Survey.otherStarts(c) {
		e.addClimb(position, 0)
	}
	e.enter(climbing)
}

// promote takes latent parameters whose ridges are bent. If one is a hub, it is likely to be a scale. It then
// becomes a hyperparameter, and the climbs go on from where they had ended. Other bends may go on without end.
func (e *Explorer) promote(bent []int) {
	l, earlier, neighbors := e.Setting.Layout, e.Climbs, e.Structure.Graph.Neighbors
	byDegree := func(a, b int) int { return len(neighbors[a]) - len(neighbors[b]) }
	axis := slices.MaxFunc(resample.At(l.Latent, bent), byDegree)
	around := slices.SortedFunc(slices.Values(neighbors[axis]), byDegree)
	hub := len(around) >= hubRatio*leastNeighbors && len(around) >= hubRatio*len(neighbors[around[len(around)/2]])
	if !hub || len(l.Hyper) == maxHyper {
		e.giveUp("its latent parameters have curved ridges")
		return
	}
	e.Surveys = 0
	e.Setting.Layout, e.Climbs, e.Peaks = newLayout(neighbors, append(slices.Clone(l.Hyper), axis)), nil, nil
	for _, c := range earlier {
		e.addClimb(c.top(l), c.Starts)
	}
	e.enter(climbing)
}
