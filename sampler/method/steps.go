package method

import (
	"cmp"
	"encoding/gob"
	"maps"
	"math"
	"slices"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/active"
	"github.com/nestling/nestling/sampler/classic"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/latent"
	"github.com/nestling/nestling/sampler/modesearch"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/rugged"
	"github.com/nestling/nestling/sampler/warm"
)

// step is one way to explore. Its name is that of its stage in the results.
type step struct {
	// explorer is any value of the type that start gives, for the sake of snapshots.
	explorer explore.Explorer
	// start gives nil if the step has nothing to offer after the attempts so far.
	start func(*pipeline) explore.Explorer
	// exploring is about how many calls it takes on a smooth posterior with one mode.
	exploring func(c Config, d int) int
	// method means that a run file may name it as its method.
	method bool
	// complaint opens the warning that the step was given up. Without one it only shows among the stages.
	complaint string
	// ownFigures means that its estimates are reported even if it was given up.
	ownFigures bool
	// selfVerifying means that exploring's calls include the check.
	selfVerifying bool
	// prelude means that it only chooses among the next steps. Its calls count among those of the one that follows.
	prelude bool
	// judge, if set, decides the final result from this attempt's and the one before.
	judge func(*pipeline, *sampler.Result) *sampler.Result
}

// The names of the steps.
const (
	probes        = "probes along the axes"
	fewLivePoints = "nested sampling with few live points"
	climbs        = "climbs to the modes"
	scans         = "scans for many maxima"
	structure     = "tests of which parameters interact"
	marginalizing = "integrating out latent parameters"
	allLivePoints = "nested sampling"
	longerChains  = "nested sampling with longer chains"
	learning      = "gp"
	warmStart     = "earlier posterior"
)

var steps = map[string]step{}

func register(name string, s step) {
	steps[name] = s
	gob.Register(s.explorer)
}

// The table of steps. It is filled here because the steps look it up themselves.
func init() {
	register(probes, step{explorer: &rugged.Probe{}, start: startProbes, exploring: climbingCalls, prelude: true})
	register(fewLivePoints, step{explorer: &modesearch.AfterNested{}, start: startFewLivePoints, exploring: climbingCalls})
	register(climbs, step{explorer: &classic.Run{}, start: startClimbs, exploring: climbingCalls})
	register(scans, step{explorer: &rugged.Explorer{}, start: startScans, exploring: scanningCalls})
	register(structure, step{explorer: &latent.Structure{}, start: startStructure, exploring: structuredCalls, prelude: true})
	register(marginalizing, step{explorer: &latent.Explorer{}, start: startMarginalizing, exploring: marginalizingCalls})
	register(allLivePoints, step{explorer: &nested.Explorer{}, start: startNested, exploring: nestedCalls})
	register(longerChains, step{explorer: &nested.Explorer{}, start: startLongerChains, exploring: nestedCalls, judge: judgeBySecondRun})
	register(warmStart, step{explorer: &warm.Run{}, start: startWarm, exploring: trialCalls, complaint: "the earlier posterior is no guide"})
	register(learning, step{
		explorer: &active.Learner{}, start: startLearning, exploring: learningCalls, selfVerifying: true,
		complaint: "the emulator cannot follow this likelihood", method: true,
	})
	register(classic.Laplace, classicStep(classic.Laplace, 0))
	register(classic.MetropolisHastings, classicStep(classic.MetropolisHastings, 4000))
	register(classic.Thermodynamic, classicStep(classic.Thermodynamic, 16_000))
}

// nestedMethods go straight to nested sampling, and differ in how that draws its points.
var nestedMethods = []string{"multinest", "slice", "galilean", "bambi"}

// Names lists the methods.
func Names() []string {
	names := append([]string{"auto"}, nestedMethods...)
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		if steps[name].method {
			names = append(names, name)
		}
	}
	return names
}

// maxFewLivePointsDimensions is the dimension up to which nested sampling with few live points
// costs no more than climbing from the prior.
const maxFewLivePointsDimensions = 4

// manySlots is the pool on which nested sampling loses so many calls to stale contours that climbs are sooner even then.
const manySlots = 128

func (c Config) fewDimensions() bool {
	return len(c.Axes) <= maxFewLivePointsDimensions && c.Exchangeable == nil
}

// maxScannedDimensions is the most in which a mixture of many Gaussians can be learned.
const maxScannedDimensions = 30

