package format1

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// emulation learns an emulator and checks it. Where that fails the run gets
// dearer and stays right: it importance-samples the true likelihood from the
// emulator, or failing that, starts nested sampling.
type emulation struct {
	Learner  *Learner
	Verifier *Verifier
	Nested   *run
	Notice   string
	history  *sampler.History
}

func (e *emulation) attach(history *sampler.History) {
	e.history = history
	e.Learner.Attach(history)
	if e.Verifier != nil {
		e.Verifier.Attach(history, nil)
	}
	if e.Nested != nil {
		e.Nested.attach(history)
	}
}

func (e *emulation) Done() bool {
	switch {
	case e.Nested != nil:
		return e.Nested.Done()
	case e.Verifier != nil:
		return e.Verifier.Finished
	}
	return e.Learner.Phase == Learned && e.history.Pending() == 0
}

func (e *emulation) Err() error {
	if e.Nested != nil {
		return e.Nested.Err()
	}
	return nil
}

func (e *emulation) Result() *sampler.Result {
	var result *sampler.Result
	switch {
	case e.Nested != nil && (e.Nested.Explorer.Stage != sampler.Exploring || e.Learner.Emulator() == nil):
		result = e.Nested.Result()
	case e.Verifier != nil:
		if result = e.Verifier.Result(nil, nil); result != nil {
			e.Learner.Describe(result)
			result.Warnings = append(result.Warnings, e.Verifier.Warnings()...)
			result.Converged = result.Converged && len(result.Warnings) == 0
			break
		}
		fallthrough
	default:
		result = e.Learner.Result()
	}
	if result != nil && e.Notice != "" {
		result.Warnings = append(result.Warnings, e.Notice)
	}
	return result
}

func (r *run) Result() *sampler.Result {
	explorer := r.Explorer
	if r.Earlier != nil && (explorer.Stage == sampler.Exploring || explorer.Shortfall != "") {
		result := (&run{Explorer: r.Earlier, history: r.history}).Result()
		result.Warnings = append(result.Warnings, "no proposal fits this posterior, and the second run that checks "+
			"the nested estimate has not finished")
		return result
	}
	survey := explorer.pooledSurvey()
	if survey == nil || len(survey.Numbers) == 0 || explorer.Failure != "" {
		return nil
	}
	record, draws := explorer.Record(), float64(explorer.Calls())
	plain := sampler.MethodEstimate{Name: "nested", Estimate: explorer.Estimate(), Caveat: explorer.Caveat()}
	if r.Search != nil && len(r.Search.Modes) > 0 {
		plain.Caveat = cmp.Or(plain.Caveat, "it may lack peaks that later climbs found")
	}
	logEvidence, ess := logspace.SumAndESS(survey.LogWeights)
	ins := sampler.MethodEstimate{
		Name: "ins", Estimate: sampler.Estimate{LogEvidence: logEvidence, Error: math.Sqrt(max(1/ess-1/draws, 0))},
	}

	var result *sampler.Result
	if r.verifying() {
		result = r.Verifier.Result(r.peaks(), record)
	}
	if result == nil {
		result = Summarize(r.history, survey.Numbers, survey.LogWeights, draws, &survey.Partition, explorer.Peaks(), record)
		if !explorer.Settings.ConstantEfficiency {
			rescale(result, plain.Estimate)
		}
	}
	result.Estimates = []sampler.MethodEstimate{plain, ins}
	result.Warnings = r.warnings(result, plain)
	result.Converged = result.Converged && explorer.Shortfall == ""
	if explorer.Walked() {
		result.Estimates = result.Estimates[:1] // INS needs the density of every draw.
	}
	if r.Earlier != nil {
		result.Estimates = append(result.Estimates,
			sampler.MethodEstimate{Name: "shorter_chains", Estimate: r.Earlier.Estimate(), Caveat: r.Earlier.Caveat()})
		if r.unverifiable() {
			r.judgeBySecondRun(result)
		}
	}
	return result
}

func (r *run) peaks() []int {
	if r.Search == nil {
		return r.Explorer.Peaks()
	}
	return append(r.Explorer.Peaks(), r.Search.Tops()...)
}

// rescale makes the nested estimate the headline, since its error holds without
// verification. The modes keep the shares that all the draws give them.
func rescale(result *sampler.Result, plain sampler.Estimate) {
	for m := range result.Modes {
		mode := &result.Modes[m]
		logShare := mode.Evidence.LogEvidence - result.Evidence.LogEvidence
		mode.Evidence = sampler.Estimate{
			LogEvidence: plain.LogEvidence + logShare,
			Error:       math.Sqrt(plain.Error*plain.Error + max(-math.Expm1(logShare), 0)/mode.ESS),
		}
	}
	result.Evidence = plain
}

