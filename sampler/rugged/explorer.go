// Package rugged explores a likelihood that has too many maxima to climb to one by one, as when a
// period, a position or a time is unknown.
//
//  1. Probes through the best point find the rugged axes, and which of those belong to one component of the model.
//  2. A scan, which is a periodogram for any model, redraws one of them and climbs from its highest draws. The
//     widths of the peaks that it meets tell it how finely to draw. It ends by looking for aliases.
//  3. Each component is scanned given the others, until none moves. So is any rival with much of the mass.
//  4. Two components may have to move together, so maxima that differ from the best in one are crossed with each other.
//  5. With several components, fresh ascents from the prior follow, until they lead to nothing new. Last, a
//     component with no fixed place is put on top of each other one, in case they share a signal.
//  6. A population of Gaussians starts from the maxima, and from broad ones for the plateau of faint peaks.
//     It follows the posterior by importance sampling, a generation at a time, until it is fit to be verified.
//
// The population takes in the patches of verification's check, and the mass that the checks keep
// finding goes into the error. The search gives up where most axes are rugged, as on a lattice or a shell.
package rugged

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/modesearch"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// The draws of so many generations are weighed together. Older ones would add more time than they are worth.
	pooledGenerations = 8
	// The population has learned enough when no draw holds evenShare of the weight, and a round would cost less than
	// the generations so far, or than patientGenerations. It takes at least fewestGenerations to see that, unless the
	// first two show under easyCost calls for each effective sample.
	evenShare, easyCost                                    = 0.01, 2
	fewestGenerations, patientGenerations, mostGenerations = 4, 6, 25
	// A scan may fall short of its draws by this factor before the result is in doubt.
	maxShortfall = 2
	// Before verification, ln Z errs by about this much. The population has been fitted to its own draws, so those err low.
	laplaceError, pooledError = 1.0, 0.2
)

const noneAllowed = "none of its draws was allowed"

// Explorer is one run of the search and then of the population.
type Explorer struct {
	Search *Search
	Goal   sampler.Goal
	Random sampler.Random

	Population *proposal.Population // Nil until the search has ended.
	Unasked    sampler.Backlog      // The present generation's draws.
	Blocks     []importance.Block   // The latest generations.
	// Costs has each generation's calls for an effective sample, as its successor's draws judged it.
	Costs  []float64
	Ended  bool
	GaveUp string

	history *sampler.History
}

// New starts by climbing from some told points, which earlier attempts have found.
func New(axes []sampler.Axis, settings modesearch.Settings, starts []int, goal sampler.Goal, random sampler.Random, history *sampler.History) *Explorer {
	e := &Explorer{Goal: goal, Random: random, history: history}
	e.Search = newSearch(axes, settings, starts, e.Random.Split(), history)
	return e
}

// Attach gives a restored explorer its history.
func (e *Explorer) Attach(history *sampler.History) {
	e.history = history
	e.Search.attach(history)
}

// Ask appends a point to the history, unless all wait on pending ones.
func (e *Explorer) Ask() bool { return e.Search.Queue.Ask(e.history) || e.Unasked.Ask(e.history) }

// Done reports whether it has no more to ask.
func (e *Explorer) Done() bool { return e.Ended }

// Tell takes note that a point's value has entered the history.
func (e *Explorer) Tell(number int) {
	if !e.Search.done() {
		e.Search.tell(number)
		if e.Search.done() {
			e.startPopulation()
		}
	} else if last := &e.Blocks[len(e.Blocks)-1]; number == last.First+last.Calls-1 {
		e.judgeGeneration()
	}
}

func (e *Explorer) startPopulation() {
	if e.Search.GaveUp != "" {
		e.Ended, e.GaveUp = true, e.Search.GaveUp
		return
	}
	e.Population = e.Search.population()
	if e.mostlyOutOfOrder() {
		e.Ended, e.GaveUp = true, "too many components overlap to be kept in one order"
		return
	}
	e.askGeneration()
}

// mostlyOutOfOrder reports whether the population would take very many tries for each draw.
func (e *Explorer) mostlyOutOfOrder() bool {
	const tries, fewest = 1000, 5
	p, d := e.Population.Learning(e.Search.Order), len(e.Search.Axes)
	var points []float64
	for range tries {
		points = p.Draw(points, d, nil, 1, e.Random.Stream())
	}
	return len(points) < fewest*d
}

func (e *Explorer) askGeneration() {
	block, points := importance.NewBlock(e.Population.Learning(e.Search.Order), e.history.Asked(), e.Population.Generation(), e.Search.Axes, e.Random.Stream())
	e.Blocks, e.Unasked = append(e.Blocks[max(len(e.Blocks)+1-pooledGenerations, 0):], block), slices.Concat(points...)
}

