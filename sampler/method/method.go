// Package method holds the one pipeline, and the table of each method's steps.
//
// A method is a route of steps, and each step is an explorer, which has only to find the posterior.
// The pipeline lets it explore, and has package importance verify what it found. If the explorer gives up or
// verification fails, the next step begins. The pipeline also keeps the record of stages, the forecast, the
// best result so far, and the check of the workers' gradients. The route of auto has those of these that apply:
//
//  1. An earlier posterior (warm), or else an emulator if calls are slow (active).
//  2. Tests of which parameters interact, and then integrating out the latent ones (latent).
//  3. Climbs to the modes (modesearch), which is the method laplace under another name. In few dimensions,
//     probes along the axes come first, and nested sampling with few live points takes the place of the
//     climbs, unless the pool is very large. A likelihood that the probes find rugged skips both.
//  4. Scans for many maxima (rugged).
//  5. Nested sampling with all its live points (nested). If that used chains and no proposal fits, it is
//     repeated with longer ones, and the two estimates check each other.
//
// The nested methods begin at the last of these. Any other method is its own explorer and then that last
// step, but gp has climbs and scans between, except in few or very many dimensions. Two explorers can verify
// themselves: gp checks its emulator with true calls, and an earlier posterior may just be weighed anew.
// The networks of bambi, or a saved emulator beside the likelihood, wrap the pipeline and answer some of its calls.
package method

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/active"
	"github.com/nestling/nestling/sampler/bambi"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/classic"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/symmetry"
	"github.com/nestling/nestling/sampler/warm"
)

// Config is everything that decides the course of a run.
type Config struct {
	Method     string
	Axes       []sampler.Axis
	Parents    [][]int // For each axis, those that its prior names. It may be nil.
	Seed       uint64
	Goal       sampler.Goal
	MultiNest  MultiNest
	GP         GP
	Metropolis classic.Metropolis
	// Guide is a saved emulator that answers where it is sure. It may be nil.
	Guide bambi.Guide
	// Start, if set, is an earlier posterior that takes the place of exploring.
	Start *warm.Start
	// Guesses are points of the unit cube from which the search for modes also starts. A coordinate that is not guessed is NaN.
	Guesses [][]float64
	// Exchangeable are groups of components whose order is declared to make no difference.
	Exchangeable []symmetry.Components
	// EveryOrder keeps components that can be swapped from being put in one order.
	EveryOrder bool
	// Cost is the declared time of one call, or zero.
	Cost time.Duration
	// InProcess, if set, is the likelihood itself. Chains then call it for their
	// inner steps, which stay out of the History. A restored run does not have it.
	InProcess func(unitCube []float64) float64
}

// GP holds the settings of Gaussian-process active learning.
type GP struct {
	Kernel gp.Kernel // RBF if empty.
	// Start is where to look first. An axis whose width is zero has no guess.
	Start active.Start
	// Rulers read the parameters off the axes. They may be nil.
	Rulers []gp.Ruler
	// Mapped are the axes whose parameters the worker maps. Their values are the first derived ones.
	Mapped []int
	// Known are earlier calls of the same likelihood, in this run's unit cube.
	Known *sampler.History
}

// From a declared cost of SlowCall, auto emulates the likelihood, in up to
// maxAutoDimensions. A quadratic has too many terms beyond MaxEmulatedDimensions.
const (
	SlowCall              = 700 * time.Millisecond
	maxAutoDimensions     = 30
	MaxEmulatedDimensions = 50
)

// Emulates reports whether the run will learn the likelihood by Gaussian processes.
// Auto does not choose that for what they cannot model: steps, faint modes, or many copies of one.
func (c Config) Emulates() bool {
	suited := len(c.Axes) <= maxAutoDimensions && c.MultiNest.ModeFloor == nil && c.Exchangeable == nil &&
		!slices.ContainsFunc(c.Axes, func(axis sampler.Axis) bool { return axis.Integer })
	return c.Method == "gp" || c.Method == "auto" && (c.Cost >= SlowCall || c.Goal.Emulate) && c.Guide == nil && c.Start == nil && suited
}

// maxUnaskedDimensions is the most in which gp has been measured to miss few enough modes to be chosen unasked.
const maxUnaskedDimensions = 8

