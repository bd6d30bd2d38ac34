// Package bambi lets neural networks answer for the likelihood during nested
// sampling, after BAMBI (Graff, Feroz, Hobson and Lasenby, arXiv:1110.2997).
//
//  1. As the volume falls, a network for each mode is trained on the recent true calls near its ellipsoids.
//     That goes on in the background, and takes effect at a fixed point of the run.
//  2. A network takes over if its error on held-out points is small beside the live points' range of ln L.
//  3. It answers only where it is sure, and only for the lower part of that range. The top of the range
//     goes to the true likelihood, and those calls train the next network.
//  4. Unlike the original, it is audited while in use, and withdrawn after a few bad misses.
//  5. Climbs and verification use the true likelihood alone. The verified draws then train a last network
//     for each mode. Those are saved with some earlier ones, which cover the rest of the prior coarsely.
//
// A saved emulator can take the place of the networks, as a Guide.
package bambi

import (
	"math"
	"slices"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/nested"
)

const (
	// trueShare of the live points' range, at its top, is never emulated. Those
	// points outlive the range, and the precision, of the network at hand.
	trueShare = 0.05
	// A network's error must be under this part of the range below that.
	relativeTolerance = 0.2
	// One emulated point in auditEvery is called all the same. A network is
	// withdrawn once maxAuditFailures of them have been far off.
	auditEvery       = 100
	maxAuditFailures = 3
	// maxLead limits the emulated points that wait behind a true call.
	maxLead = 20_000
)

// Guide is a saved emulator, on this run's unit cube, that answers in place of
// networks of the run's own. Its type must be registered with encoding/gob.
type Guide interface {
	Predict(points *linalg.Points) []emulator.Prediction
}

// Inner is the nested run that is screened. It works on the screen's Mixed history.
type Inner interface {
	sampler.Sampler
	// Exploring returns the explorer while it is drawing live points, or nil.
	Exploring() *nested.Explorer
}

// Screen stands between a nested run and the true likelihood.
type Screen struct {
	Axes  []sampler.Axis
	Seed  uint64
	Guide Guide // May be nil.

	// Mixed holds the inner run's points, true and emulated. Origins are the
	// numbers there of the true calls.
	Mixed   *sampler.History
	Origins []int
	Waiting []Slot // The pending points of Mixed, oldest first.
	Failed  bool   // Some true call has failed.
	Queued  bool   // The last of them is a true call that is yet to be asked.

	// The live points' range, as of the last Dead deaths.
	Level, Median, Top float64
	Dead               int

	// Active holds the network in use for each of the explorer's groups, if any.
	Active              map[int]*ActiveNetwork
	Sure, AuditFailures int // The confident predictions so far, and the audits that the active networks have failed.
	Archive             []*emulator.Range
	Job                 *Job
	Trainings           uint64
	Futile              int // Trainings since one passed.
	// The log-volume and the true calls at the last training, and the log-volume
	// at the last that was archived.
	TrainedAt, ArchivedAt float64
	CallsAtTraining       int
	Predictions           []sampler.Prediction

	inner   Inner
	history *sampler.History
	final   *finalNetworks
}

// ActiveNetwork is a network that answers for one group, until the log-volume is Expiry.
type ActiveNetwork struct {
	Networks emulator.Networks
	Expiry   float64
}

// Slot is a pending point.
type Slot struct {
	Emulated, Audit bool
	LogLike, SD     float64 // The prediction, if there was one.
}

// New returns a screen, to be attached to a run on its Mixed history and started.
// That begins with the true calls so far, of which none may be pending.
func New(axes []sampler.Axis, seed uint64, guide Guide, history *sampler.History) *Screen {
	mixed := &sampler.History{Dimensions: len(axes), Points: slices.Clone(history.Points), LogLikes: slices.Clone(history.LogLikes)}
	return &Screen{Axes: axes, Seed: seed, Guide: guide, Mixed: mixed, Origins: resample.Indices(0, history.Told()), TrainedAt: math.Inf(1)}
}

// Attach gives a screen its run, and the history of true calls.
func (s *Screen) Attach(inner Inner, history *sampler.History) {
	s.inner, s.history = inner, history
	for number := range history.Told() { // Mixed is saved without its penalties.
		if answer := history.Answer(number); sampler.IsPenalty(answer) && s.Origins[number] < s.Mixed.Told() {
			s.Mixed.SetAnswer(s.Origins[number], answer)
		}
	}
}

// Ask appends the next true call to the history, if there is one.
func (s *Screen) Ask() bool {
	if !s.Queued {
		return false
	}
	number, slot := s.Mixed.Asked()-1, s.Waiting[len(s.Waiting)-1]
	if slot.SD > 0 && slot.SD < emulator.UnknownSD {
		s.Predictions = append(s.Predictions, sampler.Prediction{Number: len(s.Origins), LogLike: slot.LogLike, SD: slot.SD, Check: slot.Audit})
	}
	s.Origins, s.Queued = append(s.Origins, number), false
	s.history.Points = append(s.history.Points, s.Mixed.Point(number)...)
	s.Pump()
	return true
}