func (r *run) warnings(result *sampler.Result, plain sampler.MethodEstimate) []string {
	warnings := []string{r.Explorer.Shortfall}
	if r.verifying() {
		warnings = append(warnings, r.Verifier.Warnings()...)
	}
	if r.Explorer.Stage == sampler.Exploring {
		warnings = append(warnings, "exploration has not finished, so the evidence may be far too low and the constraints wrong")
	}
	if result.Verification == nil && plain.Caveat != "" {
		warnings = append(warnings, "the nested estimate is not to be trusted: "+plain.Caveat)
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

// run explores and then verifies. Its exported fields are the snapshot.
type run struct {
	Goal     sampler.Goal
	Explorer *Explorer
	Search   *Search
	Verifier *Verifier
	Earlier  *Explorer
	history  *sampler.History
}

func (r *run) attach(history *sampler.History) {
	r.history = history
	r.Explorer.Attach(history)
	if r.Earlier != nil {
		r.Earlier.Attach(history)
	}
	if r.Search != nil {
		r.Search.Attach(history, r.Explorer)
	}
	if r.Verifier != nil {
		r.Verifier.Attach(history, r.exploration())
	}
}

func (r *run) exploration() Exploration {
	if r.Search != nil {
		return r.Search
	}
	return r.Explorer
}

func (r *run) searching() bool { return r.Search != nil && !r.Search.Done() }

func (r *run) verifying() bool { return r.Verifier != nil && r.Verifier.Drawing }

func (r *run) explored() bool {
	return r.Explorer.Stage == sampler.Finished && r.history.Pending() == 0 && !r.searching()
}

func (r *run) Done() bool {
	if r.verifying() {
		return r.Verifier.Finished
	}
	return r.explored()
}

func (r *run) Err() error {
	if r.Explorer.Failure == "" {
		return nil
	}
	return errors.New(r.Explorer.Failure)
}

// screened is a nested run in which networks, or a saved emulator, answer for the
// likelihood where they are sure.
type screened struct {
	Screen  *Screen
	Inner   *run
	history *sampler.History
}

func (s *screened) attach(history *sampler.History) {
	s.history = history
	s.Inner.attach(s.Screen.Mixed)
	s.Screen.Attach(s.Inner, history)
}

// maxDisagreement is in combined errors.
const maxDisagreement = 3

// unverifiable reports that chains explored to the end, and that no proposal could
// be fitted to what they found.
func (r *run) unverifiable() bool {
	e := r.Explorer
	return e.Walked() && e.Shortfall == "" && r.verifying() && r.Verifier.Finished && r.Verifier.Result(nil, nil) == nil
}

// deficit is the factor by which the live points are too few for the nested
// estimate to meet the target.
func (r *run) deficit(e *Explorer) float64 {
	return max(math.Pow(e.Estimate().Error/r.Goal.LogEvidenceError, 2), r.Goal.ESS/e.ESS())
}

// judgeBySecondRun decides the status of a result whose headline is the second
// run's nested estimate.
func (r *run) judgeBySecondRun(result *sampler.Result) {
	first, second := r.Earlier.Estimate(), r.Explorer.Estimate()
	gap := math.Abs(first.LogEvidence - second.LogEvidence)
	var faults []string
	if caveat := r.Explorer.Caveat(); caveat != "" {
		faults = append(faults, "the nested estimate is not to be trusted: "+caveat)
	}
	if gap > maxDisagreement*math.Hypot(first.Error, second.Error) {
		second.Error = math.Hypot(second.Error, gap)
		rescale(result, second)
		faults = append(faults, fmt.Sprintf("doubling the chains' length moved ln Z by %.2g, so they do not mix; the stated error "+
			"includes that shift, but the true one may be larger; reparameterize the model, or try another method", gap))
	} else if deficit := r.deficit(r.Explorer); deficit > 1 {
		faults = append(faults, fmt.Sprintf("the target was not met: nested sampling reached an error of %.2g and an ESS of %.0f, "+
			"and would need about %.2g calls; loosen the target, or raise multinest.live_points to %.0f",
			second.Error, result.ESS, deficit*r.Explorer.AllCalls(), math.Ceil(1.1*deficit*float64(r.Explorer.Settings.LivePoints))))
	}
	if hidden := r.Verifier.FailuresMatter(second); hidden != "" {
		faults = append(faults, hidden)
	}
	result.Converged = faults == nil
	result.Warnings = faults
	result.Warnings = append(result.Warnings, "no proposal fits this posterior, so ln Z is the nested estimate, checked only by the "+
		"rank test and by a second run with chains twice as long")
}

// shortcut tries a classic method or an earlier posterior, and goes on by nested
// sampling if that proves unsuited to the problem.
type shortcut struct {
	Classic *classicRun
	Warm    *warmRun
	Auto    bool
	Nested  *run
	history *sampler.History
}

// attempt is what the two have in common.
type attempt interface {
	Attach(*sampler.History)
	Done() bool
	Result() *sampler.Result
}

func (s *shortcut) attempt() attempt {
	if s.Warm != nil {
		return s.Warm
	}
	return s.Classic
}

func (s *shortcut) attach(history *sampler.History) {
	s.history = history
	if s.attempt().Attach(history); s.Nested != nil {
		s.Nested.attach(history)
	}
}

// notice says why the run has become dearer than the user would expect, if it has.
func (s *shortcut) notice() string {
	switch {
	case s.Warm != nil && s.Nested != nil:
		return "the earlier posterior is no guide: " + s.Warm.Lost + ". Nested sampling has taken over"
	case s.Warm != nil && s.Warm.Resampled != "":
		return s.Warm.Resampled + ", so the run draws new samples"
	case s.Nested != nil && !s.Auto:
		return fmt.Sprintf("method %s does not suit this problem: %s. Nested sampling has taken over", s.Classic.Settings.Method, s.Classic.Unsuited)
	}
	return ""
}

func (s *shortcut) Done() bool {
	if s.Nested != nil {
		return s.Nested.Done()
	}
	return s.attempt().Done()
}

func (s *shortcut) Err() error {
	if s.Nested != nil {
		return s.Nested.Err()
	}
	return nil
}

func (s *shortcut) Result() (result *sampler.Result) {
	if s.Nested != nil {
		result = s.Nested.Result()
	}
	if result == nil {
		result = s.attempt().Result()
	} else if s.Classic != nil {
		if s.Classic.Dispute(result); !s.Auto {
			s.Classic.Describe(result)
		}
	}
	if result != nil && s.notice() != "" {
		result.Warnings = append(result.Warnings, s.notice())
	}
	return result
}

// snapshot holds one kind of run.
type snapshot struct {
	Nested    *run
	Emulation *emulation
	Shortcut  *shortcut
	Screened  *screened
}
