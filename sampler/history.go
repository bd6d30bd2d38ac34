package sampler

import (
	"cmp"
	"math"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
)

// HighestPenalty is the ln L at and below which a point is excluded.
const HighestPenalty = -1e30

// IsPenalty reports whether a value excludes its point and yet is finite, so that
// it has a place in an order.
func IsPenalty(logLike float64) bool { return logLike <= HighestPenalty && !math.IsInf(logLike, -1) }

// History holds every point of a run, numbered from 0 in the order asked. The
// sampler appends to it. Its owner stores it, and hands it back on resuming.
// Penalties are stored by way of Answer and SetAnswer.
type History struct {
	Dimensions int
	// Points has one row of unit-cube coordinates for each point asked.
	Points []float64
	// LogLikes has one value for each point told: -Inf if the point is
	// excluded, NaN if the call failed.
	LogLikes []float64
	// Derived has a row of DerivedCount values for each point told. The owner
	// appends a point's row before it tells the sampler.
	Derived      []float64
	DerivedCount int
	// Gradient is that of ln L at the point being told, if the owner knows it. The pipeline
	// clears it unless it is finite and trusted.
	Gradient []float64
	// Sloped is set by the pipeline while it trusts gradients, so that nearly every allowed point will have one.
	Sloped bool
	// Slots is how many calls the owner can make at once, or zero. Like the window, it bears on the course of a run.
	Slots int
	// Allows, if set, is the owner's test of the prior's constraints. The owner tells
	// -Inf at the points that fail it. Emulators heed it where they answer instead.
	Allows func(unitCube []float64) bool
	// Reserve, if set, is for the owner. It makes room for at least so many points in all, and says for how many.
	// It may move the arrays out of Go's heap. A view of them then holds only while the History can be reached.
	Reserve func(h *History, points int) (room int, err error)

	penalties []float64 // By number, as far as the last one, and 0 where there is none.
}

// Answer is what a point was told: its penalty if it has one, or else its ln L.
func (h *History) Answer(number int) float64 {
	if number < len(h.penalties) && h.penalties[number] != 0 {
		return h.penalties[number]
	}
	return h.LogLikes[number]
}

// SetAnswer replaces the value of a told point.
func (h *History) SetAnswer(number int, answer float64) {
	h.LogLikes[number] = answer
	if IsPenalty(answer) {
		h.penalties = append(h.penalties, make([]float64, max(number+1-len(h.penalties), 0))...)
		h.LogLikes[number], h.penalties[number] = math.Inf(-1), answer
	} else if number < len(h.penalties) {
		h.penalties[number] = 0
	}
}

// Forbids reports whether the prior's constraints rule a point out.
func (h *History) Forbids(unitCube []float64) bool { return h.Allows != nil && !h.Allows(unitCube) }

// Asked is the number of points asked for.
func (h *History) Asked() int { return len(h.Points) / h.Dimensions }

// Told is the number of points answered, and so the oldest pending number.
func (h *History) Told() int { return len(h.LogLikes) }

// Pending is the number of points asked for and not yet told.
func (h *History) Pending() int { return h.Asked() - h.Told() }

// Point returns a view of one point's coordinates.
func (h *History) Point(number int) []float64 {
	return h.Points[number*h.Dimensions : (number+1)*h.Dimensions : (number+1)*h.Dimensions]
}

// DerivedAt returns a view of one told point's derived values.
func (h *History) DerivedAt(number int) []float64 {
	return h.Derived[number*h.DerivedCount : (number+1)*h.DerivedCount]
}

// Allowed reports whether a told point has a finite log-likelihood.
func (h *History) Allowed(number int) bool { return h.LogLikes[number] > math.Inf(-1) }

// Compare orders two told points by likelihood, with failed calls lowest.
func (h *History) Compare(a, b int) int { return cmp.Compare(h.LogLikes[a], h.LogLikes[b]) }

// Gather copies the numbered points into a new block.
func (h *History) Gather(numbers []int) *linalg.Points {
	return new(linalg.Points).Gather(h.Points, h.Dimensions, numbers)
}

// Select copies the numbered points, with their values, into a new history.
func (h *History) Select(numbers []int) *History {
	selected := &History{Dimensions: h.Dimensions, LogLikes: resample.At(h.LogLikes, numbers), DerivedCount: h.DerivedCount}
	for _, number := range numbers {
		selected.Points, selected.Derived = append(selected.Points, h.Point(number)...), append(selected.Derived, h.DerivedAt(number)...)
	}
	return selected
}

// Best is the told point of highest likelihood, from a number on.
func (h *History) Best(first int) int {
	best := first
	for number := first; number < h.Told(); number++ {
		if h.Compare(number, best) > 0 {
			best = number
		}
	}
	return best
}

// AllowedAmong lists the told points with a finite value, from first up to end.
func (h *History) AllowedAmong(first, end int) (numbers []int) {
	for number := first; number < min(end, h.Told()); number++ {
		if h.Allowed(number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
