// Package sampler is the contract between an inference method and whatever
// calls the likelihood for it.
//
// A sampler is a state machine over plain data, with no I/O, clock or global
// state. It asks for points in the unit cube, where the prior is uniform, and
// is told their log-likelihoods in the order that it asked. The same seed and
// the same sequence of calls give the same run.
package sampler

import "cmp"

// Sampler is one run of one method. It is not safe for concurrent use.
type Sampler interface {
	// Ask appends one point to the History. It reports false, and changes
	// nothing, if it has to be told a pending point first or is done.
	Ask() bool
	// Tell gives the log-likelihood of the oldest pending point: -Inf if the
	// point is excluded, NaN if the call failed. A penalty excludes it too, but
	// a milder one is taken to be nearer to allowed points.
	Tell(logLike float64)
	// Done reports whether the run has ended. No point is pending then.
	Done() bool
	// Err is the reason why a run that is done has no result, or nil.
	Err() error
	// Depth is the most points that should be pending now, given how many calls
	// can be made at once. More keep workers busier, but go stale.
	Depth(slots int) int
	// Progress is cheap enough to call many times a second.
	Progress() Progress
	// Result is the best answer so far, or nil if there is none yet. Calling it
	// does not change the course of the run.
	Result() *Result
	// Reconsider takes a new target, and any failed calls that have since been
	// given values in the History. A run that is done goes on if it needs to.
	Reconsider(Goal)
	// Snapshot is the state without the History, to which it refers by number.
	Snapshot() ([]byte, error)
}

// Axis describes one sampled parameter as the unit cube sees it.
type Axis struct {
	Name     string
	Periodic bool // 0 and 1 are the same place.
	Integer  bool // The likelihood is a staircase along this axis.
	// The prior has no lower or no upper bound, so the cube's face stands for
	// an endless tail that float64 resolves only so far.
	OpenBelow, OpenAbove bool
	// Parent marks a parameter that other priors name, as a hierarchy's mean and scale are.
	Parent bool
	// Oversample, above 1, marks a parameter that is quick to change. It is how many
	// values the quick ones get for each value of the others.
	Oversample int
}

// Open reports whether the prior is unbounded on either side.
func (a Axis) Open() bool { return a.OpenBelow || a.OpenAbove }

// Goal says when a run has its answer. It may change between resumes.
type Goal struct {
	LogEvidenceError float64
	ESS              float64
	// Verify is false to stop after exploring, as the classic codes do.
	Verify bool
	// ExcludeFailures means that failed calls mark an excluded region on
	// purpose, so they cannot hide posterior mass.
	ExcludeFailures bool
	// SearchDepth is the factor on the draws that must lead to no new mode. Zero means one.
	SearchDepth float64
	// Emulate means that calls have proved so slow that auto is to learn the likelihood.
	Emulate bool
}

// Depth is SearchDepth with its default.
func (g Goal) Depth() float64 { return cmp.Or(g.SearchDepth, 1) }

// FailureRemedy ends a warning that failed calls may hide posterior mass.
const FailureRemedy = "mend the likelihood and use --retry-failed, or set likelihood.on_failure to exclude " +
	"if those points are meant to be excluded"

// DefaultGoal is the goal of a run file that sets none.
func DefaultGoal() Goal {
	return Goal{LogEvidenceError: 0.03, ESS: 2000, Verify: true}
}

// Stage names what a run is doing.
type Stage string

// The stages, in order.
const (
	Exploring Stage = "exploring"
	Learning  Stage = "learning"
	Climbing  Stage = "climbing"
	Verifying Stage = "verifying"
	Finished  Stage = "finished"
)

// Progress is a running estimate, for display only.
type Progress struct {
	Stage Stage
	// Stages are what the run has done, the present one last.
	Stages []StageRecord
	// Evidence and ESS are those of the last Result that was asked for, so that there
	// is only one estimate. Until there is one, ln Z is -Inf.
	Evidence   Estimate
	ESS        float64
	Efficiency float64 // Share of recent calls that were of use.
	CallsLeft  int     // A rough projection; 0 if that is not known.
	// EmulatorError is the root mean square by which an emulator has missed the
	// ln L of the latest true calls; 0 if it has predicted none.
	EmulatorError float64
	// Notice is set when the run has become much dearer, and says why. Its
	// Result is then worth writing out as a provisional one.
	Notice string
	// Warning is a fault that the user should hear of at once. Any Result has it too.
	Warning string
}

// PeriodicAxes returns the indices of the periodic axes.
func PeriodicAxes(axes []Axis) []int { return axesWhere(axes, func(a Axis) bool { return a.Periodic }) }

// QuickAxes returns the indices of the quick axes, and their oversampling, or 1.
func QuickAxes(axes []Axis) (quick []int, oversample int) {
	oversample = 1
	for j, axis := range axes {
		if axis.Oversample > 1 {
			quick, oversample = append(quick, j), axis.Oversample
		}
	}
	return quick, oversample
}

// OpenAxes returns the indices of the axes whose priors are unbounded.
func OpenAxes(axes []Axis) []int { return axesWhere(axes, Axis.Open) }

func axesWhere(axes []Axis, chosen func(Axis) bool) (indices []int) {
	for j, axis := range axes {
		if chosen(axis) {
			indices = append(indices, j)
		}
	}
	return indices
}
