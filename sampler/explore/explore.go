// Package explore is the contract between a way of finding the posterior and the
// pipeline that verifies what it finds.
package explore

import (
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/symmetry"
)

// An Explorer finds the posterior. It begins after whatever the history holds, and is
// told only its own points. Its exported fields are saved in snapshots.
//
// It may also be any of the other interfaces of this package.
type Explorer interface {
	// Attach gives a restored explorer its history.
	Attach(*sampler.History)
	// Ask appends a point to the history, unless it must wait for pending ones or is done.
	Ask() bool
	// Tell takes note that a point's value has entered the history.
	Tell(number int)
	// Done reports whether it has no more to ask.
	Done() bool
	// Findings may be asked for at any time, and must be cheap.
	Findings() Findings
}

// Findings are what an explorer has learned.
type Findings struct {
	// Exploration has its weighted draws and its modes.
	importance.Exploration
	// Peaks are the best points of the modes.
	Peaks []int
	// Adaptation, if set, gives the start for trial rounds that fit the proposal
	// before verification stakes a round on it.
	Adaptation func() importance.Adaptation
	// Trace, if set, gives the record of nested sampling.
	Trace func() *sampler.NestedRecord
	// Order, if set, is the copy of a symmetric posterior that its draws and peaks keep to.
	Order symmetry.Order

	// UsedMCMC means that Markov chains made its points, which have no known density.
	UsedMCMC bool
	// MostCalls, if set, is the length of verification beyond which exploring afresh is better.
	MostCalls float64
	// Verified means that it has checked its own result with fresh calls, as an emulator does.
	Verified bool
	// GaveUp says why it does not suit the problem, if so. The next attempt then begins.
	GaveUp string
	// Failure says why no method could give a result, if so. The run then ends.
	Failure string
}

// A Refiner looks again at points that surprised the verifier, and reports whether it has more to ask.
type Refiner interface {
	// Refine is given the heavy draws of each block of verification. If one is far above the
	// peaks, it explores on from there, and verification then begins anew.
	Refine(numbers []int) bool
}

// An Investigator climbs from heavy draws between rounds.
type Investigator interface {
	// Investigate is given draws that hold much of the evidence alone.
	Investigate(numbers []int) bool
}

// A Reporter has figures of its own.
type Reporter interface {
	// Result is its own posterior, or nil. Without one, its draws are weighed.
	Result() *sampler.Result
	// Describe adds its estimates and warnings to a result, whether its own or a verified one.
	// Adapted is the evidence that the trial rounds found, or nil.
	Describe(result *sampler.Result, adapted *sampler.Estimate)
}

// A Pacer limits how far ahead it is asked. Without one, no point goes stale.
type Pacer interface {
	Depth(slots int) int
}

// A Forecaster says how it stands. Without one, the calls left are not known.
type Forecaster interface {
	Progress() sampler.Progress
}

// A Reconsiderer heeds a new goal, and failed calls that have since been given values.
type Reconsiderer interface {
	// Reconsider reports whether taking the revived points for excluded has misled it,
	// so that it has to begin again. Verifying means that the verifier judges that too.
	Reconsider(goal sampler.Goal, revived []int, verifying bool) (misled bool)
}
