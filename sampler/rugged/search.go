package rugged

import (
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/modesearch"
	"github.com/nestling/nestling/sampler/symmetry"
)

type phase int

const (
	starting phase = iota
	probing
	pairing
	scanning
	climbing
	mirroring
	arranging
	splitting
	crossingOver
	guessing
	ended
)

// Search finds the maxima of a rugged likelihood. It ascends by scanning one rugged axis at a time from the
// best maximum so far, which adds one component of the model after another. It ends when each
// axis has been scanned given the others' best values, and fresh ascents lead to nothing new.
type Search struct {
	laplace.Coordinates
	modesearch.Settings
	Random sampler.Random
	Phase  phase
	Queue  sampler.Queue[int]
	Calls  int
	// GaveUp says why it does not suit the problem, if so.
	GaveUp string

	Facts []axisFacts
	// Probed is the last point that was probed, or -1, and FirstProbe the first of its calls.
	Probed, FirstProbe int

	// Starts are points from which the first ascent climbs too.
	Starts []int
	Maxima []Maximum
	// LogLeastVolume is the least that a maximum is taken to have.
	LogLeastVolume float64
	Climbs         []climb // Those of the present wave.
	Scan           *scan   // Nil between scans.
	Scans          []*scan // Those that have ended.
	// Seeds start the population beside the maxima.
	Seeds []gaussian

	// Top is the highest maximum of the present ascent, or -1, and the others count the maxima and scans from before it.
	Top, Known, KnownScans int
	Ascents, Quiet         int
	// Finishing counts the last steps that have been taken.
	Finishing int

	// Crossed are the maxima around which it has crossed Variants.
	Crossed   []int
	Variants  []variant
	Crossings []crossing

	Symmetry *symmetry.Trial
	// Mirrored is the height of the point at which it was tried.
	Mirrored float64
	Order    symmetry.Order

	history  *sampler.History
	periodic []int
}

func newSearch(axes []sampler.Axis, settings modesearch.Settings, starts []int, random sampler.Random, history *sampler.History) *Search {
	s := &Search{
		Coordinates: laplace.Coordinates{Axes: axes}, Settings: settings, Random: random, Starts: starts,
		Facts: make([]axisFacts, len(axes)), Probed: -1, Top: -1, LogLeastVolume: logspace.Zero,
	}
	s.attach(history)
	s.startAscent()
	return s
}

func (s *Search) attach(history *sampler.History) {
	s.Attach(history)
	s.history, s.periodic = history, sampler.PeriodicAxes(s.Axes)
}

func (s *Search) done() bool { return s.Phase == ended }

func (s *Search) tell(number int) {
	s.Calls++
	owner, first, whole := s.Queue.Tell(number)
	if s.Phase == climbing {
		s.NoteGradient(number, first)
	}
	if whole && s.Phase == climbing {
		s.tellClimb(owner, first)
	}
	for len(s.Queue.Jobs) == 0 && !s.done() {
		s.advance(first)
	}
}

// advance ends a phase, whose last job began at the number first.
func (s *Search) advance(first int) {
	switch s.Phase {
	case starting:
		s.climbFromDraws(first)
	case crossingOver:
		s.readCrossings(first)
	case guessing:
		s.climbFromGuesses(first)
	case splitting:
		s.climbSplits(first)
	case probing:
		s.readProbes()
	case pairing:
		s.readPairs(first)
	case scanning:
		s.readBatch(first)
	case climbing:
		s.listClimbs()
	case mirroring:
		s.askImages()
	}
	if len(s.Queue.Jobs) == 0 && !s.done() && (s.Scan == nil || !s.continueScan()) {
		s.endScan()
		s.plan()
	}
}

// listClimbs takes in the ends of a wave.
func (s *Search) listClimbs() {
	for _, c := range s.Climbs {
		m := s.newMaximum(&c.Climb)
		if c.Splits {
			s.addSplit(m)
			continue
		}
		k := s.list(m)
		if s.Scan != nil {
			s.noteEnd(&c, k)
		}
		if s.Finishing == 0 && (s.Top < 0 || s.Height(s.Maxima[k].At) > s.Height(s.Maxima[s.Top].At)) {
			s.Top = k
		}
	}
	s.Climbs = nil
	s.weighMaxima()
}
