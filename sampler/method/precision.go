package method

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// MaxLogLike is the size from which double precision rounds ln L, and ln Z, by more
// than a run's usual error.
const MaxLogLike = 1e14

// PrecisionError ends a run whose posterior lies at values that cannot be weighed.
type PrecisionError struct {
	Number  int // Of such a point.
	LogLike float64
}

func (e *PrecisionError) Error() string {
	if e.LogLike < 0 {
		return fmt.Sprintf("the highest ln L is %.6g, which is too large in size for double precision to weigh points by; "+
			"take any constant out of ln L, and check that the priors reach where the model fits", e.LogLike)
	}
	return fmt.Sprintf("the likelihood gave ln L = %+.6g, which is too large for double precision to weigh points by; "+
		"to exclude a point return -inf or -1e30, with the minus sign, and take any large constant out of ln L", e.LogLike)
}

// precisionGuard ends any method at the first value that is too high to weigh, since that
// point would hold all of the posterior. It is not in snapshots, since the history shows that value.
type precisionGuard struct {
	sampler.Sampler
	history *sampler.History
	tooHigh int // The number of that point, or -1.
}

func guardPrecision(s sampler.Sampler, history *sampler.History) *precisionGuard {
	b := &precisionGuard{Sampler: s, history: history}
	b.scan()
	return b
}

func (b *precisionGuard) scan() {
	b.tooHigh = slices.IndexFunc(b.history.LogLikes, func(logLike float64) bool { return logLike >= MaxLogLike })
}

func (b *precisionGuard) Ask() bool { return b.tooHigh < 0 && b.Sampler.Ask() }

func (b *precisionGuard) Tell(logLike float64) {
	if b.tooHigh < 0 && logLike >= MaxLogLike && !math.IsInf(logLike, 1) {
		b.tooHigh = b.history.Told()
	}
	if b.tooHigh < 0 {
		b.Sampler.Tell(logLike)
	} else {
		record(b.history, logLike)
	}
}

func (b *precisionGuard) Done() bool {
	if b.tooHigh < 0 {
		return b.Sampler.Done()
	}
	return b.history.Pending() == 0
}

func (b *precisionGuard) Err() error {
	number := b.tooHigh
	if number < 0 && b.Done() && b.history.Told() > 0 {
		if best := b.history.Best(0); b.history.Allowed(best) && b.history.LogLikes[best] <= -MaxLogLike {
			number = best
		}
	}
	if number < 0 {
		return b.Sampler.Err()
	}
	return &PrecisionError{number, b.history.LogLikes[number]}
}

func (b *precisionGuard) Progress() sampler.Progress {
	if b.tooHigh < 0 {
		return b.Sampler.Progress()
	}
	return sampler.Progress{Stage: sampler.Finished, Evidence: sampler.Estimate{LogEvidence: logspace.Zero}}
}

func (b *precisionGuard) Result() *sampler.Result {
	if _, unweighable := errors.AsType[*PrecisionError](b.Err()); unweighable {
		return nil
	}
	return b.Sampler.Result()
}

func (b *precisionGuard) Reconsider(goal sampler.Goal) {
	b.scan()
	if b.tooHigh < 0 {
		b.Sampler.Reconsider(goal)
	}
}