// route lists the steps that a run may take. Nested sampling stands behind every other.
func (c Config) route() []string {
	var first []string
	switch {
	case c.Method == learning && c.Goal.Verify && !c.fewDimensions() && len(c.Axes) <= maxScannedDimensions:
		first = []string{learning, climbs, scans}
	case steps[c.Method].method:
		first = []string{c.Method}
	case c.climbs() && len(c.Axes) > maxScannedDimensions:
		first = []string{climbs}
	case c.climbs() && !c.fewDimensions():
		first = []string{climbs, scans}
	case c.climbs():
		first = []string{probes, climbs, fewLivePoints, scans}
	}
	if c.climbs() && c.Exchangeable == nil && latent.Applies(c.Axes) {
		first = slices.Insert(first, 0, structure, marginalizing)
	}
	if c.Method == "auto" && c.Emulates() {
		first = slices.Insert(first, 0, learning)
	}
	if c.Start != nil {
		first = slices.Insert(first, 0, warmStart)
	}
	return append(first, allLivePoints, longerChains)
}

// Forecast is about how many calls a run takes if its posterior is smooth and has one mode.
func (c Config) Forecast() int { return steps[c.route()[0]].calls(c) }

func (s step) calls(c Config) int {
	if s.selfVerifying {
		return s.exploring(c, len(c.Axes))
	}
	return s.exploring(c, len(c.Axes)) + importance.ChainCalls(len(c.Axes)) + verificationCalls(c.Goal)
}

// verificationCalls is for a proposal that gives one effective sample for every 1.5 calls.
func verificationCalls(goal sampler.Goal) int {
	if !goal.Verify {
		return 0
	}
	return int(min(max(1.5*goal.ESS, 0.5/(goal.LogEvidenceError*goal.LogEvidenceError)), 1e12))
}

func climbingCalls(c Config, d int) int {
	return int(c.effort()*float64(1500+100*d*d) + c.Goal.Depth()*modesearch.QuietDraws)
}

func scanningCalls(c Config, d int) int {
	return int(c.effort() * math.Sqrt(c.Goal.Depth()) * float64(8000*d))
}

func marginalizingCalls(c Config, d int) int {
	return int(math.Sqrt(c.Goal.Depth()) * float64(5000+700*d))
}

// structuredCalls is for a hierarchy if one is declared, since a hidden one cannot be foreseen.
func structuredCalls(c Config, d int) int {
	if c.hierarchical() {
		return marginalizingCalls(c, d)
	}
	return climbingCalls(c, d)
}

func trialCalls(_ Config, d int) int { return int(importance.TrialCalls(d)) }

func learningCalls(_ Config, d int) int { return 100 + 8*d*d }

func nestedCalls(c Config, d int) int { return 10 * d * cmp.Or(c.MultiNest.LivePoints, c.livePoints()) }

func classicStep(name string, callsPerDimension int) step {
	return step{
		explorer: &classic.Run{}, start: startClassic(name), method: true, ownFigures: true,
		exploring: func(c Config, d int) int { return climbingCalls(c, d) + callsPerDimension*d },
		complaint: "method " + name + " does not suit this problem",
	}
}

func startClassic(name string) func(*pipeline) explore.Explorer {
	return func(p *pipeline) explore.Explorer {
		c := p.Config
		settings := classic.Settings{Method: name, Axes: c.Axes, Metropolis: c.Metropolis, SearchSettings: p.searchSettings()}
		return classic.New(settings, c.Goal, p.newStream(), p.history)
	}
}

func (c Config) searchSettings() modesearch.Settings {
	return modesearch.Settings{Effort: c.effort(), Depth: c.Goal.Depth(), HandsOn: slices.Contains(c.route(), scans) && !c.fewDimensions(), Orders: (c.Method == "auto" || c.Method == learning) && !c.EveryOrder && !c.fewDimensions(), Exchangeable: c.Exchangeable, Guesses: c.Guesses}
}

// searchSettings adds to the guesses the best points that an emulator had found before it was given up.
func (p *pipeline) searchSettings() modesearch.Settings {
	settings := p.Config.searchSettings()
	for _, a := range p.Attempts {
		if p.Route[a.Step] != learning {
			continue
		}
		for _, number := range append(a.Explorer.Findings().Peaks, p.history.Best(a.First)) {
			if number >= 0 && number < p.history.Told() {
				settings.Guesses = append(slices.Clip(settings.Guesses), slices.Clone(p.history.Point(number)))
			}
		}
	}
	return settings
}

