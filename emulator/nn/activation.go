package nn

import (
	"fmt"
	"math"

	"github.com/nestling/nestling/internal/linalg"
)

// Activation is the function that a layer's units apply.
type Activation string

// The activations.
const (
	Tanh    Activation = "tanh"
	Sigmoid Activation = "sigmoid"
	ReLU    Activation = "relu"
	Linear  Activation = "linear"
)

func (a Activation) check() error {
	if a != Tanh && a != Sigmoid && a != ReLU && a != Linear {
		return fmt.Errorf("the activation %.40q is not known; use tanh, sigmoid, relu or linear", a)
	}
	return nil
}

func (a Activation) apply(x []float64) {
	switch a {
	case Tanh:
		linalg.Tanh(x)
	case Sigmoid: // By way of tanh, which cannot overflow.
		for i := range x {
			x[i] *= 0.5
		}
		linalg.Tanh(x)
		for i := range x {
			x[i] = 0.5 + 0.5*x[i]
		}
	case ReLU:
		for i := range x {
			x[i] = 0.5 * (x[i] + math.Abs(x[i])) // A branch here would be a coin toss.
		}
	}
}

// chain multiplies x by the activation's slope where it took the given values.
func (a Activation) chain(x, values []float64) {
	values = values[:len(x)]
	switch a {
	case Tanh:
		for i, v := range values {
			x[i] *= 1 - v*v
		}
	case Sigmoid:
		for i, v := range values {
			x[i] *= v * (1 - v)
		}
	case ReLU:
		for i, v := range values {
			x[i] *= float64(-int64(math.Float64bits(v)) >> 63 & 1) // One if v is above zero.
		}
	}
}

// softmax turns each column of scores into probabilities.
func softmax(scores linalg.Matrix) {
	data, stride := scores.Data, scores.Stride
	for first := range scores.Cols {
		peak := data[first]
		for i := first; i < len(data); i += stride {
			peak = max(peak, data[i])
		}
		for i := first; i < len(data); i += stride {
			data[i] -= peak
		}
	}
	linalg.Exp(data)
	for first := range scores.Cols {
		sum := 0.0
		for i := first; i < len(data); i += stride {
			sum += data[i]
		}
		for i := first; i < len(data); i += stride {
			data[i] /= sum
		}
	}
}

// restate changes the weights of a network whose hidden layers were all of one
// of tanh and sigmoid, so that it computes the same with the other, which it now names.
func (n *Network) restate() {
	for l := 1; l < n.top(); l++ {
		// sigmoid(z) = (1 + tanh(z/2))/2, and tanh(z) = 2 sigmoid(2z) - 1.
		var scale, shift float64
		switch n.Activations[l-1] {
		case Tanh:
			scale, shift = 0.5, 0.5
		case Sigmoid:
			scale, shift = 2, -1
		default:
			continue
		}
		below, above := n.layer(n.Weights, l), n.layer(n.Weights, l+1)
		for i := range below.Data {
			below.Data[i] *= scale
		}
		for i := range above.Rows {
			row := above.Row(i)
			for j := range below.Rows {
				row[below.Rows] += shift * row[j]
				row[j] *= scale
			}
		}
	}
}
