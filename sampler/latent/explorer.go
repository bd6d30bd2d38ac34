// Package latent explores posteriors in which many parameters are nearly Gaussian given a few, as in a hierarchical model.
//
// The joint maximum of such a posterior lies far from its mass. So the many, the latent parameters, are integrated out by
// Laplace's approximation, and the few, the hyperparameters, are explored on what is left, as in INLA (Rue, Martino and
// Chopin 2009, doi:10.1111/j.1467-9868.2008.00700.x). Which are which is read from the likelihood's values.
// The approximation only shapes a proposal: the result comes from importance sampling.
//
//  1. Structure finds which parameters interact, picks the hyperparameters, and judges whether this way suits.
//  2. At given hyperparameters, Newton's method with a sparse Hessian fits a Gaussian to the latent parameters.
//     That is a conditional, and its mass is the hyperparameters' marginal posterior.
//  3. Climbs go up that marginal, from random starts and from guesses.
//  4. At each peak, scans tabulate the latent parameters across their priors. That follows skews and heavy tails,
//     and finds other modes.
//  5. A regression, the surface, gives the conditional at any hyperparameters. It is tested on fresh conditionals
//     far into the tails, and fitted again until it loses none that matters. Trials adapt the hyperparameters' proposal.
//  6. Markov chains check the whole proposal, and one round of verification draws from it.
//
// It gives up if latent parameters lie on curved ridges, if the peaks are too many, or if the chains find mass that
// the proposal does not reach.
package latent

import (
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modesearch"
)

type phase int

const (
	starting phase = iota
	climbing
	surveying
	fitting
	trying
	walking
	ended
)

// Explorer is one exploration.
type Explorer struct {
	Structure *Structure
	Goal      sampler.Goal
	Setting   setting
	Runner    runner
	Phase     phase
	GaveUp    string

	// Probe has places where climbs may start, and Tries counts the probes with too few that were allowed.
	Probe *probe
	Tries int
	// Climbs are all that are under way or have ended, and Starts counts those that began at random.
	Climbs          []*climb
	Starts, Surveys int

	Peaks       []*peak
	Generations int
	// Trial is under way, and LastTrial is the last that has ended.
	Trial, LastTrial *importance.Block
	Walk             *walk
}

// New starts after whatever the history holds. The structure must have ended, and suit.
func New(structure *Structure, guesses modesearch.Guesses, goal sampler.Goal, random sampler.Random, history *sampler.History) *Explorer {
	e := &Explorer{Structure: structure, Goal: goal, Setting: structure.Setting}
	e.Setting.Random, e.Setting.history, e.Setting.Layout = &random, history, newLayout(structure.Graph.Neighbors, structure.Hyper)
	e.climbFrom(guesses)
	e.seekStarts()
	return e
}

// Attach gives a restored explorer its history.
func (e *Explorer) Attach(history *sampler.History) {
	e.Setting.history = history
	e.Runner.tasks = e.tasks()
}

func (e *Explorer) tasks() (tasks []task) {
	switch e.Phase {
	case starting:
		return []task{e.Probe}
	case climbing:
		e.Setting.climbs = e.Climbs
		for _, c := range e.Climbs {
			tasks = append(tasks, c)
		}
	case surveying:
		c := e.Climbs[slices.IndexFunc(e.Climbs, (*climb).surveying)]
		return c.Survey.tasks(e.Setting.Layout, c)
	case fitting:
		for _, p := range e.Peaks {
			for _, r := range p.Rays {
				tasks = append(tasks, r)
			}
			for _, c := range p.Fresh {
				tasks = append(tasks, c)
			}
		}
	case trying:
		return []task{draws{}}
	case walking:
		return []task{e.Walk}
	default:
	}
	return tasks
}

// enter begins a phase, whose tasks have been set up.
func (e *Explorer) enter(next phase) {
	e.Phase = next
	e.Runner.start(&e.Setting, e.tasks())
}

func (e *Explorer) giveUp(reason string) {
	e.GaveUp, e.Climbs, e.Walk = reason, nil, nil
	e.enter(ended)
}

// Ask appends a point to the history, unless all wait on pending ones.
func (e *Explorer) Ask() bool { return e.Runner.ask(&e.Setting) }

// Tell takes note that a point's value has entered the history.
func (e *Explorer) Tell(number int) {
	e.Runner.tell(&e.Setting, number, e.Phase == climbing || e.Phase == fitting || e.Phase == walking)
	for e.Runner.idle() && !e.Done() {
		switch e.Phase {
		case starting:
			e.afterStarting()
		case climbing:
			e.afterClimbing()
		case surveying:
			e.afterSurveying()
		case fitting:
			e.afterFitting()
		case trying:
			e.afterTrial()
		default:
			e.afterWalking()
		}
	}
}

// Done reports whether it has a proposal, or has given up.
func (e *Explorer) Done() bool { return e.Phase == ended }

// Findings has the last trial's draws. Its proposal has been adapted and checked already.
func (e *Explorer) Findings() explore.Findings {
	draws := importance.Draws{History: e.Setting.history, Modes: e.partition}
	if e.LastTrial != nil {
		draws.Blocks = []*importance.Block{e.LastTrial}
	}
	return explore.Findings{Exploration: draws, GaveUp: e.GaveUp, Adaptation: func() importance.Adaptation {
		return importance.Adaptation{Proposal: e.proposal(finalWideShare), Checked: &importance.Checked{First: e.LastTrial.First, Calls: e.Walk.Demanded}}
	}}
}

// Reconsider makes more starts for a deeper search. It is misled by any revived point, unless verification can show that it does not matter.
func (e *Explorer) Reconsider(goal sampler.Goal, revived []int, verifying bool) (misled bool) {
	before := e.startsForEach()
	e.Goal, misled = goal, len(revived) > 0 && !verifying
	if !misled && e.Done() && e.GaveUp == "" && e.startsForEach() > before {
		e.Peaks, e.Generations, e.Surveys = nil, 0, 0
		for _, c := range e.Climbs {
			c.Survey = nil
		}
		e.seekStarts()
	}
	return misled
}

// Result is nil, since its draws are weighed.
func (e *Explorer) Result() *sampler.Result { return nil }

// Describe says how it searched. The best fit is among the samples, since the likelihood alone may be highest far from any mass.
func (e *Explorer) Describe(result *sampler.Result, _ *sampler.Estimate) {
	result.Best = result.BestOfModes(e.Setting.history)
	result.Search = &sampler.Search{Depth: e.Goal.Depth(), Climbs: e.Starts}
}
