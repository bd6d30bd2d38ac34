package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/worker/emulated"
)

// judgedSamples is how many samples an emulator's support is measured at.
const judgedSamples = 1000

const unchecked = "Whether this posterior lies where the emulator can be trusted was not checked: %v."

// addGuide lets an emulator that stands beside a true likelihood answer for it.
func addGuide(config *method.Config, file *runfile.File) error {
	if file.Likelihood.Emulator == "" || file.Likelihood.OnEmulator() {
		return nil
	}
	path := file.Path(file.Likelihood.Emulator)
	e, err := emulated.Open(path)
	if err != nil {
		return err
	}
	if err = e.CheckConstraints(file.Constraints); err == nil {
		config.Guide, err = emulated.NewGuide(e, file.Params)
	}
	if err != nil {
		return fmt.Errorf("cannot use the emulator %s: %w", path, err)
	}
	return nil
}

// qualify adds to an outcome what is known of the likelihood. With no true
// likelihood behind it, a result is never converged.
func (m *manifest) qualify(run report.Run) (report.Run, error) {
	run = m.renormalize(run)
	run.MeasuredCost = time.Duration(m.MeasuredCost)
	if m.Probe != nil {
		run.Identity = m.Probe.Identity
	}
	run.OnEmulator = run.OnEmulator || emulated.IsEmulator(run.Identity)
	if !run.OnEmulator || run.Result == nil {
		return run, nil
	}
	if run.Status == Converged {
		run.Status = Unverified
	}
	run.Warnings = append(run.Warnings, "The likelihood, or a term of it, was a saved emulator. No true call backs this result, "+
		"and the stated errors leave out the emulator's own.")
	if len(run.Result.Samples) == 0 {
		return run, nil
	}
	parts := emulatedParts(m.Config)
	if len(parts) == 0 {
		run.Warnings = append(run.Warnings, fmt.Sprintf(unchecked, "that takes its file as likelihood.emulator"))
	}
	for _, part := range parts {
		b, err := m.binding(part)
		if err != nil {
			run.Warnings = append(run.Warnings, fmt.Sprintf(unchecked, err))
			continue
		}
		support := b.Support(equallyWeighted(run, part.Params.InputNames()))
		if support.Unlearned > 0.5 && run.Status == Unverified {
			return run, errors.New("the emulator has learned nothing within these priors, which leave out the posterior " +
				"that it was trained on; run the true likelihood under them")
		}
		run.Warnings = append(run.Warnings, b.Doubts(support)...)
	}
	return run, nil
}

// emulatedParts are the parts of a likelihood whose only source is a saved emulator.
func emulatedParts(file *runfile.File) []*runfile.File {
	return slices.DeleteFunc(file.Parts(), func(part *runfile.File) bool { return !part.Likelihood.OnEmulator() })
}

// binding reads an emulator that the run used.
func (m *manifest) binding(part *runfile.File) (*emulated.Binding, error) {
	path := part.Path(part.Likelihood.Emulator)
	e, err := emulated.Open(path)
	if err != nil {
		return nil, err
	}
	if m.Probe != nil && m.Probe.Identity != "" && !strings.Contains(m.Probe.Identity, e.WorkerIdentity()) {
		return nil, fmt.Errorf("%s has changed since the run", path)
	}
	return e.Under(part.Params)
}

// equallyWeighted resamples a posterior systematically, as rows of the named inputs.
func equallyWeighted(run report.Run, names []string) (rows []float64) {
	history, _ := run.Sampled()
	places := resample.Places(names, run.Space.InputNames())
	for _, i := range resample.Systematic(posterior.Weights(run.Result.Samples), judgedSamples, 0.5) {
		rows = pick(rows, run.Space.Inputs(nil, history.Point(run.Result.Samples[i].Number)), places)
	}
	return rows
}
