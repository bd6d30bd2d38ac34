package method

import (
	"errors"
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/proposal"
)

// pipeline explores, verifies, and falls back on the next attempt of its route if
// either fails. Its exported fields are the snapshot.
type pipeline struct {
	Config   Config
	Nested   nested.Settings // With all that Config leaves open filled in.
	Route    []string        // The names of the steps that it may take, in order.
	Attempts []*attempt      // Those begun so far. The last is the present one.
	Streams  uint64          // How many of the seed's random streams have been taken.
	Stages   []sampler.StageRecord
	// Inherited is the result that another revision had come to, if any.
	Inherited *sampler.Result
	Gradients gradientTrust
	Slots     int // The history's, at the snapshot.

	history *sampler.History
	// estimate is the headline of the last Result, which Progress repeats.
	estimate sampler.Progress
}

// phase is what an attempt is doing.
type phase string

const (
	exploring     phase = "exploring"
	verifying     phase = "verifying"     // Trial rounds included.
	investigating phase = "investigating" // The explorer climbs between rounds.
	finished      phase = "finished"
)

// attempt is one explorer, with the verification of what it found.
type attempt struct {
	Step     int // Its place in the route.
	First    int // Its first point.
	Phase    phase
	Explorer explore.Explorer
	Verifier *importance.Verifier // Nil until verification starts.
	// Superseded are the earlier verifiers, each of which met a peak that the explorer had missed.
	Superseded []*importance.Verifier
	Values     int    // How many of its points have a finite ln L.
	Failed     []int  // The failed calls, apart from those of verification's own rounds.
	Left       string // Why it was given up, if it was.
}

// inherit keeps the stages and the best answer of a run that another revision began.
func (p *pipeline) inherit(earlier *sampler.Result) {
	p.Stages = []sampler.StageRecord{{Name: "unrecorded"}}
	if earlier != nil && earlier.Stages != nil {
		p.Stages = slices.Clone(earlier.Stages)
	}
	if earlier != nil && earlier.Emulated == nil {
		p.Inherited = &sampler.Result{
			Evidence: earlier.Evidence, Samples: earlier.Samples, ESS: earlier.ESS, Information: earlier.Information, Best: earlier.Best, Modes: earlier.Modes,
		}
	}
}

func (p *pipeline) start(history *sampler.History) {
	p.history, p.estimate = history, noEstimate
	if p.Config.Emulates() || history.Asked() > 0 {
		// A learner takes the low streams itself, and so may whatever made the points so far.
		p.Streams = firstSpareStream + uint64(history.Asked())
	}
	p.begin(0, otherVersion)
	// These are large, and only a first attempt starts from them.
	p.Config.Start, p.Config.GP.Known, p.Config.Guide = nil, nil, nil
	p.advance()
}

const (
	firstSpareStream = 1 << 40
	missedPeak       = "one of its draws was far above the known peaks"
	otherVersion     = "another version of nestling took the run up"
)

func (p *pipeline) attach(history *sampler.History) {
	p.history, p.estimate, history.Sloped, history.Slots = history, noEstimate, p.Gradients.trusted(), p.Slots
	for _, a := range p.Attempts {
		a.Explorer.Attach(history)
		for _, v := range a.verifiers() {
			v.Attach(history, a.Explorer.Findings().Exploration)
		}
	}
}

func (a *attempt) verifiers() []*importance.Verifier {
	if a.Verifier == nil {
		return a.Superseded
	}
	return append(slices.Clip(a.Superseded), a.Verifier)
}

func (p *pipeline) present() *attempt { return p.Attempts[len(p.Attempts)-1] }

func (p *pipeline) step(a *attempt) step { return steps[p.Route[a.Step]] }

func (p *pipeline) newStream() sampler.Random {
	p.Streams++
	return sampler.NewRandom(p.Config.Seed, p.Streams)
}

// begin leaves the present attempt for the first step, from a place in the route on,
// that has something to offer. It reports whether there was one.
func (p *pipeline) begin(place int, reason string) bool {
	for ; place < len(p.Route); place++ {
		explorer := steps[p.Route[place]].start(p)
		if explorer == nil {
			continue
		}
		next := &attempt{Step: place, First: p.history.Asked(), Phase: exploring, Explorer: explorer}
		if len(p.Attempts) > 0 && p.step(p.present()).prelude {
			p.Attempts[len(p.Attempts)-1], p.Stages[len(p.Stages)-1].Name = next, p.Route[place]
			return true
		}
		if len(p.Attempts) > 0 {
			p.present().Left = reason
		}
		p.Attempts = append(p.Attempts, next)
		p.enter(p.Route[place], reason)
		return true
	}
	return false
}

