package sampler

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/linalg"
)

// Estimate is a log-evidence with its standard error.
type Estimate struct {
	LogEvidence float64
	Error       float64
}

// Result is what a run has learned. It refers to points by their numbers in
// the History, unless it is emulated.
type Result struct {
	// Evidence is the headline: the verified estimate where there is one.
	Evidence Estimate
	// Converged means that verification passed and met the goal.
	Converged bool
	// Warnings are sentences for the user. They include the reason why a
	// finished run has not converged.
	Warnings []string

	Samples     []Sample
	ESS         float64
	Information float64 // Divergence of the posterior from the prior, in nats.
	Best        int     // The point of highest likelihood.
	// Modes are in order of falling evidence. They sum to Evidence.
	Modes []Mode

	// Stages are what the run has done, in order.
	Stages []StageRecord

	// Estimates are the methods' own figures, such as "nested" and "ins".
	Estimates    []MethodEstimate
	Nested       *NestedRecord // Nil for a method that is not nested sampling.
	Chains       *Chains       // Nil for a method that is not Metropolis.
	Verification *Verification // Nil if the headline is not from verification.

	Search *Search // Nil if no search for modes came to its end.
	// Exchangeable has the axes of each component of each group whose order makes no difference.
	// The samples have one order, and the evidence is that of them all.
	Exchangeable [][][]int

	// Emulated is set if an emulator weighted the samples. It then stands for the
	// History wherever a sample or a best point is numbered.
	Emulated *History
	// Emulator is the one that the run trained, if any, and Predictions are what
	// it expected of true calls before it was told them. It leaves History.Allows to its user.
	Emulator    Emulator
	Predictions []Prediction
	// EmulatorChecked means that true calls have confirmed its posterior.
	EmulatorChecked bool
}

// Emulator is a trained stand-in for the likelihood, such as package emulator holds.
type Emulator interface {
	LogLikes(points *linalg.Points) []float64
	Gradient(point []float64) []float64
}

// Rescale takes another estimate as the headline. The modes keep their shares.
func (r *Result) Rescale(headline Estimate) {
	for m := range r.Modes {
		mode := &r.Modes[m]
		logShare := mode.Evidence.LogEvidence - r.Evidence.LogEvidence
		mode.Evidence = Estimate{
			LogEvidence: headline.LogEvidence + logShare,
			Error:       math.Sqrt(headline.Error*headline.Error + max(-math.Expm1(logShare), 0)/mode.ESS),
		}
	}
	r.Evidence = headline
}

// BestOfModes is the highest of the modes' best points.
func (r *Result) BestOfModes(history *History) int {
	return slices.MaxFunc(r.Modes, func(a, b Mode) int { return history.Compare(a.Best, b.Best) }).Best
}

// StageRecord is one stage of a run: a way of exploring, or verification.
type StageRecord struct {
	Name  string
	First int // Its first point. It lasts until the next stage's.
	// Left says why it was given up, and is empty if it did its work.
	Left string
}

// VerificationStage is the name of every stage that is not a way of exploring.
const VerificationStage = "verification"

// Prediction is what an emulator expected of a point in the History.
type Prediction struct {
	Number      int
	LogLike, SD float64
	Check       bool // The point was drawn to test the emulator, not to train it.
}

// RecentError judges an emulator by what it predicted of the latest calls before it was told them.
func RecentError(predictions []Prediction, history *History) float64 {
	const recent = 10
	var sum, count float64
	for i := len(predictions) - 1; i >= 0 && count < recent; i-- {
		if p := predictions[i]; p.Number < history.Told() {
			if miss := history.LogLikes[p.Number] - p.LogLike; !math.IsNaN(miss) && !math.IsInf(miss, 0) {
				sum, count = sum+miss*miss, count+1
			}
		}
	}
	return math.Sqrt(sum / max(count, 1))
}

// Sample is a weighted posterior sample.
type Sample struct {
	Number int
	// LogWeight is finite, and the weights of all samples sum to one. Those of
	// a faint mode underflow unless they are normalised in logs first.
	LogWeight float64
	Mode      int // Index into Result.Modes.
}

// Mode is an isolated region of the posterior.
type Mode struct {
	Evidence Estimate
	ESS      float64
	Best     int // The mode's point of highest likelihood.
}

// MethodEstimate is a method's own figure, reported beside the headline.
type MethodEstimate struct {
	Name string
	Estimate
	Caveat string // Why the figure is not to be trusted, if it is not.
}

// NestedRecord is the trace of nested sampling, from which other tools can
// rebuild its estimate.
type NestedRecord struct {
	LivePoints int
	Dead       []NestedPoint // In order of removal.
	Live       []NestedPoint
	// RankPValue tests that new points rank uniformly among the live ones.
	RankPValue float64
}

// NestedPoint is a point that was live once.
type NestedPoint struct {
	Number int
	// LogLike is -Inf if the point is excluded or its call failed. Where penalties
	// were followed it is a value of no weight, above HighestPenalty, in their order.
	LogLike float64
	// Birth is the contour that the point had to beat. It is -Inf for a
	// replacement of an excluded point, and NaN for a first draw from the prior.
	Birth        float64
	LogPriorMass float64
	Mode         int // Index into Result.Modes.
}

// Search says how thorough the search for modes was.
type Search struct {
	Depth  float64
	Climbs int
	// QuietDraws led to no new mode, at the end.
	QuietDraws int
	// UnseenShare is the part of the prior over which a mode may stand highest, and yet have met none of them.
	UnseenShare float64
}

// Chains describes the Markov chains of Metropolis.
type Chains struct {
	Count, Steps int // Steps are those of each chain, burn-in included.
	// RMinusOne is Gelman and Rubin's statistic, in the worst direction and mode.
	RMinusOne float64
	ESS       float64
}

// Verification describes the fresh draws behind the headline.
type Verification struct {
	Calls   int // All calls of the stage, pilots and failed rounds included.
	Draws   int // The draws that the estimate rests on.
	Rounds  int
	ParetoK float64 // NaN in the check of an emulator, whose draws are too few.
	// Divergence is that of an emulated posterior from the true one, in nats.
	Divergence float64
}
