package nested

import (
	"cmp"
	"fmt"
	"math"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/mcmc"
)

// Draws says how new live points are found.
type Draws int

// Cheapest moves between ellipsoids and slices as their costs change.
const (
	Ellipsoids Draws = iota
	Cheapest
	Slice
	Galilean
)

const (
	// walked is the source of a point that a chain asked for.
	walked = foreign + 1
	// In few dimensions ellipsoids are kept until a live point costs this many calls.
	maxEllipsoidCost = 300
	// maxStuck is how many chains in a row may end where they began.
	maxStuck = 1000
)

// Chains makes live points by walking from others. Many chains take turns, each
// with one point out. They are merged in the order that they began, since those
// that finish first are not a fair sample.
type Chains struct {
	// Plans are those still in use, oldest first, and Retired counts the earlier ones.
	Plans   []mcmc.WalkPlan
	Retired int
	Tally   mcmc.WalkTally

	// Running are the chains not yet merged, and Merged is the serial of the first.
	Running []Chain
	Merged  int
	Queue   sampler.Queue[int] // Its owners are serials.

	InProcess int     // The calls that the history does not hold.
	Cost      float64 // The recent calls for each chain.
	Stuck     int
	Segments  []Segment
}

// Chain is a walk under way.
type Chain struct {
	Walker   *mcmc.Walker
	Plan     int
	Calls    int
	Finished bool
}

// Segment is the part of the history that was asked under one plan.
type Segment struct {
	First      int
	LogDensity float64 // Of its chains' calls, per unit volume.
}

func (c *Chains) plan(chain *Chain) *mcmc.WalkPlan { return &c.Plans[chain.Plan-c.Retired] }

// abandon drops the chains under way. Their pending answers will be ignored.
func (c *Chains) abandon(history *sampler.History) {
	c.Merged, c.Running = c.Merged+len(c.Running), nil
	c.Queue.Cancel(history)
}

// WalkInProcess has chains call a function for their inner steps, so that only
// their ends enter the history. It may set the history's Gradient. A restored explorer has no such function.
func (e *Explorer) WalkInProcess(logLike func(unitCube []float64) float64) { e.inProcess = logLike }

// switchCost is the calls for a live point at which ellipsoids give way. Their
// draws are exact and all count toward the posterior, so in few dimensions, where
// calls are few anyway, they are kept well past the cost of a chain.
func (e *Explorer) switchCost() float64 {
	if d := float64(e.history.Dimensions); d > ManyDimensions {
		return 1.5 * d * float64(e.chainLivePoints()) / float64(e.LivePoints)
	}
	return maxEllipsoidCost
}

func (e *Explorer) chainLivePoints() int { return cmp.Or(e.ChainLivePoints, e.LivePoints) }

// ManyDimensions is the dimension above which chains are the rule.
const ManyDimensions = 20

// refitInterval is how far the log-volume falls between fits. Chains need only the
// shape, whose lengths change by the d-th root of the volume.
func (e *Explorer) refitInterval() float64 {
	switch d := float64(e.history.Dimensions); {
	case e.Walking:
		return max(2*refitShrinkage, 0.025*d)
	case e.Chains != nil:
		return max(refitShrinkage, 0.008*d)
	}
	return refitShrinkage
}

// chooseDraws decides, after a fit, whether chains make the next live points.
func (e *Explorer) chooseDraws(acceptance float64, last *Bound) {
	const maxTries = 300 // For each draw that stays in the cube.
	was := e.Walking
	switch predicted := math.Exp(e.Bounds[e.Current].LogEnvelope - e.LogVolume); {
	case e.Draws == Ellipsoids:
	case e.Draws != Cheapest:
		// A few survivors of a plateau are too few to start from.
		e.Walking = was || 2*e.live() >= e.Wanted
	case was:
		e.Walking = predicted > min(e.Chains.Cost, e.switchCost())/2
	default:
		crowded := e.history.Dimensions > ManyDimensions && last.Tries > maxTries*max(last.Hits, 1)
		e.Walking = 2*e.live() >= e.Wanted && (acceptance*e.switchCost() < 1 || crowded)
	}
	if e.Walking != was {
		e.Acceptance = 1
	}
	if e.Walking {
		e.replan()
	} else if was {
		e.Chains.abandon(e.history)
	}
}

