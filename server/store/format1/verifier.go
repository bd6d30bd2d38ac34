package format1

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// Dominated reports whether a few draws decide an estimate, with the Pareto shape
// of the weights' tail.
func Dominated(logWeights []float64) (k float64, dominated bool) {
	k = paretoK(logWeights)
	return k, k > maxParetoK && slices.Max(logWeights)-logspace.Sum(logWeights) > math.Log(maxShare)
}

// doubt says why a round's estimate is not to be trusted, or is empty.
func (v *Verifier) doubt(w weighted, evidence sampler.Estimate) string {
	if len(w.numbers) == 0 {
		return "verification failed: none of its draws was allowed"
	}
	if k, dominated := Dominated(v.round().byFamily(w)); dominated {
		return fmt.Sprintf("verification failed: a few draws dominate its weights (Pareto k = %.2f), so the posterior "+
			"has tails or modes that exploration did not learn; raise multinest.live_points", k)
	}
	// Rounds are given up when they meet large weights, so the one that is kept
	// may simply not have met them.
	for _, earlier := range v.Rounds[:len(v.Rounds)-1] {
		if earlier.Heaviest >= 0 && v.logRatios([]int{earlier.Heaviest})[0]-evidence.LogEvidence > math.Log(float64(v.round().Calls)) {
			return "verification failed: an earlier round found posterior mass that the last one does not reach; " +
				"raise multinest.live_points"
		}
	}
	gap := v.Reference.LogEvidence - evidence.LogEvidence
	if gap > 4*math.Hypot(v.Reference.Error, evidence.Error) {
		return fmt.Sprintf("verification failed: its ln Z is %.2g below the nested estimate, so its draws may miss "+
			"part of the posterior; raise multinest.live_points", gap)
	}
	return ""
}

// Beyond these counts, evenly spaced points stand for the rest.
const maxFailures = 4000

const maxGood = 200_000

// peerCount is how many good points a failed one is compared with.
const peerCount = 2000

// Slopes from farther than this below the peak are too steep to extrapolate.
const maxFlank = 15

// clipped lowers the largest weights to the count-th largest, so that no few
// points decide a shape.
func (w weighted) clipped(count int) weighted {
	sorted := slices.Sorted(slices.Values(w.logWeights))
	ceiling := sorted[max(len(sorted)-count, len(sorted)/2)]
	clipped := weighted{w.numbers, slices.Clone(w.logWeights)}
	for i, logWeight := range clipped.logWeights {
		clipped.logWeights[i] = min(logWeight, ceiling)
	}
	return clipped
}

