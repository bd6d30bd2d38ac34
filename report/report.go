// Package report turns a sampler's result into what people read: result.json,
// a text summary, a LaTeX table, chain files and a corner plot.
package report

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
)

// Run is everything that a report is made from. Nothing in it is changed.
type Run struct {
	Space   *prior.Space
	History *sampler.History
	// Derived returns a point's derived values, which are copied at once. It may
	// be nil, and values that it leaves out count as NaN.
	Derived func(number int) []float64
	Result  *sampler.Result // Nil if the run has none yet.
	// OnEmulator means that the likelihood was itself a saved emulator.
	OnEmulator bool
	// Guided means that a saved emulator answered for some calls.
	Guided bool
	// FromStore means that no sampler gave the result, which so lacks any emulator that it trained.
	FromStore bool
	// Deferred leaves the table, chains and plots to be written from the store, if anybody asks for them.
	Deferred bool
	Identity string // What the likelihood calls itself, if anything.

	// Allowed is the share of the priors that the Constraints leave, or nil.
	Constraints []string
	Allowed     *prior.Fraction

	ID     string // Whose files these are.
	Name   string
	Status string
	Method string
	Seed   uint64

	Calls, FailedCalls, RepeatedCalls int
	SlowCalls                         int           // 0 unless some parameters are quick.
	Failures                          []Failure     // Some of the failed calls.
	FailureKinds                      []FailureKind // Of all of them.
	Warnings                          []string      // Beyond those of the Result.

	Stages []Stage
	// MeasuredCost is the time of a call that set the depth of the search, or zero.
	MeasuredCost time.Duration

	Config  any // Written by encoding/json.
	Version string
}

// Stage is one stage of a run, with its calls.
type Stage = summary.Stage

// Summary is the content of result.json, from which it can be read back with
// encoding/json. Its methods Text, LaTeX and WriteJSON present it.
type Summary = summary.Summary

// Summarize computes a run's figures. The same run gives the same bits.
func Summarize(run Run) Summary { return summarize(run, run.source()) }

func summarize(run Run, source *posterior.Source) Summary {
	s := summary.New(source)
	s.Name, s.Status, s.Method, s.Seed, s.Version = run.Name, run.Status, run.Method, run.Seed, run.Version
	s.Calls, s.FailedCalls, s.RepeatedCalls = run.Calls, run.FailedCalls, run.RepeatedCalls
	s.SlowCalls, s.Warnings = run.SlowCalls, append(s.Warnings, run.Warnings...)
	s.Stages = append(s.Stages, run.Stages...)
	if s.Search != nil {
		s.Search.MeasuredCost = run.MeasuredCost.Seconds()
	}
	if run.Allowed != nil {
		s.Prior = &summary.Prior{Constraints: run.Constraints, AllowedFraction: run.Allowed.Value, AllowedFractionError: run.Allowed.Error}
	}
	run.addFailures(&s)
	var err error
	if s.Config, err = json.Marshal(run.Config); err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("The configuration is missing from result.json: %v.", err))
	}
	return s
}

// Emulated reports whether an emulator weighted the samples.
func (run Run) Emulated() bool {
	return run.OnEmulator || run.Result != nil && run.Result.Emulated != nil
}

// Sampled returns the points that the samples refer to, and their derived values.
func (run Run) Sampled() (*sampler.History, func(number int) []float64) {
	if run.Result != nil && run.Result.Emulated != nil {
		return run.Result.Emulated, run.Result.Emulated.DerivedAt
	}
	return run.History, run.Derived
}

func (run Run) source() *posterior.Source {
	history, derived := run.Sampled()
	source := run.sourceOf(history, derived)
	source.Emulated = run.Emulated()
	if history != run.History {
		source.Calls = run.sourceOf(run.History, run.Derived)
	}
	return source
}

func (run Run) sourceOf(history *sampler.History, derived func(number int) []float64) *posterior.Source {
	var columns []posterior.Column
	for _, p := range append(run.Space.Parameters(prior.Sampled), run.Space.Parameters(prior.Derived)...) {
		lower, upper := p.Bounds()
		columns = append(columns, posterior.Column{
			Name: p.Name, Latex: p.LaTeX, Min: lower, Max: upper,
			Derived: p.Derived, Mapped: p.Mapped(), Periodic: p.Periodic && !p.Derived && posterior.Finite(upper-lower), Integer: p.Integer(),
			Logarithmic: p.Prior != nil && p.Prior.Name == "loguniform" && lower > 0,
		})
	}
	for j, axis := range run.Space.Axes() {
		columns[j].Hyper = axis.Parent
	}
	sampled := run.Space.Dimensions()
	return &posterior.Source{
		Columns: columns, Result: run.Result, LogLikes: history.LogLikes, Shared: run.Space.SlowInputs() != nil,
		Row: func(dst []float64, number int) {
			var returned []float64
			if derived != nil {
				returned = derived(number)
			}
			run.Space.Columns(dst, history.Point(number), returned)
		},
		LogPrior: func(row []float64) float64 { return run.Space.LogDensity(row[:sampled]) },
	}
}