// replan gives the next chains the groups' present shapes, and the tuning that the
// last ones called for.
func (e *Explorer) replan() {
	d, periodic := e.history.Dimensions, sampler.PeriodicAxes(e.Axes)
	if e.Chains == nil {
		e.LivePoints, e.Wanted, e.ModeLivePoints = e.chainLivePoints(), e.chainLivePoints(), 0
		plan := mcmc.NewWalkPlan(e.Draws == Galilean, d, periodic)
		plan.Quick, plan.Oversample = sampler.QuickAxes(e.Axes)
		e.Chains = &Chains{Plans: []mcmc.WalkPlan{plan}, Cost: 2 * float64(plan.Steps)}
	}
	var cells []mcmc.Cell
	fitter := bound.NewFitter(periodic)
	for id := range e.Groups {
		g := &e.Groups[id]
		live := e.liveMembers(g)
		if live == 0 {
			continue
		}
		around := g.Ellipsoids[0]
		// A shape fitted to a chain's own start makes that start look more central than
		// it is, and the chain then ends too high. The latest dead points are as good.
		if dead := g.Members[live:]; len(dead) >= max(live/2, bound.MinPoints(d)) {
			around = fitter.Enclose(bound.Cloud{Points: e.history.Gather(dead), Core: min(live, len(dead))}, &around)
		} else if len(g.Ellipsoids) > 1 {
			around = fitter.Enclose(e.cloud(g.Members, live), &around)
		}
		members := append([]int(nil), g.Members[:live]...)
		cells = append(cells, mcmc.NewCell(&around, members, e.history.Gather(members)))
	}
	c := e.Chains
	c.Plans = append(c.Plans, c.Plans[len(c.Plans)-1].Tuned(&c.Tally, e.lengthFactor(), e.live()).WithCells(cells))
	oldest := c.Retired + len(c.Plans) - 1
	if len(c.Running) > 0 {
		oldest = c.Running[0].Plan
	}
	c.Plans, c.Retired = c.Plans[oldest-c.Retired:], oldest
	c.Segments = append(c.Segments, Segment{e.history.Asked(), math.Log(c.Cost*float64(e.LivePoints)) - e.LogVolume})
}

func (e *Explorer) lengthFactor() int { return max(e.ChainLengthFactor, 1) }

func (e *Explorer) askChain() {
	for !e.Chains.Queue.Ask(e.history) {
		e.startChain()
	}
	e.Sources.add(walked)
}

func (e *Explorer) startChain() {
	c, random := e.Chains, e.Random.Stream()
	var start Point
	i := random.IntN(e.live())
	if i < len(e.Higher) {
		start = e.Higher[i]
	} else {
		start = e.Lowest[i-len(e.Higher)]
	}
	chain := Chain{Plan: c.Retired + len(c.Plans) - 1}
	plan := c.plan(&chain)
	w := mcmc.NewWalker(plan, e.history, start.Number, e.level(), plan.Steps*e.lengthFactor(), e.Random.Split())
	ready := w.Next(plan, e.history)
	if ready && e.inProcess != nil {
		for ; ready; ready = w.Next(plan, e.history) {
			logLike := e.contourValue(e.inProcess(w.Trial))
			if !e.history.Sloped {
				e.history.Gradient = nil
			}
			w.Tell(plan, -1, logLike, e.history.Gradient)
			chain.Calls++
		}
		c.InProcess += chain.Calls
		// Its end is asked for like any point, and so gets a number.
		copy(w.Trial, w.Position)
		ready, w.Replaying = true, true
	}
	chain.Walker, chain.Finished = w, !ready
	if ready {
		c.Queue.Submit(c.Merged+len(c.Running), w.Trial)
	}
	c.Running = append(c.Running, chain)
}

func (e *Explorer) tellChain(number int, logLike float64) {
	c := e.Chains
	serial, _, _ := c.Queue.Tell(number)
	if serial < c.Merged {
		return
	}
	chain := &c.Running[serial-c.Merged]
	chain.Calls++
	chain.Walker.Tell(c.plan(chain), number, logLike, e.history.Gradient)
	chain.Finished = !chain.Walker.Next(c.plan(chain), e.history)
	if !chain.Finished {
		c.Queue.Submit(serial, chain.Walker.Trial)
	}
	for len(c.Running) > 0 && c.Running[0].Finished && e.Stage == sampler.Exploring {
		e.mergeChain()
	}
}

func (e *Explorer) mergeChain() {
	c := e.Chains
	chain, w := c.Running[0], c.Running[0].Walker
	c.Tally.Add(c.plan(&chain), w, e.history)
	c.Running, c.Merged = c.Running[1:], c.Merged+1
	c.Cost += (float64(chain.Calls) - c.Cost) / 100
	c.Stuck++
	switch {
	case w.Number != w.Start:
		c.Stuck = 0
		e.tellLive(w.Number, w.LogLike)
	case c.Stuck > maxStuck:
		e.Shortfall = fmt.Sprintf("exploration was cut short because %d chains in a row could not move; "+
			"the likelihood is very noisy, or finite only on a set too thin to walk in", maxStuck)
		e.startClimbs()
	}
}
