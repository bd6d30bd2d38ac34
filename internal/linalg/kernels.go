package linalg

import "math"

// The kernels in use. A processor's own file replaces them at start-up.
var (
	dot              = dotGo
	addScaled        = addScaledGo
	exp              = expGo
	mahalanobis      = mahalanobisGo
	squaredDistances = squaredDistancesGo
)

// Dot is the inner product of x and the first len(x) entries of y.
func Dot(x, y []float64) float64 { return dot(x, y[:len(x)]) }

// AddScaled adds scale times x to dst.
func AddScaled(dst []float64, scale float64, x []float64) { addScaled(dst, scale, x[:len(dst)]) }

// Exp overwrites each entry with its exponential. Entries must be at most 709
// and not NaN. Results below 1e-307 may become zero.
func Exp(x []float64) { exp(x) }

func dotGo(x, y []float64) float64 {
	sum := 0.0
	for i, value := range x {
		sum += value * y[i]
	}
	return sum
}

func addScaledGo(dst []float64, scale float64, x []float64) {
	for i, value := range x {
		dst[i] += scale * value
	}
}

func expGo(x []float64) {
	for i, value := range x {
		x[i] = math.Exp(value)
	}
}

func mahalanobisGo(dst, data, center, whiten, scratch []float64) {
	d, stride := len(center), len(dst)
	offset := scratch[:d]
	for i := range dst {
		total := 0.0
		for j := range offset {
			offset[j] = data[j*stride+i] - center[j]
			z := dotGo(offset[:j+1], whiten[j*d:])
			total += z * z
		}
		dst[i] = total
	}
}

func squaredDistancesGo(dst, data, center []float64) {
	clear(dst)
	for j, c := range center {
		for i, x := range data[j*len(dst) : (j+1)*len(dst)] {
			dst[i] += (x - c) * (x - c)
		}
	}
}
