package latent

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
)

const (
	// The graph is found at the best of centerDraws, which lie centerSpread of the prior's sd from its middle.
	// If none is allowed they are drawn again, more widely, up to centerTries times.
	centerDraws, centerSpread, centerTries = 16, 0.3, 8
	// A hierarchy has at least leastLatent latent parameters, and a governedShare of them interact with a hyperparameter.
	leastLatent, governedShare = 5, 0.8
	// A stencil is sparse if it takes at most sparseCalls for each parameter, and a quarter of what a dense one would. None may take over mostCalls more.
	sparseCalls, mostCalls = 16, 12_000
	// Up to searchedDimensions the search for modes is more thorough than these climbs, so only a hierarchy is taken from it.
	// From denseDimensions on, gradients make it worth trying a posterior with no structure.
	searchedDimensions, denseDimensions = 30, 64
)

// Applies reports whether a posterior on some axes may be explored in this way.
func Applies(axes []sampler.Axis) bool {
	quick, _ := sampler.QuickAxes(axes)
	return len(axes) >= leastLatent+2 && quick == nil && sampler.PeriodicAxes(axes) == nil
}

// Structure finds out whether a likelihood has latent parameters, and which they are. It explores nothing.
type Structure struct {
	Setting setting
	Runner  runner
	Centers *probe
	Tries   int
	Graph   *graph
	Lines   []*line

	Hyper        []int
	Suits, Ended bool
}

// NewStructure starts after whatever the history holds.
func NewStructure(axes []sampler.Axis, random sampler.Random, history *sampler.History) *Structure {
	s := &Structure{Setting: setting{Axes: axes, Random: &random, history: history}}
	s.drawCenters()
	s.Runner.start(&s.Setting, s.tasks())
	return s
}

func (s *Structure) drawCenters() {
	s.Centers, s.Tries = &probe{}, s.Tries+1
	for range centerDraws {
		s.Centers.Positions = append(s.Centers.Positions, normals(len(s.Setting.Axes), min(centerSpread*float64(s.Tries), 1), s.Setting.Random.Stream()))
	}
}

func (s *Structure) tasks() (tasks []task) {
	switch {
	case s.Graph == nil:
		return []task{s.Centers}
	case s.Lines == nil:
		return []task{s.Graph}
	}
	for _, own := range s.Lines {
		tasks = append(tasks, own)
	}
	return tasks
}

// Attach gives a restored structure its history.
func (s *Structure) Attach(history *sampler.History) {
	s.Setting.history, s.Runner.tasks = history, s.tasks()
}

// Ask appends a point to the history, unless all wait on pending ones.
func (s *Structure) Ask() bool { return s.Runner.ask(&s.Setting) }

// Tell takes note that a point's value has entered the history.
func (s *Structure) Tell(number int) {
	if s.Runner.tell(&s.Setting, number, false); !s.Runner.idle() {
		return
	}
	switch best := floats.MaxIdx(s.Centers.Heights); {
	case s.Lines != nil: // Scans serve better where a hyperparameter has several hills.
		s.Suits, s.Ended = !slices.ContainsFunc(s.Lines, func(own *line) bool { return len(hills(own.Heights)) > 1 }), true
	case s.Graph != nil:
		s.judge()
	case s.Centers.Heights[best] > logspace.Zero:
		s.Graph = newGraph(s.Setting.Axes, s.Centers.Positions[best], s.Setting.Random.Stream())
	case s.Tries < centerTries:
		s.drawCenters()
	default:
		s.Ended = true
	}
	s.Runner.start(&s.Setting, s.tasks())
}

func (s *Structure) judge() {
	d, gradients := len(s.Setting.Axes), s.Setting.history.Sloped
	s.Hyper = chooseHyper(s.Graph, s.Setting.Axes, gradients)
	calls := s.Graph.stencilCalls(s.Hyper, false)
	sparse := calls <= min(sparseCalls, max(d/4, 4))*d
	hierarchy := s.hierarchical(sparse) && s.Graph.stencilCalls(s.Hyper, gradients) <= sparseCalls*d+mostCalls
	if hierarchy && d <= searchedDimensions {
		for _, j := range s.Hyper {
			s.Lines = append(s.Lines, newLine(s.Graph.Center, j, 1))
		}
		return
	}
	s.Suits, s.Ended = hierarchy || d > searchedDimensions && sparse || d >= denseDimensions && gradients, true
}

// hierarchical reports whether a few hyperparameters govern the rest, and those are unlikely to have modes that the scans would miss.
func (s *Structure) hierarchical(sparse bool) bool {
	axes, g, k := s.Setting.Axes, s.Graph, len(s.Hyper)
	latent := slices.DeleteFunc(resample.Indices(0, len(axes)), func(j int) bool { return slices.Contains(s.Hyper, j) })
	count := func(among []int, holds func(j int) bool) int {
		return len(among) - len(slices.DeleteFunc(slices.Clone(among), holds))
	}
	governed := count(latent, func(j int) bool {
		return slices.ContainsFunc(s.Hyper, func(h int) bool { return slices.Contains(g.Neighbors[j], h) })
	})
	if governed < leastLatent || float64(governed) < governedShare*float64(len(latent)) {
		return false
	}
	declared := count(s.Hyper, func(j int) bool { return axes[j].Parent }) > 0
	independent := g.stencilCalls(s.Hyper, false) == 2*len(latent)
	linear := count(latent, func(j int) bool { return g.Quadratic[j] }) == len(latent)
	nonCentered := count(latent, func(j int) bool { return axes[j].OpenBelow && axes[j].OpenAbove }) == len(latent) &&
		count(s.Hyper, func(j int) bool { return axes[j].OpenBelow != axes[j].OpenAbove }) == k
	// One scale over a dense block is a regression with unknown noise, which needs none of this.
	return declared || independent || (linear || nonCentered) && (sparse || k > 1)
}

// Done reports whether it has ended.
func (s *Structure) Done() bool { return s.Ended }

// Findings always hand on to the next step.
func (s *Structure) Findings() explore.Findings {
	return explore.Findings{Exploration: importance.Draws{History: s.Setting.history}, GaveUp: "it only finds which parameters interact"}
}