func (e *Explorer) draws() importance.Draws {
	all := importance.Draws{History: e.history}
	if e.Population != nil {
		all.Modes = e.partition
	}
	for k := range e.Blocks {
		all.Blocks = append(all.Blocks, &e.Blocks[k])
	}
	return all
}

// judgeGeneration tests the population on draws that it was not fitted to, and then fits it to them.
func (e *Explorer) judgeGeneration() {
	known, last := e.draws().Posterior(), &e.Blocks[len(e.Blocks)-1]
	fresh := importance.Draws{History: e.history, Blocks: []*importance.Block{last}}.Posterior()
	if len(fresh.Numbers) == 0 {
		e.Ended, e.GaveUp = true, noneAllowed
		return
	}
	settled := e.Population.Settled(e.Search.Order)
	cost, _ := settled.ExpectedWeights(e.history, fresh, 0)
	e.Costs = append(e.Costs, cost)
	e.Population.Update(e.history, known)

	count, heaviest := len(e.Costs), math.Exp(slices.Max(known.LogWeights)-known.LogEvidence())
	recent := slices.Max(e.Costs[max(count-2, 0):])
	easy := count >= 2 && heaviest < evenShare/2 && recent < easyCost
	learned := count >= fewestGenerations && heaviest < evenShare && recent*e.Goal.ESS < float64(max(count, patientGenerations)*last.Calls)
	e.Ended = easy || learned || count == mostGenerations
	if !e.Ended {
		e.askGeneration()
	}
}

// Findings has the population stand in for the trial rounds.
func (e *Explorer) Findings() explore.Findings {
	return explore.Findings{
		Exploration: exploration{e.draws(), e.Search}, Peaks: e.Search.tops(), Order: e.Search.Order, GaveUp: e.GaveUp,
		Adaptation: func() importance.Adaptation {
			population := e.Population.Clone()
			return importance.Adaptation{Proposal: population.Settled(e.Search.Order), Population: population}
		},
	}
}

// exploration is the latest generations.
type exploration struct {
	importance.Draws
	search *Search
}

// LogCallDensity counts the search's calls too, as if they were spread over the prior. Failed calls are judged by it.
func (x exploration) LogCallDensity(numbers []int) []float64 {
	logDensities := x.LogDensity(numbers)
	for i := range logDensities {
		logDensities[i] = logspace.Add(logDensities[i], math.Log(float64(x.search.Calls)))
	}
	return logDensities
}

// Result is a rough one while the search goes on: its maxima, each with its mass by Laplace's approximation.
func (e *Explorer) Result() *sampler.Result {
	if len(e.Costs) > 0 {
		return nil
	}
	var w sampler.Weighted
	for _, m := range e.Search.Maxima {
		if m.At < e.history.Told() {
			w.Add(m.At, m.LogMass+e.Search.Order.LogCopies())
		}
	}
	return importance.Summarize(e.history, w, math.Inf(1), modes.Single(), nil, nil)
}

// Describe widens the error of a result that is not verified, and says so if a scan could not be as fine as its peaks need.
func (e *Explorer) Describe(result *sampler.Result, _ *sampler.Estimate) {
	s := e.Search
	if result.Verification == nil {
		least := laplaceError
		if len(e.Costs) > 0 {
			least = pooledError
		}
		result.Rescale(sampler.Estimate{LogEvidence: result.Evidence.LogEvidence, Error: max(result.Evidence.Error, least)})
	}
	if s.Symmetry != nil && s.Symmetry.Refuted != "" {
		result.Warnings = append(result.Warnings, s.Symmetry.Refuted)
	}
	if k := slices.IndexFunc(s.Scans, func(c *scan) bool { return c.Shortfall > maxShortfall }); k >= 0 {
		c := s.Scans[k]
		result.Converged = false
		result.Warnings = append(result.Warnings, fmt.Sprintf("the peaks along %s are too narrow for %d draws to meet them all, so a higher one "+
			"may have been missed; narrow its prior, count any phase from the middle of the data, or set search: %.2g",
			s.Axes[c.Lead].Name, c.Draws, max(s.Depth, 1)*c.Shortfall*c.Shortfall))
	}
}

// Reconsider takes the depth of the search. One that has ended begins again from its maxima if that has grown.
// It is misled by any revived point, until verification can show that it does not matter.
func (e *Explorer) Reconsider(goal sampler.Goal, revived []int, verifying bool) (misled bool) {
	s, deeper := e.Search, goal.Depth() > e.Search.Depth
	e.Goal, s.Depth = goal, goal.Depth()
	misled = len(revived) > 0 && !verifying
	if deeper && !misled && e.Ended && e.GaveUp == "" {
		tops := s.tops()
		*e = *New(s.Axes, s.Settings, tops[:min(len(tops), maxPolished)], goal, e.Random.Split(), e.history)
	}
	return misled
}
