package main

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/worker/launch"
)

// openSum gives each part of the likelihood its own workers.
func (f *sourceFlags) openSum(ctx context.Context, s *source, file *runfile.File, options launch.Options, say func(string)) (*pool.Sum, error) {
	var terms []pool.Term
	derived, config := file.Params.DerivedNames(), file.MethodConfig()
	for k, part := range file.Parts() {
		term := pool.Term{
			Pool: pool.New(), ChiSquared: -1, ExcludeFailures: part.Likelihood.OnFailure == runfile.ExcludeFailures,
			Run: pool.Run{
				Inputs: part.Params.InputNames(), Derived: len(part.Params.DerivedNames()), Slow: part.Params.SlowInputs(),
				Timeout: time.Duration(part.Likelihood.Timeout), Expensive: config.Emulates(), Cost: time.Duration(part.Likelihood.Cost),
				Gradients: config.UsesGradients(),
			},
		}
		for _, name := range part.Params.DerivedNames() {
			term.Derived = append(term.Derived, slices.Index(derived, name))
		}
		own := options
		if len(file.Likelihood.Terms) > 0 {
			term.Name, term.ChiSquared = file.Likelihood.Terms[k].Name, slices.Index(derived, file.Likelihood.Terms[k].ChiSquared())
			if own.LogDir != "" {
				own = f.inFolder(filepath.Join(filepath.Dir(options.LogDir), "terms", term.Name))
			}
		}
		if f.reweighting != nil {
			term.Known = f.reweighting.Known[k]
		}
		s.terms, terms = append(s.terms, term.Pool), append(terms, term)
		if err := f.feed(ctx, s, term.Pool, part, own); err != nil {
			return nil, err
		}
	}
	if err := f.admit(s, say); err != nil {
		return nil, err
	}
	sum, err := pool.NewSum(terms, say)
	if err == nil && f.reweighting != nil {
		err = f.reweighting.Check(ctx, sum)
	}
	return sum, err
}
