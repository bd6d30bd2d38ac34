package nested

import (
	"math"
	"slices"
	"sort"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// flatTop, times the dimension, is the spread of ln L that ends a climb, and
	// roundTop the one that does so in a mode that has no live points.
	flatTop  = 0.0025
	roundTop = 0.05
	// Below nearTop, times the dimension, the spread tells how high a peak is.
	nearTop = 1
	// patience is how many calls a climb spends for each of its points before it
	// gives up on a step, as it must on a noisy or ring-shaped top.
	patience = 25
	// maxHops is how often a climb may move to better points that others found
	// before it is taken to be on the slope of another mode.
	maxHops = 3
)

// Climb is a small nested run that follows one group to its maximum. Its draws
// are uniform in known bounds, so importance nested sampling can use them. Unlike the climbs
// of package modesearch it needs no slope, so it copes with steps, integers and noise.
type Climb struct {
	Members   []int // Best first.
	Bounds    []int // One for each step.
	Queue     []float64
	CenterDue bool // The center of the last bound is yet to be asked.
	Calls     int  // Told in this step.
	Fresh     int  // Accepted in this step.
	Hops      int
}

// logFloor is the local evidence below which a mode does not matter.
func (e *Explorer) logFloor(logEvidence float64) float64 {
	return min(logEvidence+modes.LogNegligible, e.ModeFloor)
}

// startClimbs begins a climb in each group that has had none.
func (e *Explorer) startClimbs() {
	if !e.found() {
		e.fail(e.whyNothingFound())
		return
	}
	if e.Walking {
		e.Chains.abandon(e.history)
	}
	e.enroll()
	if !e.Searched {
		e.Searched = true
		e.findCandidateModes()
	}
	var starting []int
	for id := range e.Groups {
		if g := &e.Groups[id]; g.Climb == nil && len(g.Members) > 0 {
			g.Climb = &Climb{Members: slices.Clone(g.Members)}
			starting = append(starting, id)
		}
	}
	for _, id := range starting {
		goesOn := e.step(id)
		if goesOn {
			e.Climbing = append(e.Climbing, id)
		}
	}
	e.Stage = sampler.Climbing
	if len(e.Climbing) == 0 {
		e.endClimbs()
	}
}

func (e *Explorer) askClimb() {
	climb := e.Groups[e.Climbing[e.Sources.Count%len(e.Climbing)]].Climb
	source := climb.Bounds[len(climb.Bounds)-1]
	if !climb.CenterDue {
		e.draw(source, &climb.Queue)
		return
	}
	// Uniform draws never come near the center in many dimensions.
	climb.CenterDue = false
	ellipsoid := &e.Bounds[source].Ellipsoids[0]
	for _, u := range ellipsoid.Center {
		e.history.Points = append(e.history.Points, geometry.Inside(u-math.Floor(u)))
	}
	e.Sources.add(^int32(source))
}

// threshold is the likelihood that a new point of a climb must beat.
func (e *Explorer) threshold(climb *Climb) float64 {
	core := bound.MinPoints(e.history.Dimensions)
	if len(climb.Members) < core {
		return logspace.Zero
	}
	return e.history.Answer(climb.Members[core-1])
}

func (e *Explorer) tellClimb(id, number int, logLike float64) {
	climb, d := e.Groups[id].Climb, e.history.Dimensions
	climb.Calls++
	if logLike > e.threshold(climb) {
		place := sort.Search(len(climb.Members), func(i int) bool { return e.history.Answer(climb.Members[i]) < logLike })
		climb.Members = slices.Insert(climb.Members, place, number)
		climb.Members = climb.Members[:min(len(climb.Members), cloudSize(bound.MinPoints(d), d))]
		climb.Fresh++
	}
	turn := slices.Index(e.Climbing, id)
	stalled := climb.Calls > patience*bound.MinPoints(d)
	ended := turn >= 0 && (stalled || 2*climb.Fresh >= bound.MinPoints(d) && !e.step(id))
	if ended {
		e.Climbing = slices.Delete(e.Climbing, turn, turn+1)
		if len(e.Climbing) == 0 {
			e.endClimbs()
		}
	}
}

// step fits the next bound of a climb, and reports whether to go on.
func (e *Explorer) step(id int) bool {
	climb, d := e.Groups[id].Climb, e.history.Dimensions
	ellipsoid := e.encloseClimb(id)
	for better := e.betterInside(id, &ellipsoid); len(better) > 0; better = e.betterInside(id, &ellipsoid) {
		climb.Hops++
		absorbed := e.absorb(id, better[0])
		if absorbed {
			return false
		}
		climb.Members = append(better, climb.Members...)
		ellipsoid = e.encloseClimb(id)
	}

	best, spread := e.peak(&e.Groups[id]), e.peak(&e.Groups[id])-e.threshold(climb)
	live := e.liveMembers(&e.Groups[id]) > 0
	if spread < flatTop*float64(d) || !live && spread < roundTop*float64(d) {
		return false
	}
	// On a Gaussian, the best of the climb's points lies this part of the way from the peak down to their contour.
	depth := math.Pow(float64(bound.MinPoints(d)), -2/float64(d))
	logAtMost := best + spread*(1+2*depth/(1-depth)) + ellipsoid.LogVolume
	logFloor := e.logFloor(e.LogEvidence)
	faint := !live && max(logAtMost, e.logClimbedMass(climb)) < logFloor || logAtMost < logFloor-10*float64(d)
	if faint && spread < nearTop*float64(d) {
		return false
	}
	climb.Bounds = append(climb.Bounds, len(e.Bounds))
	climb.Queue, climb.CenterDue, climb.Calls, climb.Fresh = climb.Queue[:0], true, 0, 0
	e.Bounds = append(e.Bounds, Bound{
		Union: bound.NewUnion([]bound.Ellipsoid{ellipsoid}), LogLike: e.threshold(climb), Group: id, LogSum: logspace.Zero,
	})
	return true
}