// MayEmulate reports whether auto should turn to gp by itself, if its calls prove too slow.
func (c Config) MayEmulate() bool {
	emulating := c
	emulating.Goal.Emulate = true
	return !c.Emulates() && emulating.Emulates() && c.climbs() && len(c.Axes) <= maxUnaskedDimensions && !c.hierarchical()
}

func (c Config) hierarchical() bool {
	return slices.ContainsFunc(c.Axes, func(axis sampler.Axis) bool { return axis.Parent })
}

// climbs reports whether auto may find the modes by climbing, at once or if gp does not suit.
// That saves calls, but rests on verification, and has no slope to follow in an integer.
func (c Config) climbs() bool {
	return c.Method == "auto" && c.Guide == nil && c.Goal.Verify && c.MultiNest == MultiNest{} &&
		!slices.ContainsFunc(c.Axes, func(axis sampler.Axis) bool { return axis.Integer })
}

// Searches reports whether the run begins with the search for modes.
func (c Config) Searches() bool {
	return c.climbs() && c.Start == nil && !c.Emulates() || steps[c.Method].ownFigures
}

// SearchDepth spends a few seconds on looking for other modes, if that buys more than the usual search.
// A call also costs some microseconds in nestling itself.
func SearchDepth(cost time.Duration) float64 {
	const usual, deepest = 500 * time.Microsecond, 50
	return min(max(math.Round(float64(usual)/float64(cost)), 1), deepest)
}

// effort is the factor, from 1 to 1.5, by which a stricter target widens the search for modes.
func (c Config) effort() float64 {
	standard := sampler.DefaultGoal()
	return min(max(math.Sqrt(c.Goal.ESS/standard.ESS), standard.LogEvidenceError/c.Goal.LogEvidenceError, 1), 1.5)
}

// UsesGradients reports whether the likelihood's own gradients would save calls.
func (c Config) UsesGradients() bool {
	return c.climbs() && !c.Emulates() || c.Searches() || c.draws() == nested.Galilean
}

// MultiNest holds the settings of ellipsoidal nested sampling. Zero values are
// chosen from the dimension and the goal.
type MultiNest struct {
	LivePoints int
	// Efficiency is the largest share of the bound that the volume expected inside
	// the contour may take up. Above 1 the bound still encloses the live points.
	Efficiency float64
	// ConstantEfficiency shrinks the bound to hold the acceptance rate at
	// Efficiency, which biases the nested estimate.
	ConstantEfficiency bool
	// Tolerance ends exploration when the live points could add no more than
	// this fraction to the evidence.
	Tolerance float64
	// ModeFloor, if set, has every mode whose local log-evidence may exceed it
	// followed to its own end and verified.
	ModeFloor *float64
}

// New starts a run on an empty history. Its errors are about the settings.
func New(config Config, history *sampler.History) (sampler.Sampler, error) {
	return Continue(config, history, nil)
}

// Continue takes up a run whose snapshot is of another revision, and of whose points none
// is pending. It starts from the earlier result if that had come as far as verification.
// An emulator learns from the calls so far, and any other method explores again.
func Continue(config Config, history *sampler.History, earlier *sampler.Result) (sampler.Sampler, error) {
	settings, err := config.settings()
	if err != nil {
		return nil, err
	}
	route := config.route()
	switch {
	case config.Emulates() && history.Told() > 0:
		config.GP.Known = history
	case earlier != nil && earlier.Verification != nil && earlier.Emulated == nil && config.Goal.Verify:
		config.Start, route = warm.From(earlier, history), slices.Compact(slices.Insert(route, 0, warmStart))
	}
	p := &pipeline{Config: config, Nested: settings, Route: route}
	if history.Told() > 0 {
		p.inherit(earlier)
	}
	if config.Method == "bambi" || config.Guide != nil {
		return guardPrecision(newScreened(p, history), history), nil
	}
	p.start(history)
	return guardPrecision(p, history), nil
}

// Check reports what is wrong with the settings, if anything.
func (c Config) Check() error {
	_, err := c.settings()
	return err
}

