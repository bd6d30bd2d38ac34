package classic

import (
	"math"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/mcmc"
	"github.com/nestling/nestling/sampler/proposal"
)

// walker is a Markov chain with one call out at a time.
type walker struct {
	At       int
	Position []float64
	Proposed []float64
	Random   sampler.Random
	Left     int   // Steps to go in this turn.
	Trail    []int // The point after each step that counts.
	// In this batch.
	Accepted, QuickAccepted int
}

func (r *Run) newWalker(at int) walker {
	return walker{At: at, Position: r.Search.Position(at), Random: r.Random.Split()}
}

// walk starts so many steps for each of a range of walkers.
func (r *Run) walk(first, end, steps int) {
	for id := first; id < end; id++ {
		r.Walkers[id].Left = steps
		r.propose(id)
	}
}

// endStep leaves quick steps out of the trail, where they would only repeat the slow values.
func (r *Run) endStep(w *walker) {
	w.Left--
	if !r.Cycle.Quick {
		w.Trail = append(w.Trail, w.At)
	}
}

// propose asks for a walker's next step, after any that can be refused unseen.
func (r *Run) propose(id int) {
	for w := &r.Walkers[id]; w.Left > 0; r.endStep(w) {
		switch {
		case r.Phase == tempering:
			w.Proposed = r.Tempering.propose(r, w)
		case r.Cycle.Quick:
			w.Proposed = r.Groups[id/r.chains()].proposeQuick(w)
		default:
			w.Proposed = r.Groups[id/r.chains()].propose(w)
		}
		// Metropolis chains keep to their own modes, where they can converge.
		if point, inside := r.Search.UnitCube(w.Proposed); inside && (r.Phase == tempering || r.modeOf(point) == id/r.chains()) {
			r.Queue.Submit(id, point)
			return
		}
	}
}

// tellWalker applies the Metropolis rule to the prior times a power of the likelihood.
func (r *Run) tellWalker(id, number int) {
	w, power := &r.Walkers[id], 1.0
	if r.Phase == tempering {
		power = r.Tempering.Power
	}
	logRatio := power*(r.Search.LogLike(number)-r.Search.LogLike(w.At)) + r.Search.LogPrior(w.Proposed) - r.Search.LogPrior(w.Position)
	if mcmc.Accept(logRatio, 1, w.Random.Stream()) {
		w.At, w.Position = number, w.Proposed
		if r.Cycle.Quick {
			w.QuickAccepted++
		} else {
			w.Accepted++
		}
	}
	r.endStep(w)
	r.propose(id)
}

// goodAcceptance is about the share of steps at which a random walk mixes fastest.
const goodAcceptance = 0.27

// retune is the factor on the length of a step that moves its acceptance toward goodAcceptance.
func retune(accepted, steps int) float64 {
	return math.Exp(3 * (float64(accepted)/float64(steps) - goodAcceptance))
}

// trails returns about so many evenly spaced points of the walkers' trails.
func trails(walkers []walker, count int) (numbers []int) {
	for _, w := range walkers {
		spacing := max(len(w.Trail)*len(walkers)/count, 1)
		for i := len(w.Trail) - 1; i >= 0; i -= spacing {
			numbers = append(numbers, w.Trail[i])
		}
	}
	return numbers
}

// fitTrails fits a proposal to the walkers' samples of the posterior.
func (r *Run) fitTrails(count int) proposal.Proposal {
	samples, partition := r.history.Select(trails(r.Walkers, count)), r.Search.Partition()
	return proposal.FitChains(samples, &partition, nil, proposal.Settings{Axes: r.Axes, ModeFloor: math.Inf(1)}, sampler.DefaultGoal().ESS)
}
