package linalg

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// checkSize takes every loop of the widest kernels round, and leaves a remainder for the next.
const checkSize = 32 + 8 + 3

// disagreement names a kernel that differs from its twin on inputs of size n, if
// there is one. Outputs are compared beyond their ends, to catch stray writes.
func (k *kernels) disagreement(n int) string {
	const count, points = 2, 2 * lanes
	stride, panelSize := max(n+stripRows, count*k.width)+1, (n+stripRows)*k.width
	random := rand.New(rand.NewPCG(1, uint64(n)))
	input := make([]float64, stride*stride)
	for i := range input {
		input[i] = random.Float64() - 0.5
	}
	// Large diagonals keep the solves well conditioned.
	lower, strip := slices.Clone(input), slices.Clone(input[:stripRows*stride])
	for i := range n {
		lower[i*stride+i] += 4
	}
	for i := range stripRows {
		strip[i*stride+n+i] += 4
	}
	d, other, twin := 1+n%8, input[1:], twins(k.width)
	for _, check := range []struct {
		name string
		run  func(k *kernels, out []float64)
	}{
		{"dot", func(k *kernels, out []float64) { out[0] = k.dot(out[:n], other) }},
		{"addScaled", func(k *kernels, out []float64) { k.addScaled(out[:n], 0.3, other[:n]) }},
		{"exp", func(k *kernels, out []float64) { out[0] = -800; floats.Scale(20, out[:n]); k.exp(out[:n]) }},
		{"tanh", func(k *kernels, out []float64) { out[0] = -800; floats.Scale(6, out[:n]); k.tanh(out[:n]) }},
		{"sqrt", func(k *kernels, out []float64) { floats.AddConst(1, out[:n]); k.sqrt(out[:n]) }},
		{"mahalanobis", func(k *kernels, out []float64) {
			k.mahalanobis(out[:points], input, other[:d], lower, make([]float64, d*lanes))
		}},
		{"squaredDistances", func(k *kernels, out []float64) { k.squaredDistances(out[:points], input, other[:d]) }},
		{"forward", func(k *kernels, out []float64) { k.forward(lower, stride, out[:n]) }},
		{"backward", func(k *kernels, out []float64) { k.backward(lower, stride, out[:n]) }},
		{"multiplyStrip", func(k *kernels, out []float64) {
			k.multiplyStrip(out, stride+1, 0.3, strip, stride, other, panelSize, count, n)
		}},
		{"solveStrip", func(k *kernels, out []float64) { k.solveStrip(strip, stride, out, panelSize, count, n) }},
		{"copyPanel", func(k *kernels, out []float64) { k.copyPanel(out, k.width+1, other, stride, n) }},
		{"transpose", func(k *kernels, out []float64) { k.transpose(out, stride+1, other, stride, n&^3, 8) }},
	} {
		got, want := slices.Clone(input), slices.Clone(input)
		check.run(k, got)
		check.run(twin, want)
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-13*(1+math.Abs(b)) }) {
			return check.name
		}
	}
	return ""
}