// settings fills in what the configuration leaves open.
func (c Config) settings() (nested.Settings, error) {
	d, chosen := len(c.Axes), c.MultiNest
	settings := nested.Settings{
		Axes:               c.Axes,
		LivePoints:         cmp.Or(chosen.LivePoints, c.livePoints()),
		Efficiency:         cmp.Or(chosen.Efficiency, 0.8),
		ConstantEfficiency: chosen.ConstantEfficiency,
		Tolerance:          cmp.Or(chosen.Tolerance, 0.5),
		ModeFloor:          math.Inf(1),
		Draws:              c.draws(),
	}
	if chosen.ConstantEfficiency {
		settings.Efficiency = cmp.Or(chosen.Efficiency, 0.05)
	}
	if chosen.LivePoints == 0 && d > nested.ManyDimensions {
		settings.ChainLivePoints = settings.LivePoints * max(500, 5*d) / (30 * d)
	}
	if c.climbs() {
		settings.ModeLivePoints, settings.FewestLivePoints = int(c.effort()*float64(20+15*d)), standardLivePoints(d)
	}
	if chosen.ModeFloor != nil {
		settings.ModeFloor = *chosen.ModeFloor
	}
	switch {
	case !slices.Contains(Names(), c.Method):
		return settings, fmt.Errorf("there is no method %q; use one of %s", c.Method, strings.Join(Names(), ", "))
	case c.Guide != nil && !slices.Contains([]string{"auto", "multinest", "bambi"}, c.Method):
		return settings, fmt.Errorf("an emulator beside a true likelihood works with auto, multinest and bambi, not with %s; "+
			"change the method, or keep one source", c.Method)
	case c.Start != nil && (c.Method != "auto" || c.Guide != nil || !c.Goal.Verify):
		return settings, errors.New("a run from an earlier posterior goes straight to verification; " +
			"remove method, verify: false and any emulator that stands beside the likelihood")
	case c.Exchangeable != nil && !c.climbs():
		return settings, errors.New("exchangeable needs method auto with verification, and no integer parameter, multinest block or " +
			"emulator; remove it, and put the components in order by constraints if you wish")
	case c.Metropolis.Chains != 0 && c.Metropolis.Chains < classic.MinChains:
		return settings, fmt.Errorf("R-1 means little with %d chains; use at least %d", c.Metropolis.Chains, classic.MinChains)
	case d == 0:
		return settings, errors.New("no parameter is sampled; give at least one a prior")
	case c.Emulates() && d > MaxEmulatedDimensions:
		return settings, fmt.Errorf("method gp takes at most %d sampled parameters, not %d; use auto", MaxEmulatedDimensions, d)
	case settings.LivePoints < bound.MinPoints(d):
		return settings, fmt.Errorf("%d live points cannot define an ellipsoid in %d dimensions; set live_points to at least %d",
			settings.LivePoints, d, bound.MinPoints(d))
	case !(settings.Efficiency > 0 && (settings.Efficiency <= 1 || !settings.ConstantEfficiency) && settings.Tolerance > 0):
		return settings, fmt.Errorf("an efficiency of %v with a tolerance of %v is not possible; both must be above 0, "+
			"and a constant efficiency at most 1", settings.Efficiency, settings.Tolerance)
	case !(c.Goal.LogEvidenceError > 0 && c.Goal.ESS >= 0):
		return settings, errors.New("the target's log_evidence_error must be above 0, and its ess not below 0")
	}
	return settings, nil
}

// draws says how nested sampling finds its points. Networks are trained on the
// draws of ellipsoids, and constant efficiency has no meaning for chains.
func (c Config) draws() nested.Draws {
	switch {
	case c.Method == "slice":
		return nested.Slice
	case c.Method == "galilean":
		return nested.Galilean
	case c.Method == "multinest" || c.Method == "bambi" || c.Guide != nil || c.MultiNest.ConstantEfficiency:
		return nested.Ellipsoids
	}
	return nested.Cheapest
}

// livePoints is enough to find the modes, since the error comes from
// verification. In many dimensions more points cost little: their bounds are
// tighter. For auto, a stricter target or a hunt for faint modes widens the search.
func (c Config) livePoints() int {
	points := float64(standardLivePoints(len(c.Axes)))
	switch {
	case c.Method != "auto":
		return int(points)
	case c.MultiNest.ModeFloor != nil:
		return int(2 * points)
	}
	return int(points * c.effort())
}

func standardLivePoints(d int) int { return max(500, 30*d) }
