package server

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
	"github.com/nestling/nestling/worker/emulated"
)

// ReusedCalls is what a new run takes from the earlier one that gp.reuse names.
type ReusedCalls struct {
	dir   string
	calls *sampler.History // In the new run's unit cube.
	probe *pool.Probe      // With its values in the new run's order.
	// The earlier run's answers, and those of them within the new priors.
	stored, inside int
	fingerprint    string
}

func (l *ReusedCalls) String() string {
	text := fmt.Sprintf("%d of the %d answers stored in %s lie within these priors", l.inside, l.stored, l.dir)
	if l.calls.Told() < l.inside {
		return text + fmt.Sprintf(", and an even choice of %d starts this run", l.calls.Told())
	}
	return text + ", and start this run"
}

// ReadReusedCalls is nil if the file reuses no run, or its method could not use one.
func ReadReusedCalls(ctx context.Context, file *runfile.File) (*ReusedCalls, error) {
	if file.GP.Reuse == "" || !file.MethodConfig().Emulates() {
		return nil, nil
	}
	l := &ReusedCalls{dir: file.Path(file.GP.Reuse)}
	switch err := l.read(ctx, file); {
	case err == nil:
		return l, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	default:
		return nil, l.refuse(err)
	}
}

func (l *ReusedCalls) refuse(cause error) error {
	return refusal{fmt.Errorf("cannot reuse the run in %s: %w\nName the output folder of a run of the same likelihood, "+
		"or remove gp.reuse", l.dir, cause)}
}

func (l *ReusedCalls) read(ctx context.Context, file *runfile.File) error {
	space, allows := file.Params, file.Allows()
	run, err := store.Read(ctx, l.dir)
	if err != nil {
		return err
	}
	m, err := decodeManifest(run.Manifest)
	switch {
	case err != nil:
		return err
	case m.Probe == nil:
		return errors.New("it has no call with a finite value")
	case m.tainted():
		return errTainted
	case emulated.IsEmulator(m.Probe.Identity):
		return errors.New("its values came from an emulator, not from the true likelihood")
	}
	earlier := m.Config.Params
	inputs, derived, err := matchParameters(space, earlier)
	if err != nil {
		return err
	}
	if run.Shape != shapeOf(m.Config) || len(m.Probe.Point) != earlier.InputCount() {
		return errors.New("its stored calls do not fit its configuration")
	}
	l.probe, l.fingerprint = m.Probe, m.Fingerprint
	l.probe.Point = pick(nil, m.Probe.Point, inputs)

	all := &sampler.History{Dimensions: space.Dimensions(), DerivedCount: len(derived)}
	places := resample.Places(space.SampledNames(), earlier.SampledNames())
	var values, sampled, unitCube []float64
	for e := range callsOf(run, m.Config) {
		l.stored++
		values = earlier.Sampled(values, e.Point)
		sampled = pick(sampled[:0], values, places)
		var inside bool
		unitCube, inside = space.UnitCube(unitCube, sampled)
		space.Scatter(unitCube, l.stored)
		if inside && (allows == nil || allows(unitCube)) {
			all.Points, all.LogLikes = append(all.Points, unitCube...), append(all.LogLikes, e.LogLike)
			all.Derived = pick(all.Derived, e.Derived, derived)
		}
	}
	l.inside, l.calls = all.Told(), all.Select(resample.Evenly(resample.Indices(0, all.Told()), mostReused(space.Dimensions(), m.Config)))
	return nil
}

// mostReused bounds the cost of fitting. Nested sampling makes far more calls
// than a model needs, while an emulating run chose each of its own.
func mostReused(dimensions int, earlier *runfile.File) int {
	terms := (dimensions + 1) * (dimensions + 2) / 2
	if earlier.MethodConfig().Emulates() {
		return 1500 + 8*terms
	}
	return 300 + 4*terms
}

// matchParameters gives the place of each input and derived value in the earlier run.
func matchParameters(space, earlier *prior.Space) (inputs, derived []int, err error) {
	before := earlier.Parameters(prior.Sampled, prior.Fixed)
	for _, p := range space.Parameters(prior.Sampled, prior.Fixed) {
		place := slices.IndexFunc(before, func(q prior.Parameter) bool { return q.Name == p.Name })
		switch {
		case place < 0:
			return nil, nil, fmt.Errorf("its likelihood was not given %q", p.Name)
		case p.Value == nil && before[place].Value != nil:
			return nil, nil, fmt.Errorf("%q was fixed in it, so its calls say nothing of that parameter", p.Name)
		case p.Value != nil && (before[place].Value == nil || *before[place].Value != *p.Value):
			return nil, nil, fmt.Errorf("%q was not fixed at %v in it, so none of its calls applies", p.Name, *p.Value)
		case p.Mapped() != before[place].Mapped():
			return nil, nil, fmt.Errorf("the worker maps %q in only one of the two runs", p.Name)
		}
		inputs = append(inputs, place)
	}
	for place, p := range before {
		if !slices.Contains(inputs, place) {
			return nil, nil, fmt.Errorf("its likelihood was also given %q", p.Name)
		}
	}
	stored := earlier.DerivedNames()
	for _, name := range space.DerivedNames() {
		derived = append(derived, slices.Index(stored, name))
		if !slices.Contains(stored, name) {
			return nil, nil, fmt.Errorf("it did not store the derived parameter %q", name)
		}
	}
	return inputs, derived, nil
}

// answersOf gives a stored run's calls in order, less those that failed.
func answersOf(run *store.Run) iter.Seq[store.Evaluation] {
	return func(yield func(store.Evaluation) bool) {
		later := map[int]store.Evaluation{}
		maps.Copy(later, run.Ahead)
		for _, e := range run.Retried {
			later[e.Number] = e
		}
		for number, logLike := range run.History.LogLikes {
			e := store.Evaluation{Point: run.History.Point(number), LogLike: logLike, Derived: run.History.DerivedAt(number)}
			if !math.IsNaN(logLike) && !yield(e) {
				return
			}
		}
		for _, number := range slices.Sorted(maps.Keys(later)) {
			if e := later[number]; !e.Failed() && !yield(e) {
				return
			}
		}
	}
}

func pick(dst, values []float64, places []int) []float64 {
	for _, place := range places {
		dst = append(dst, values[place])
	}
	return dst
}

// startFromReusedCalls begins a run from an earlier one's calls, once a worker has shown that
// the likelihood is still that run's.
func (l *loop) startFromReusedCalls(ctx context.Context) error {
	calls := l.reused.calls
	if err := l.recheck(ctx, answersOf(&store.Run{History: calls, Shape: l.inbox.shape})); err != nil {
		return err
	}
	l.notice(l.reused.String())
	l.gauge.setStage(sampler.Learning)
	return l.create(l.reused.calls)
}