func startClimbs(p *pipeline) explore.Explorer {
	if p.Config.fewDimensions() {
		if probe, probed := p.present().Explorer.(*rugged.Probe); probed && (probe.Rugged || p.history.Slots < manySlots) {
			return nil
		}
	}
	return startClassic(classic.Laplace)(p)
}

func startProbes(p *pipeline) explore.Explorer {
	return rugged.NewProbe(p.Config.Axes, p.newStream(), p.history)
}

// startScans climbs first from the best points of the attempts so far. It has nothing to offer where climbs found no slope
// to follow, on a level ridge, which ellipsoids bound well, or in few dimensions, where nested sampling meets all but the narrowest peaks.
func startScans(p *pipeline) explore.Explorer {
	switch earlier := p.present().Explorer.(type) {
	case *modesearch.AfterNested:
		return nil
	case *classic.Run:
		if earlier.Search.Starts == nil || earlier.Search.LevelRidge {
			return nil
		}
	}
	var starts []int
	for _, a := range p.Attempts {
		starts = append(starts, a.Explorer.Findings().Peaks...)
	}
	if best := p.history.Best(0); best < p.history.Told() && p.history.Allowed(best) && !slices.Contains(starts, best) {
		starts = append(starts, best)
	}
	return rugged.New(p.Config.Axes, p.Config.searchSettings(), starts, p.Config.Goal, p.newStream(), p.history)
}

// startStructure has a stream of its own, so that a run in which it finds nothing goes as it would without it.
func startStructure(p *pipeline) explore.Explorer {
	const stream = 1 << 50
	return latent.NewStructure(p.Config.Axes, sampler.NewRandom(p.Config.Seed, stream), p.history)
}

func startMarginalizing(p *pipeline) explore.Explorer {
	found, _ := p.present().Explorer.(*latent.Structure)
	if earlier, again := p.present().Explorer.(*latent.Explorer); again {
		found = earlier.Structure
	}
	if found == nil || !found.Suits {
		return nil
	}
	return latent.New(found, p.Config.Guesses, p.Config.Goal, p.newStream(), p.history)
}

func startWarm(p *pipeline) explore.Explorer {
	if p.Config.Start == nil {
		return nil
	}
	start := *p.Config.Start
	if p.Config.Exchangeable != nil {
		start.Exchangeable = p.Config.Exchangeable
	}
	return warm.New(p.Config.Axes, &start, p.Config.Goal, p.newStream(), p.history)
}

func startLearning(p *pipeline) explore.Explorer {
	c := p.Config
	settings := active.Settings{Axes: c.Axes, Kernel: cmp.Or(c.GP.Kernel, gp.RBF), Seed: c.Seed + uint64(p.history.Asked()), Start: c.GP.Start, Rulers: c.GP.Rulers, Mapped: c.GP.Mapped}
	settings.SearchSettings = c.searchSettings()
	if c.Goal.Emulate && p.history.Pending() == 0 {
		c.GP.Known = cmp.Or(c.GP.Known, p.history)
	}
	return active.New(settings, c.Goal, p.history, c.GP.Known)
}

func (p *pipeline) newNested(settings nested.Settings) *nested.Explorer {
	explorer := nested.New(settings, p.newStream(), p.history)
	explorer.WalkInProcess(p.Config.InProcess)
	return explorer
}

func startFewLivePoints(p *pipeline) explore.Explorer {
	if probe, probed := p.present().Explorer.(*rugged.Probe); probed && probe.Rugged {
		return nil
	}
	settings := p.Nested
	settings.FewestLivePoints = 0
	return modesearch.Follow(p.newNested(settings), p.searchSettings(), p.newStream(), p.history)
}

// startNested keeps all the live points to the end, if an attempt with fewer has failed.
func startNested(p *pipeline) explore.Explorer {
	settings := p.Nested
	if len(p.Attempts) > 0 {
		if earlier, ok := p.present().Explorer.(*modesearch.AfterNested); ok {
			if earlier.KeptManyLivePoints {
				return nil
			}
			settings = earlier.Settings
			settings.FewestLivePoints = settings.LivePoints
		}
	}
	return p.newNested(settings)
}

// nestedExplorer is the attempt's nested sampling, or nil.
func (a *attempt) nestedExplorer() *nested.Explorer {
	switch explorer := a.Explorer.(type) {
	case *nested.Explorer:
		return explorer
	case *modesearch.AfterNested:
		return explorer.Explorer
	}
	return nil
}