func (e *Explorer) encloseClimb(id int) bound.Ellipsoid {
	climb := e.Groups[id].Climb
	template := bound.Cube(e.history.Dimensions)
	if len(climb.Bounds) > 0 {
		template = e.Bounds[climb.Bounds[len(climb.Bounds)-1]].Ellipsoids[0]
	} else if len(climb.Members) < bound.MinPoints(e.history.Dimensions) {
		// The last bound that held the group's best point knew its shape and size.
		top := climb.Members[0]
		for _, b := range slices.Backward(e.Bounds) {
			if b.Group < 0 && b.LogLike < e.history.Answer(top) {
				return b.Ellipsoids[bound.Nearest(b.Ellipsoids, e.history.Gather([]int{top}))[0]]
			}
		}
	}
	fitter := bound.NewFitter(sampler.PeriodicAxes(e.Axes))
	return fitter.Enclose(e.cloud(climb.Members, 0), &template)
}

// betterInside returns, best first, the points that others found in a climb's
// bound and that beat its own best. A group with many live points needs no such
// test, since its ellipsoids show whether it stands alone.
func (e *Explorer) betterInside(id int, ellipsoid *bound.Ellipsoid) []int {
	best := e.peak(&e.Groups[id])
	if e.liveMembers(&e.Groups[id]) >= bound.MinPoints(e.history.Dimensions) {
		return nil
	}
	firstDead := sort.Search(len(e.Dead), func(i int) bool { return e.Dead[i].LogLike > best })
	rivals := numbersAbove(best, e.Dead[firstDead:], e.Lowest, e.Higher)
	for other := range e.Groups {
		if g := &e.Groups[other]; g.Climb != nil && e.peak(g) > best {
			rivals = append(rivals, g.Climb.Members[0])
		}
	}
	inside := resample.At(rivals, ellipsoid.Holds(e.history.Gather(rivals)))
	e.sortBestFirst(inside)
	return slices.Compact(inside)
}

// absorb decides whether a better point shows that a climb is on the slope of
// another group. Otherwise the point is one of its own that it had lost.
func (e *Explorer) absorb(id, better int) bool {
	g := &e.Groups[id]
	owner := slices.IndexFunc(e.Groups, func(other Group) bool {
		return slices.Contains(other.Members, better) || other.Climb != nil && slices.Contains(other.Climb.Members, better)
	})
	if owner == id || owner < 0 && g.Climb.Hops <= maxHops {
		return false
	}
	if owner < 0 {
		owner = modes.Groups(e.Splits, e.history, []int{better})[0]
	}
	g.Absorbed = true
	if owner != id {
		g.Parent = owner
	}
	return true
}

// logMass estimates the evidence above the contour of a climb's bound.
func (b *Bound) logMass() float64 {
	if b.Calls == 0 {
		return logspace.Zero
	}
	return b.LogSum - math.Log(float64(b.Calls)) + b.LogVolume()
}

func (e *Explorer) logClimbedMass(climb *Climb) float64 {
	logMass := logspace.Zero
	for _, b := range climb.Bounds {
		logMass = max(logMass, e.Bounds[b].logMass())
	}
	return logMass
}

// endClimbs finishes the exploration, unless a climb has found more evidence
// above the contour than the stopping rule allows. Then the live points go on.
func (e *Explorer) endClimbs() {
	logAllowed := logspace.Add(e.LogEvidence, e.logLiveEvidence()) + math.Log(min(e.Tolerance, 0.5))
	for id := range e.Groups {
		g := &e.Groups[id]
		if g.Climb == nil || g.Absorbed {
			continue
		}
		for _, b := range g.Climb.Bounds {
			if e.Bounds[b].logMass() > logAllowed {
				g.Reach = max(g.Reach, e.Bounds[b].LogLike)
			}
		}
	}
	e.Stage = sampler.Finished
	if !e.reached() && e.Shortfall == "" && !e.flat(e.LivePoints) {
		e.Stage = sampler.Exploring
		e.refit()
	}
}

// climbedEllipsoid is the smallest bound of a group's climb that encloses a contour.
func (e *Explorer) climbedEllipsoid(g *Group, logLike float64) []bound.Ellipsoid {
	last := g.Climb.Bounds[0]
	for _, b := range g.Climb.Bounds {
		if e.Bounds[b].LogLike <= logLike {
			last = b
		}
	}
	return e.Bounds[last].Ellipsoids
}
