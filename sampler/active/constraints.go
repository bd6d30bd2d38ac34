package active

import (
	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
)

// The prior's constraints are known exactly, so no classifier learns them. They
// are applied to the emulator's values instead.

// forbids takes a warped point.
func (l *Learner) forbids(point []float64) bool {
	return l.history.Allows != nil && l.history.Forbids(l.unwarped(point))
}

// constrain sets the values at forbidden points to -Inf, in place.
func (l *Learner) constrain(values []float64, points *linalg.Points, forbids func([]float64) bool) []float64 {
	if l.history.Allows == nil {
		return values
	}
	point := make([]float64, points.Dimensions)
	for i, value := range values {
		if value > logspace.Zero && forbids(points.Point(point, i)) {
			values[i] = logspace.Zero
		}
	}
	return values
}

// logPosteriors takes warped points.
func (l *Learner) logPosteriors(patch *emulator.Patch, points *linalg.Points) []float64 {
	return l.constrain(patch.LogPosteriors(points), points, l.forbids)
}

// logLikes takes points of the unit cube.
func (l *Learner) logLikes(points *linalg.Points) []float64 {
	return l.constrain(l.Emulator().LogLikes(points), points, l.history.Forbids)
}
