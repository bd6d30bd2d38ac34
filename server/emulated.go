package server

import (
	"errors"
	"fmt"

	"github.com/nestling/nestling/internal/report"
	"github.com/nestling/nestling/internal/report/posterior"
	"github.com/nestling/nestling/internal/runfile"
	"github.com/nestling/nestling/internal/standin"
	"github.com/nestling/nestling/sampler/method"
)

// judgedSamples is how many samples an emulator's support is measured at.
const judgedSamples = 1000

// addGuide lets an emulator that stands beside a true likelihood answer for it.
func addGuide(config *method.Config, file *runfile.File) error {
	if file.Likelihood.Emulator == "" || file.Likelihood.OnEmulator() {
		return nil
	}
	path := file.Path(file.Likelihood.Emulator)
	e, err := standin.Open(path)
	if err != nil {
		return err
	}
	if config.Guide, err = standin.NewGuide(e, file.Params); err != nil {
		return fmt.Errorf("cannot use the emulator %s: %w", path, err)
	}
	return nil
}

// qualify adds to an outcome what is known of the likelihood. With no true
// likelihood behind it, a result is never converged.
func (m *manifest) qualify(run report.Run) (report.Run, error) {
	if m.Probe != nil {
		run.Identity = m.Probe.Identity
	}
	if run.OnEmulator = run.OnEmulator || standin.IsEmulator(run.Identity); !run.OnEmulator || run.Result == nil {
		return run, nil
	}
	if run.Status == Converged {
		run.Status = Unverified
	}
	run.Warnings = append(run.Warnings, "The likelihood was a saved emulator. No true call backs this result, "+
		"and the stated errors leave out the emulator's own.")
	if len(run.Result.Samples) == 0 {
		return run, nil
	}
	b, err := m.binding()
	if err != nil {
		run.Warnings = append(run.Warnings, fmt.Sprintf("Whether this posterior lies where the emulator can be trusted was not checked: %v.", err))
		return run, nil
	}
	support := b.Support(equallyWeighted(run))
	if support.Unlearned > 0.5 && run.Status == Unverified {
		return run, errors.New("the emulator has learned nothing within these priors, which leave out the posterior " +
			"that it was trained on; run the true likelihood under them")
	}
	run.Warnings = append(run.Warnings, b.Doubts(support)...)
	return run, nil
}

// binding reads the emulator that the run used.
func (m *manifest) binding() (*standin.Binding, error) {
	if m.Emulator == "" {
		return nil, errors.New("that takes its file as likelihood.emulator")
	}
	e, err := standin.Open(m.Emulator)
	if err != nil {
		return nil, err
	}
	if m.Probe != nil && e.WorkerIdentity() != m.Probe.Identity {
		return nil, fmt.Errorf("%s has changed since the run", m.Emulator)
	}
	return e.Under(m.Config.Params)
}

// equallyWeighted resamples a posterior systematically, as rows of inputs.
func equallyWeighted(run report.Run) (rows []float64) {
	history, _ := run.Sampled()
	owed := 0.5
	for i, weight := range posterior.Weights(run.Result.Samples) {
		for owed += weight * judgedSamples; owed >= 1; owed-- {
			rows = append(rows, run.Space.Inputs(nil, history.Point(run.Result.Samples[i].Number))...)
		}
	}
	return rows
}