// fallBack begins the next attempt if there is a fault and a step to mend it, and else ends the run.
func (p *pipeline) fallBack(a *attempt, fault string) {
	begun := fault != "" && p.begin(a.Step+1, fault)
	if !begun {
		a.Phase = finished
	}
}

// enter records the start of a stage, and why the last one was left if it failed.
func (p *pipeline) enter(stage, reason string) {
	if len(p.Stages) > 0 {
		p.Stages[len(p.Stages)-1].Left = reason
	}
	p.Stages = append(p.Stages, sampler.StageRecord{Name: stage, First: p.history.Asked()})
}

// turning reports whether the run is to go over to gp. It waits for the pending points, so that gp learns from them too.
func (p *pipeline) turning() bool {
	return p.Config.Emulates() && !slices.Contains(p.Route, learning) && !p.Done()
}

func (p *pipeline) Ask() bool {
	if p.turning() {
		return false
	}
	switch a := p.present(); a.Phase {
	case verifying:
		return a.Verifier.Ask()
	case finished:
		return false
	default:
		return a.Explorer.Ask()
	}
}

// record adds the oldest pending point's value to a history, and returns its number.
func record(history *sampler.History, logLike float64) int {
	if math.IsInf(logLike, 1) {
		logLike = math.NaN()
	}
	history.LogLikes = append(history.LogLikes, logLike)
	history.SetAnswer(history.Told()-1, logLike)
	return history.Told() - 1
}

func (p *pipeline) Tell(logLike float64) {
	a, number := p.present(), record(p.history, logLike)
	p.screenGradient(number)
	if number >= a.First && math.IsNaN(p.history.LogLikes[number]) && (a.Phase != verifying || a.Verifier.Adapting()) {
		a.Failed = append(a.Failed, number)
	}
	switch {
	case number < a.First: // It was pending when an earlier attempt was left.
	case a.Phase != verifying:
		a.Explorer.Tell(number)
	case a.Verifier.Tell():
		p.showDraws(a)
	case !p.turning():
		return
	}
	p.advance()
}

// showDraws lets the explorer see the heavy draws of a block of verification. Those draws are many,
// and may land on a peak that its own did not.
func (p *pipeline) showDraws(a *attempt) {
	refiner, ok := a.Explorer.(explore.Refiner)
	resumed := ok && refiner.Refine(a.Verifier.Surprises())
	if resumed {
		a.Superseded, a.Verifier, a.Phase = append(a.Superseded, a.Verifier), nil, exploring
		p.enter(p.Route[a.Step], missedPeak)
	}
}

// advance changes the phase, or the attempt, until there is something to ask or the run has ended.
func (p *pipeline) advance() {
	if p.turning() && p.history.Pending() == 0 {
		left := p.present().Step + 1
		p.Route = slices.Concat(p.Route[:left], p.Config.route())
		p.begin(left, "calls are too slow for it")
		// What was cut short would take gp's calls for the rest of its own draws.
		p.Attempts = p.Attempts[len(p.Attempts)-1:]
	}
	for moved := true; moved; {
		switch a := p.present(); a.Phase {
		case exploring:
			moved = p.idle(a) && p.afterExploring(a)
		case investigating:
			moved = p.idle(a) && p.startRound(a)
		case verifying:
			moved = p.afterBlock(a)
		default:
			moved = false
		}
	}
}

func (p *pipeline) idle(a *attempt) bool { return p.history.Pending() == 0 && a.Explorer.Done() }

// afterExploring starts verification, if there is to be any. It always changes the phase.
func (p *pipeline) afterExploring(a *attempt) bool {
	f := a.Explorer.Findings()
	switch check, checking := a.Explorer.(*gradientCheck); {
	case checking:
		p.afterCheck(a, check)
	case f.GaveUp != "":
		p.fallBack(a, f.GaveUp)
	case f.Failure != "" || f.Verified || !p.Config.Goal.Verify && f.Adaptation == nil:
		a.Phase = finished
	default:
		p.startVerifying(a, f)
	}
	return true
}