// Tell takes note of a true call whose value has just entered the history.
func (s *Screen) Tell(number int) {
	slot, logLike := s.Waiting[0], s.history.LogLikes[number]
	// A saved emulator is never retrained, so its other confident predictions are held against it too.
	audit := slot.Audit || s.Guide != nil && slot.SD > 0 && slot.SD < s.tolerance()/2
	if audit && max(logLike, slot.LogLike) > s.Level && !(math.Abs(logLike-slot.LogLike) < 4*s.tolerance()) {
		s.AuditFailures++
	}
	s.Failed = s.Failed || math.IsNaN(logLike)
	s.pass(s.history.Answer(number))
	s.Pump()
}

func (s *Screen) pass(logLike float64) {
	s.Waiting = s.Waiting[1:]
	s.inner.Tell(logLike)
	if explorer := s.inner.Exploring(); explorer != nil {
		s.follow(explorer)
		if s.Guide == nil {
			s.train(explorer)
		}
	}
}

// Pump runs the inner sampler on emulated values until it needs a true call.
func (s *Screen) Pump() {
	for {
		switch {
		case len(s.Waiting) > 0 && s.Waiting[0].Emulated:
			s.pass(s.Waiting[0].LogLike)
		case s.Queued || len(s.Waiting) >= maxLead:
			return
		default:
			explorer := s.inner.Exploring()
			if !s.inner.Ask() {
				return
			}
			var slot Slot
			// A forbidden point goes to the owner, whose answer is exact and costs no call.
			if last := s.Mixed.Asked() - 1; explorer != nil && !s.history.Forbids(s.Mixed.Point(last)) {
				slot = s.screen(explorer, s.Mixed.Gather([]int{last}))
			}
			s.Waiting, s.Queued = append(s.Waiting, slot), !slot.Emulated
		}
	}
}

// follow keeps the live points' range up to date.
func (s *Screen) follow(explorer *nested.Explorer) {
	if dead := len(explorer.Dead); dead == 0 || dead >= s.Dead && dead-s.Dead < explorer.LivePoints/20 || len(explorer.Higher) == 0 {
		return
	}
	logLikes := make([]float64, len(explorer.Higher))
	for i, point := range explorer.Higher {
		logLikes[i] = point.LogLike
	}
	slices.Sort(logLikes)
	if sampler.IsPenalty(logLikes[0]) {
		s.Level, s.Median, s.Top, s.Dead = 0, 0, 0, len(explorer.Dead) // No network learns penalties.
		return
	}
	s.Median = logLikes[len(logLikes)/2]
	s.Level, s.Top, s.Dead = logLikes[0], logLikes[int(float64(len(logLikes))*(1-trueShare))], len(explorer.Dead)
}

// tolerance heeds both halves of the range, since the live points may crowd into
// either, and an error must be small beside the gaps between them.
func (s *Screen) tolerance() float64 {
	return relativeTolerance * 2 * min(s.Median-s.Level, s.Top-s.Median)
}

// screen decides whether a draw needs a true call.
func (s *Screen) screen(explorer *nested.Explorer, point *linalg.Points) Slot {
	guide := s.Guide
	if guide == nil && s.Active != nil {
		// A neighbor's network would take a mode that it has not seen for a valley.
		ellipsoids, owners := explorer.ActiveEllipsoids()
		owner := owners[bound.Nearest(ellipsoids, new(linalg.Points).CopyFrom(point))[0]]
		if network := s.Active[owner]; network != nil && explorer.LogVolume > network.Expiry {
			guide = &network.Networks
		}
	}
	if guide == nil || s.AuditFailures >= maxAuditFailures || !(s.Top > s.Level) {
		return Slot{}
	}
	p := guide.Predict(point)[0]
	slot := Slot{LogLike: p.LogLike, SD: p.SD}
	below := p.LogLike+2*p.SD < s.Level && p.SD < emulator.UnknownSD
	within := p.SD < 2*s.tolerance() && p.LogLike > logspace.Zero && p.LogLike < s.Top
	// A failed call is learned as excluded. Answering so would hide that it may
	// not be, from the test of whether failures matter.
	if (below || within) && !(s.Failed && p.LogLike == logspace.Zero) {
		s.Sure++
		slot.Audit = s.Sure%auditEvery == 0
		slot.Emulated = !slot.Audit
	}
	return slot
}

// Reconsider passes on a new goal, and the values of mended calls.
func (s *Screen) Reconsider(goal sampler.Goal) {
	for number, logLike := range s.history.LogLikes {
		if math.IsNaN(s.Mixed.LogLikes[s.Origins[number]]) && !math.IsNaN(logLike) {
			s.Mixed.SetAnswer(s.Origins[number], s.history.Answer(number))
			s.Active, s.Job, s.TrainedAt = nil, nil, math.Inf(1)
		}
	}
	s.final = nil
	s.inner.Reconsider(goal)
	s.Pump()
}

// Progress counts the true calls that are left.
func (s *Screen) Progress() sampler.Progress {
	progress := s.inner.Progress()
	progress.EmulatorError = sampler.RecentError(s.Predictions, s.history)
	s.renumber(progress.Stages)
	if recent := min(len(s.Origins), 500); recent > 1 && s.inner.Exploring() != nil {
		progress.CallsLeft = progress.CallsLeft * recent / (s.Mixed.Asked() - s.Origins[len(s.Origins)-recent])
	}
	return progress
}

// renumber has stages count true calls.
func (s *Screen) renumber(stages []sampler.StageRecord) {
	for i := range stages {
		stages[i].First, _ = slices.BinarySearch(s.Origins, stages[i].First)
	}
}
