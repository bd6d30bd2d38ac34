// Package nn trains feed-forward networks for regression, classification and
// autoencoding, after SkyNet (Graff, Feroz, Hobson and Lasenby 2014,
// arXiv:1309.0790). Training maximises the posterior of the weights by damped
// Gauss-Newton steps, sets the prior's strength and the noise by MacKay's
// evidence rules, and keeps the weights that did best on held-out points.
//
// Training has no clock and does no I/O. The same data and Config give the same
// bits on any number of threads. Tables have a row for each point.
package nn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/linalg"
)

// Task is what a network's outputs stand for.
type Task string

// The tasks.
const (
	Regression     Task = "regression"
	Classification Task = "classification" // The outputs are the classes' probabilities.
	Autoencoder    Task = "autoencoder"
)

// The largest networks that are trained or read.
const (
	MaxWeights     = 20_000_000
	MaxHiddenUnits = 4096 // In one layer.
	MaxLayers      = 64
)

// Network is a trained network. It is plain data, and its methods are safe for concurrent use.
type Network struct {
	Task Task `json:"task"`
	// Sizes counts the units of each layer, from the inputs to the outputs.
	Sizes []int `json:"sizes"`
	// Activations has an entry for each layer after the inputs.
	Activations []Activation `json:"activations"`
	// Weights go layer by layer and unit by unit: a weight for each unit below, then the bias.
	Weights []float64 `json:"-"`
	// Inputs and Outputs relate the data to what the layers see.
	Inputs  Whitening `json:"inputs"`
	Outputs Whitening `json:"outputs"`

	// Alpha is the precision of the Gaussian prior on the weights.
	Alpha float64 `json:"alpha"`
	// Sigma is the noise of each output, in the data's units, at a point of average weight.
	Sigma []float64 `json:"sigma"`
	// Spread is a matrix S, of SpreadColumns columns, for which SᵀS estimates a posterior
	// covariance: that of all the weights, or in a large network that of one output
	// unit's weights for unit noise. Only regression networks have one.
	Spread        []float64 `json:"-"`
	SpreadColumns int       `json:"spread_columns"`
	// ErrorScale widens each output's error bars, where held-out points showed them too narrow.
	ErrorScale []float64 `json:"error_scale"`
}

// InputCount is the number of inputs.
func (n *Network) InputCount() int { return n.Sizes[0] }

// OutputCount is the number of outputs, or of classes.
func (n *Network) OutputCount() int { return n.Sizes[n.top()] }

// FeatureCount is the size of an autoencoder's middle layer.
func (n *Network) FeatureCount() int { return n.Sizes[n.middle()] }

func (n *Network) top() int    { return len(n.Sizes) - 1 }
func (n *Network) middle() int { return len(n.Sizes) / 2 }

// WeightCount is the number of weights and biases in layers of the given sizes.
func WeightCount(sizes []int) int {
	count := 0
	for l := 1; l < len(sizes); l++ {
		count += sizes[l] * (sizes[l-1] + 1)
	}
	return count
}

// layer is a view of the part of a vector, laid out as Weights is, that feeds layer l.
func (n *Network) layer(vector []float64, l int) linalg.Matrix {
	rows, cols := n.Sizes[l], n.Sizes[l-1]+1
	return dense(rows, cols, vector[WeightCount(n.Sizes[:l]):])
}

func dense(rows, cols int, data []float64) linalg.Matrix {
	return linalg.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

func checkSizes(sizes []int) error {
	if len(sizes) < 2 || len(sizes) > MaxLayers {
		return fmt.Errorf("a network has from 2 to %d layers, not %d", MaxLayers, len(sizes))
	}
	for l, size := range sizes {
		if hidden := l > 0 && l < len(sizes)-1; hidden && (size < 1 || size > MaxHiddenUnits) {
			return fmt.Errorf("a hidden layer has from 1 to %d units, not %d", MaxHiddenUnits, size)
		}
		if size < 1 || size > MaxWeights {
			return fmt.Errorf("a network cannot have %d inputs or outputs", size)
		}
	}
	if count := WeightCount(sizes); count > MaxWeights {
		return fmt.Errorf("the network would have %d weights, and the limit is %d; use smaller layers", count, MaxWeights)
	}
	return nil
}

// Check reports whether a network from outside is whole, so that its methods can be called.
func (n *Network) Check() error {
	if !slices.Contains([]Task{Regression, Classification, Autoencoder}, n.Task) {
		return fmt.Errorf("the task %.40q is not known", n.Task)
	}
	if err := checkSizes(n.Sizes); err != nil {
		return err
	}
	for _, activation := range n.Activations {
		if err := activation.check(); err != nil {
			return err
		}
	}
	outputs, order := n.OutputCount(), n.SpreadColumns
	switch {
	case len(n.Activations) != n.top() || n.Activations[n.top()-1] != Linear || len(n.Weights) != WeightCount(n.Sizes):
		return errors.New("the weights and activations do not fit the layers")
	case n.Task == Autoencoder && (len(n.Sizes)%2 == 0 || outputs != n.InputCount()):
		return errors.New("the autoencoder is not symmetric")
	case !n.Inputs.fits(n.InputCount()) || !n.Outputs.fits(outputs) || len(n.Outputs.Factor) > 0:
		return errors.New("the whitening does not fit the layers")
	case n.Task != Regression && order != 0, len(n.Spread) != spreadRows(order)*order,
		n.Task == Regression && (len(n.Sigma) != outputs || len(n.ErrorScale) != outputs ||
			order != len(n.Weights) && order != n.Sizes[n.top()-1]+1):
		return errors.New("the error bars do not fit the layers")
	case !finite(n.Weights) || !finite(n.Spread) || !finite(n.Sigma) || !finite(n.ErrorScale):
		return errors.New("a weight or an error bar is not finite")
	}
	return nil
}

func finite(values []float64) bool { return !slices.ContainsFunc(values, notFinite) }

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

func positiveDiagonal(matrix []float64, order int) bool {
	for i := range order {
		if !(matrix[i*order+i] > 0) {
			return false
		}
	}
	return true
}