func (p *pipeline) startVerifying(a *attempt, f explore.Findings) {
	settings := proposal.Settings{Axes: p.Config.Axes, ModeFloor: math.Inf(1)}
	if floor := p.Config.MultiNest.ModeFloor; floor != nil && f.Trace != nil {
		settings.ModeFloor = *floor
	}
	a.Phase = verifying
	a.Verifier = importance.New(settings, a.First, p.Config.Goal, p.newStream(), p.history, f.Exploration)
	a.Verifier.Order = f.Order
	p.enter(sampler.VerificationStage, "")
	if f.Adaptation != nil {
		a.Verifier.StartAdaptation(f.Adaptation())
	}
}

// afterBlock acts on the verifier's verdict, and reports whether there was anything to do.
func (p *pipeline) afterBlock(a *attempt) bool {
	v, f := a.Verifier, a.Explorer.Findings()
	switch {
	case v.Finished:
		p.fallBack(a, v.Fault())
	case v.Drawing:
		return f.MostCalls > 0 && float64(v.Latest.CallsLeft) > f.MostCalls &&
			p.begin(a.Step+1, "verification found mass that its samples leave out")
	case !p.Config.Goal.Verify:
		a.Phase = finished
	case p.investigate(a, f):
		a.Phase = investigating
	default:
		p.startRound(a)
	}
	return true
}

// investigate gives the explorer one chance before each round to climb from draws that weigh too much.
func (p *pipeline) investigate(a *attempt, f explore.Findings) bool {
	a.Verifier.UsedMCMC = f.UsedMCMC
	investigator, ok := a.Explorer.(explore.Investigator)
	if !ok {
		return false
	}
	suspects := a.Verifier.HeavyDraws()
	return suspects != nil && investigator.Investigate(suspects)
}

func (p *pipeline) startRound(a *attempt) bool {
	a.Phase, a.Verifier.UsedMCMC = verifying, a.Explorer.Findings().UsedMCMC
	a.Verifier.StartRound()
	return true
}

func (p *pipeline) Done() bool { return p.present().Phase == finished }

func (p *pipeline) Err() error {
	if failure := p.present().Explorer.Findings().Failure; failure != "" {
		return errors.New(failure)
	}
	return nil
}

func (p *pipeline) Depth(slots int) int {
	a := p.present()
	if pacer, ok := a.Explorer.(explore.Pacer); ok && a.Phase != verifying {
		return pacer.Depth(slots)
	}
	return importance.Depth
}

// Reconsider begins the attempt again if taking some failed points for excluded kept
// it away from posterior mass, since only a new exploration can find that shape.
func (p *pipeline) Reconsider(goal sampler.Goal) {
	a := p.present()
	p.Config.Goal = goal
	revived := slices.DeleteFunc(slices.Clone(a.Failed), func(number int) bool { return !p.history.Allowed(number) })
	a.Failed = slices.DeleteFunc(a.Failed, func(number int) bool { return !math.IsNaN(p.history.LogLikes[number]) })

	wasDone, drawing := a.Explorer.Done(), a.Verifier != nil && a.Verifier.Drawing
	misled := len(revived) > 0
	if reconsiderer, ok := a.Explorer.(explore.Reconsiderer); ok {
		misled = reconsiderer.Reconsider(goal, revived, drawing)
	} else if drawing {
		misled = false
	}
	misled = misled || len(revived) > 0 && drawing && !a.Verifier.Covers(revived)
	resumed := wasDone && !a.Explorer.Done()
	restarted := !resumed && misled && p.begin(p.restartAt(a), "calls that had failed now show posterior mass that it missed")
	switch {
	case resumed: // It has more to learn, which makes any verification void.
		if a.Verifier != nil { // The pending points are then not the explorer's.
			a.First = p.history.Asked()
		}
		a.Phase, a.Verifier = exploring, nil
		p.enter(p.Route[a.Step], "")
	case restarted:
	case a.Verifier != nil:
		a.Verifier.Reconsider(goal)
		if a.Phase == finished {
			a.Phase = verifying
		}
	default:
		a.Phase = exploring
	}
	p.advance()
}

// restartAt is the attempt's own step, unless that only checks the one before.
func (p *pipeline) restartAt(a *attempt) int {
	if p.step(a).judge != nil {
		return p.Attempts[len(p.Attempts)-2].Step
	}
	return a.Step
}
