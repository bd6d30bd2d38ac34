package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/nestling/nestling/internal/version"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/server/store"
)

// The statuses of an outcome.
const (
	Converged  = "converged"
	Unverified = "unverified"
	OutOfCalls = "out_of_calls"
	Cancelled  = "cancelled"
	// Running is only seen by a reader of a run that is being written.
	Running = "running"
)

// identify gives the part of an outcome that needs no sampler.
func identify(file *runfile.File, status string, tally store.Tally) report.Run {
	return report.Run{
		Name: file.Name, Space: file.Params, Status: status, Method: file.Method, Seed: *file.Seed,
		Calls: tally.Calls(), RepeatedCalls: tally.Repeated, SlowCalls: tally.Slow,
		History: &sampler.History{Dimensions: file.Params.Dimensions()},
		Config:  file, Version: version.String(), OnEmulator: len(emulatedParts(file)) > 0, Guided: file.Likelihood.Emulator != "",
	}
}

// outcome is the best answer so far, given what the sampler has found, or the reason why there will be none.
func (c *runState) outcome(found *store.Outcome, file *runfile.File, tally store.Tally) (report.Run, error) {
	run := identify(file, Cancelled, tally)
	done := found.Done
	spent := file.MaxCalls > 0 && run.Calls >= file.MaxCalls && c.history.Told() >= tally.Sent
	if (done || spent) && c.onlyFailures() {
		return report.Run{}, c.allFailed(file.Params)
	}
	if imprecise, ok := errors.AsType[*method.PrecisionError](c.sampler.Err()); ok {
		return report.Run{}, fmt.Errorf("%w\nThat was %s", imprecise, DescribeFailure(file.Params, c.history.Point(imprecise.Number),
			"once the likelihood is mended, start afresh in another output folder"))
	}
	if done && c.sampler.Err() != nil {
		if c.failed > 0 {
			return report.Run{}, fmt.Errorf("%w\n%d calls failed, the first %s", c.sampler.Err(), c.failed, c.firstFailure(file.Params))
		}
		return report.Run{}, c.sampler.Err()
	}

	run.History, run.Result, run.FailedCalls = c.history, found.Result, c.failed
	stored, fromStore := c.sampler.(storedSampler)
	run.FromStore = fromStore
	if !stored.format1 { // Such a run reads just as its own version reported it.
		run.Result = shownResult(found.Result, done)
	}
	run.Derived, run.Stages = c.history.DerivedAt, c.countStages(c.sampler.Progress().Stages, tally, run.Calls)
	for _, number := range c.failures(failuresKept) {
		run.Failures = append(run.Failures, c.failure(number))
	}
	run.FailureKinds = report.GroupFailures(func(yield func(report.Failure) bool) {
		for number, logLike := range c.history.LogLikes {
			if math.IsNaN(logLike) && !yield(c.failure(number)) {
				return
			}
		}
	})
	switch {
	case done && run.Result != nil && run.Result.Converged:
		run.Status = Converged
	case done:
		run.Status = Unverified
	case spent:
		run.Status = OutOfCalls
		run.Warnings = []string{fmt.Sprintf(
			"The run reached max_calls (%d) before its target. Raise max_calls and run the same command to go on.", file.MaxCalls)}
	}
	if warning := c.sampler.Progress().Warning; warning != "" && run.Result == nil {
		run.Warnings = append(run.Warnings, warning)
	}
	return run, nil
}

func (c *runState) failure(number int) report.Failure {
	return report.Failure{Number: number, Message: c.messages.Of(number)}
}

func (c *runState) allFailed(space *prior.Space) error {
	return fmt.Errorf("the first %d calls of the likelihood all failed, the first %s", c.failed, c.firstFailure(space))
}

func (c *runState) firstFailure(space *prior.Space) string {
	number := c.failures(1)[0]
	return DescribeFailure(space, c.history.Point(number), c.messages.Of(number))
}

// DescribeFailure gives a failed call's point, at full precision so that the
// user can repeat the call, and the worker's message. Hundreds of values would hide that, and are cut short.
func DescribeFailure(space *prior.Space, unitCube []float64, message string) string {
	names := space.InputNames()
	values := make([]string, len(names))
	inputs := space.Parameters(prior.Sampled, prior.Fixed)
	for i, value := range space.Inputs(nil, unitCube) {
		values[i] = names[i] + " = " + strconv.FormatFloat(value, 'g', -1, 64)
		if inputs[i].Mapped() {
			values[i] += " (in the unit cube)"
		}
	}
	if most := 50; len(values) > 2*most {
		values = append(values[:most], fmt.Sprintf("and %d more", len(values)-most))
	}
	return "at " + strings.Join(values, ", ") + ":\n    " + strings.ReplaceAll(strings.TrimSpace(message), "\n", "\n    ")
}

// Summarize is the summary of what Inspect gives. That of a finished run is stored.
func Summarize(ctx context.Context, dir string) (summary report.Summary, err error) {
	run, err := store.Skim(ctx, dir)
	if err == nil && run.Summary != nil {
		if len(run.Retried) == 0 && json.Unmarshal(run.Summary, &summary) == nil {
			return summary, nil
		}
		run, err = store.Read(ctx, dir)
	}
	if err != nil {
		return summary, err
	}
	outcome, err := inspect(ctx, dir, run)
	if err != nil {
		return summary, err
	}
	return report.Summarize(outcome), nil
}

// Inspect gives the best answer so far of the run in dir, be it running, stopped
// or finished. It calls no likelihood and changes nothing.
func Inspect(ctx context.Context, dir string) (report.Run, error) {
	run, err := store.Read(ctx, dir)
	if err != nil {
		return report.Run{}, err
	}
	return inspect(ctx, dir, run)
}

func inspect(ctx context.Context, dir string, run *store.Run) (outcome report.Run, err error) {
	defer recoverAs(&err)
	busy := store.Busy(dir)
	m, err := decodeManifest(run.Manifest)
	if err != nil {
		return outcome, fmt.Errorf("%s: %w", dir, err)
	}
	if m.tainted() {
		return outcome, fmt.Errorf("%s has no result: %w; mend the likelihood, and run it again", dir, errTainted)
	}
	c, err := latest(ctx, run, &m)
	if err != nil {
		return outcome, fmt.Errorf("%s: %w", dir, err)
	}
	if outcome, err = c.outcome(c.findings(m.Config), m.Config, run.Tally); err != nil {
		return outcome, err
	}
	if busy && outcome.Status == Cancelled {
		outcome.Status = Running
	}
	return m.qualify(outcome)
}

// latest brings a stored run up to its last answer. Only one that is running, or was killed, needs its sampler for that.
func latest(ctx context.Context, run *store.Run, m *manifest) (*runState, error) {
	file := m.Config
	if !needsSampler(run) {
		return fromOutcome(run, file)
	}
	c, err := restore(run, file)
	if err != nil {
		return nil, err
	}
	if _, err := c.replay(ctx, run); err != nil {
		return nil, err
	}
	for _, e := range run.Retried {
		c.repair(e)
	}
	if len(run.Retried) > 0 {
		c.sampler.Reconsider(m.goal(file))
	}
	for c.tellStored(run.Ahead) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return c, nil
}