// thinned keeps at most about count points, with weights that sum to one. Heavy
// points are kept, and light ones are merged into every so many of them.
func (w weighted) thinned(count int) (numbers []int, weights []float64) {
	logSum := logspace.Sum(w.logWeights)
	least, carried := 1/float64(count), 0.0
	for i, logWeight := range w.logWeights {
		weight := math.Exp(logWeight - logSum)
		if weight < least {
			if carried += weight; carried < least {
				continue
			}
			weight, carried = least, carried-least
		}
		numbers, weights = append(numbers, w.numbers[i]), append(weights, weight)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return numbers, weights
}

// paretoK is the shape of a generalized Pareto law fitted to the largest weights
// (Vehtari et al., arXiv:1507.02646), by the estimator of Zhang and Stephens
// (2009). Above 0.5 such a tail has no variance, and above 0.7 its mean settles
// too slowly to use.
func paretoK(logWeights []float64) float64 {
	sorted := slices.Sorted(slices.Values(logWeights))
	n := int(min(float64(len(sorted))/5, 3*math.Sqrt(float64(len(sorted)))))
	if n < 5 {
		return 0
	}
	top := sorted[len(sorted)-1]
	cutoff := math.Exp(sorted[len(sorted)-n-1] - top)
	excesses := make([]float64, n)
	for i, logWeight := range sorted[len(sorted)-n:] {
		excesses[i] = math.Exp(logWeight-top) - cutoff
	}
	if excesses[n-1] == 0 {
		return 0 // The largest weights are equal, so they have no tail.
	}
	quartile := max(excesses[n/4], 1e-100)

	shape := func(rate float64) float64 {
		sum := 0.0
		for _, excess := range excesses {
			sum += math.Log1p(-rate * excess)
		}
		return sum / float64(n)
	}
	grid := 30 + int(math.Sqrt(float64(n)))
	rates, logLikes := make([]float64, grid), make([]float64, grid)
	for j := range rates {
		rates[j] = 1/excesses[n-1] + (1-math.Sqrt(float64(grid)/(float64(j)+0.5)))/(3*quartile)
		k := shape(rates[j])
		logLikes[j] = float64(n) * (math.Log(-rates[j]/k) - k - 1)
	}
	rate, logSum := 0.0, logspace.Sum(logLikes)
	for j, logLike := range logLikes {
		rate += rates[j] * math.Exp(logLike-logSum)
	}
	// A weak prior toward 0.5 steadies a short tail.
	return (float64(n)*shape(rate) + 5) / float64(n+10)
}

// pooled weighs the points of the exploration and of every round together, each
// by the density of all the draws.
func (v *Verifier) pooled() weighted {
	numbers, logWeights := v.exploration.Posterior()
	if len(v.Rounds) == 0 {
		return weighted{numbers, logWeights}
	}
	numbers = slices.Clone(numbers)
	for r := range v.Rounds {
		numbers = append(numbers, v.Rounds[r].Allowed(v.history)...)
	}
	logWeights = v.logDensity(numbers)
	for i, number := range numbers {
		logWeights[i] = v.history.LogLikes[number] - logWeights[i]
	}
	return weighted{numbers, logWeights}
}

// logDensity is the draws of all stages per unit volume at some points.
func (v *Verifier) logDensity(numbers []int) []float64 {
	logDensities := slices.Repeat([]float64{logspace.Zero}, len(numbers))
	if v.exploration != nil {
		logDensities = v.exploration.LogDensity(numbers)
	}
	return v.withRounds(logDensities, numbers)
}

// withRounds adds the density of the rounds' draws to that of the exploration's.
func (v *Verifier) withRounds(logDensities []float64, numbers []int) []float64 {
	for r := range v.Rounds {
		v.Rounds[r].AddDensity(logDensities, v.history, numbers)
	}
	return logDensities
}

// Pooled is the unverified result of all the draws so far, or nil if none is allowed.
func (v *Verifier) Pooled(peaks []int) *sampler.Result {
	known := v.pooled()
	if len(known.numbers) == 0 {
		return nil
	}
	modes := v.modes(known)
	return Summarize(v.history, known.numbers, known.logWeights, math.Inf(1), &modes, peaks, nil)
}

// weights are those of the last round's told draws, and their number, counting
// the draws that left the cube.
func (v *Verifier) weights() (w weighted, draws float64) {
	round := v.round()
	told := v.history.Told() - round.First
	var fresh []int
	for number := round.First + len(v.logProposals); number < v.history.Told(); number++ {
		fresh = append(fresh, number)
	}
	v.logProposals = append(v.logProposals, round.Proposal.LogDensity(v.history, fresh)...)

	draws = float64(round.Tries) * float64(told) / float64(max(round.Calls, 1))
	logDraws := math.Log(draws)
	w = weighted{make([]int, 0, told), make([]float64, 0, told)}
	for i, logProposal := range v.logProposals {
		if number := round.First + i; v.history.Allowed(number) {
			w.numbers = append(w.numbers, number)
			w.logWeights = append(w.logWeights, v.history.LogLikes[number]-logProposal-logDraws)
		}
	}
	return w, draws
}

// Result is the verified result, or nil while the draws are too few or are not
// to be trusted.
func (v *Verifier) Result(peaks []int, record *sampler.NestedRecord) *sampler.Result {
	if v.Surveying() {
		return nil
	}
	w, draws := v.weights()
	evidence, ess := v.estimate(w, draws)
	if ess < minESS/2 || v.doubt(w, evidence) != "" {
		return nil
	}
	result := Summarize(v.history, w.numbers, w.logWeights, draws, &v.Partition, peaks, record)
	if v.round().Families != nil {
		v.widenErrors(result, draws)
	}
	result.Converged = v.Finished && v.Doubt == "" && v.Shortfall == ""
	result.Verification = &sampler.Verification{
		Calls: -v.history.Pending(), Draws: int(math.Round(draws)), Rounds: len(v.rounds()), ParetoK: paretoK(v.round().byFamily(w)),
	}
	for _, round := range v.Rounds {
		result.Verification.Calls += round.Calls
	}
	return result
}

// Warnings say why a finished verification has not converged.
func (v *Verifier) Warnings() []string {
	if !v.Finished {
		return nil
	}
	return slices.DeleteFunc([]string{v.Doubt, v.Shortfall}, func(warning string) bool { return warning == "" })
}

// logRatios is L/q at some points, for the last round's proposal.
func (v *Verifier) logRatios(numbers []int) []float64 {
	logRatios := v.round().Proposal.LogDensity(v.history, numbers)
	for i, number := range numbers {
		logRatios[i] = v.history.LogLikes[number] - logRatios[i]
	}
	return logRatios
}

// byFamily sums the weights of each of the round's families.
func (r *Round) byFamily(w weighted) []float64 {
	if r.Families == nil {
		return w.logWeights
	}
	var sums []float64
	last := -1
	for i, number := range w.numbers {
		if family, _ := slices.BinarySearch(r.Families, number+1); family != last {
			sums, last = append(sums, logspace.Zero), family
		}
		sums[len(sums)-1] = logspace.Add(sums[len(sums)-1], w.logWeights[i])
	}
	return sums
}

func (v *Verifier) familySize() float64 {
	_, size := sampler.QuickAxes(v.Settings.Axes)
	return float64(size)
}

// estimate is Estimate for some of the last round's draws.
func (v *Verifier) estimate(w weighted, draws float64) (sampler.Estimate, float64) {
	return Estimate(v.round().byFamily(w), draws/v.familySize())
}

// widenErrors gives a result the errors and the ESS of whole families.
func (v *Verifier) widenErrors(result *sampler.Result, draws float64) {
	modes := make([]weighted, len(result.Modes))
	for _, sample := range result.Samples {
		mode := &modes[sample.Mode]
		mode.numbers, mode.logWeights = append(mode.numbers, sample.Number), append(mode.logWeights, sample.LogWeight)
	}
	for m, mode := range modes {
		evidence, ess := v.estimate(mode, draws)
		result.Modes[m].Evidence.Error, result.Modes[m].ESS = evidence.Error, ess
	}
	w, _ := v.weights()
	result.Evidence, result.ESS = v.estimate(w, draws)
}

// importanceSurvey tests and mends a proposal by trial rounds, before verification stakes
// one on it. Their draws are weighed together with the exploration's.
type importanceSurvey struct {
	Trials int
}

// Surveying reports whether the latest draws are those of a trial.
func (v *Verifier) Surveying() bool { return v.Survey != nil && len(v.Rounds) == v.Survey.Trials }

// rounds are those that are not trials.
func (v *Verifier) rounds() []Round {
	if v.Survey == nil {
		return v.Rounds
	}
	return v.Rounds[v.Survey.Trials:]
}

// minESS is the least for which the error and the diagnostics mean much.
const minESS = 200

// A round fails if its tail is heavier than maxParetoK while one draw holds
// more than maxShare of the weight.
const maxParetoK = 0.7

const maxShare = 0.01

// Exploration is what verification needs to know of the stage before it.
type Exploration interface {
	Posterior() (numbers []int, logWeights []float64)
	LogDensity(numbers []int) []float64
	Partition() Partition
}

// importanceSettings are what verification takes over from the exploration.
type importanceSettings struct {
	Axes  []sampler.Axis
	First int
}

// Verifier is the verification stage of one run.
type Verifier struct {
	Settings         importanceSettings
	Goal             sampler.Goal
	Survey           *importanceSurvey
	Rounds           []Round
	Drawing          bool
	Partition        Partition
	Reference        sampler.Estimate
	Finished         bool
	Doubt, Shortfall string
	history          *sampler.History
	exploration      Exploration
	logProposals     []float64
}

// Round is a run of draws from one proposal. Only the last round counts: the
// draws of the others helped to shape it.
type Round struct {
	Block
	Heaviest int
	Families []int
}

// Attach gives a restored verifier what it refers to.
func (v *Verifier) Attach(history *sampler.History, exploration Exploration) {
	v.history, v.exploration = history, exploration
}

func (v *Verifier) round() *Round { return &v.Rounds[len(v.Rounds)-1] }

// weighted is a set of points whose weights sum to their evidence.
type weighted struct {
	numbers    []int
	logWeights []float64
}

func (w weighted) byMode(history *sampler.History, partition *Partition) []weighted {
	if partition.Count == 1 {
		return []weighted{w}
	}
	modes := make([]weighted, partition.Count)
	for i, m := range partition.Classify(history, w.numbers) {
		modes[m].numbers = append(modes[m].numbers, w.numbers[i])
		modes[m].logWeights = append(modes[m].logWeights, w.logWeights[i])
	}
	return modes
}

// Estimate is the mean weight of some draws, of which those not listed have
// none, with its standard error and the effective sample size.
func Estimate(logWeights []float64, draws float64) (sampler.Estimate, float64) {
	logSum, ess := logspace.SumAndESS(logWeights)
	return sampler.Estimate{LogEvidence: logSum, Error: math.Sqrt(max(1/ess-1/draws, 0))}, ess
}

// Summarize makes a result of importance samples whose weights sum to the
// evidence. Its record of nested sampling, if any, has its modes filled in.
func Summarize(history *sampler.History, numbers []int, logWeights []float64, draws float64,
	partition *Partition, peaks []int, record *sampler.NestedRecord,
) *sampler.Result {
	result := &sampler.Result{Nested: record, Samples: make([]sampler.Sample, 0, len(numbers))}
	result.Evidence, result.ESS = Estimate(logWeights, draws)

	modes := weighted{numbers, logWeights}.byMode(history, partition)
	found := make([]sampler.Mode, len(modes))
	var order []int
	for m, mode := range modes {
		if len(mode.numbers) > 0 {
			found[m].Evidence, found[m].ESS = Estimate(mode.logWeights, draws)
			found[m].Best = slices.MaxFunc(mode.numbers, history.Compare)
			order = append(order, m)
		}
	}
	for i, m := range partition.Classify(history, peaks) {
		found[m].Best = slices.MaxFunc([]int{found[m].Best, peaks[i]}, history.Compare)
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(found[b].Evidence.LogEvidence, found[a].Evidence.LogEvidence)
	})
	places := make([]int, len(modes))
	for place, m := range order {
		places[m] = place
		result.Modes = append(result.Modes, found[m])
		for i, number := range modes[m].numbers {
			logWeight := modes[m].logWeights[i] - result.Evidence.LogEvidence
			result.Samples = append(result.Samples, sampler.Sample{Number: number, LogWeight: logWeight, Mode: place})
			result.Information += math.Exp(logWeight) * (history.LogLikes[number] - result.Evidence.LogEvidence)
		}
	}
	result.Information = max(result.Information, 0)
	result.Best = history.Best(0)

	if record != nil && partition.Count > 1 {
		for _, points := range [][]sampler.NestedPoint{record.Dead, record.Live} {
			numbers := make([]int, len(points))
			for i, point := range points {
				numbers[i] = point.Number
			}
			for i, m := range partition.Classify(history, numbers) {
				points[i].Mode = places[m]
			}
		}
	}
	return result
}
