package linalg

import (
	"log"
	"os"
	"slices"
	"strings"
)

// kernels are the innermost loops at one level of vector instructions.
type kernels struct {
	name  string
	width int // Columns in a panel.

	dot               func(x, y []float64) float64
	addScaled         func(dst []float64, scale float64, x []float64)
	exp, sqrt, tanh   func(x []float64)
	mahalanobis       func(dst, data, center, whiten, scratch []float64)
	squaredDistances  func(dst, data, center []float64)
	forward, backward func(lower []float64, stride int, x []float64)
	multiplyStrip     func(c []float64, cStride int, alpha float64, a []float64, aStride int, panels []float64, panelSize, count, depth int)
	solveStrip        func(a []float64, aStride int, panels []float64, panelSize, count, depth int)
	copyPanel         func(dst []float64, dstStride int, src []float64, srcStride, rows int)
	// transpose needs rows and cols to be multiples of four.
	transpose func(dst []float64, dstStride int, src []float64, srcStride, rows, cols int)
}

func twins(width int) *kernels {
	panel := panelTwins(width)
	return &kernels{
		name: "go", width: width,
		dot: dotGo, addScaled: addScaledGo, exp: expGo, sqrt: sqrtGo, tanh: tanhGo,
		mahalanobis: mahalanobisGo, squaredDistances: squaredDistancesGo, forward: forwardGo, backward: backwardGo,
		multiplyStrip: panel.multiplyStrip, solveStrip: panel.solveStrip, copyPanel: panel.copyPanel, transpose: transposeGo,
	}
}

var active = choose(supportedLevels(), os.Getenv("NESTLING_KERNELS"))

// supportedLevels lists what the processor can run, slowest first.
func supportedLevels() []*kernels { return append([]*kernels{twins(8)}, vectorLevels()...) }

// choose returns the last level up to the named one that agrees with its twins.
func choose(levels []*kernels, limit string) *kernels {
	limit = strings.ToLower(strings.TrimSpace(limit))
	if !slices.Contains([]string{"", "go", "avx2", "avx512"}, limit) {
		log.Printf("ignoring NESTLING_KERNELS=%q; use go, avx2 or avx512", limit)
	}
	if i := slices.IndexFunc(levels, func(k *kernels) bool { return k.name == limit }); i >= 0 {
		levels = levels[:i+1]
	}
	for _, level := range slices.Backward(levels[1:]) {
		kernel := level.disagreement(checkSize)
		if kernel == "" {
			return level
		}
		log.Printf("not using %s, whose %s kernel failed its self-check; please report this", level.name, kernel)
	}
	return levels[0]
}

// Level names the kernels in use: "go", "avx2" or "avx512".
func Level() string { return active.name }

// Dot is the inner product of x and the first len(x) entries of y.
func Dot(x, y []float64) float64 { return active.dot(x, y[:len(x)]) }

// AddScaled adds scale times x to dst.
func AddScaled(dst []float64, scale float64, x []float64) { active.addScaled(dst, scale, x[:len(dst)]) }

// Exp overwrites each entry with its exponential. Entries must be at most 709
// and not NaN. Results below 1e-307 may become zero.
func Exp(x []float64) { active.exp(x) }

// Sqrt overwrites each entry with its square root.
func Sqrt(x []float64) { active.sqrt(x) }

// Tanh overwrites each entry with its hyperbolic tangent.
func Tanh(x []float64) { active.tanh(x) }
