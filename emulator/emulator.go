// Package emulator holds stand-ins for a likelihood, learned from its calls.
package emulator

import "github.com/nestling/nestling/internal/linalg"

// Emulator predicts a likelihood on the unit cube of the prior that it was
// trained under. It is safe for concurrent use.
type Emulator interface {
	// LogLikes is -Inf where the likelihood is excluded or negligible.
	LogLikes(points *linalg.Points) []float64
	// Predict is slower than LogLikes, and says more.
	Predict(points *linalg.Points) []Prediction
	// Gradient is that of the log-likelihood, and zero where that is -Inf.
	Gradient(point []float64) []float64
}

// Prediction is what an emulator expects of one call.
type Prediction struct {
	LogLike, SD float64
	Derived     []float64
}

// UnknownSD is the sd of a prediction that says nothing. It is finite, for JSON's sake.
const UnknownSD = 1e30
