package linalg

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		dot = dotAVX2
		addScaled = addScaledAVX2
		exp = expPadded
		mahalanobis = mahalanobisAVX2
		squaredDistances = squaredDistancesAVX2
	}
}

// expPadded sends the last few entries through the vector kernel too, so that
// a result does not depend on where in the slice its argument stood.
func expPadded(x []float64) {
	whole := len(x) &^ 3
	expAVX2(x[:whole])
	var tail [4]float64
	copy(tail[:], x[whole:])
	expAVX2(tail[:])
	copy(x[whole:], tail[:])
}

//go:noescape
func dotAVX2(x, y []float64) float64

//go:noescape
func addScaledAVX2(dst []float64, scale float64, x []float64)

//go:noescape
func expAVX2(x []float64)

//go:noescape
func mahalanobisAVX2(dst, data, center, whiten, scratch []float64)

//go:noescape
func squaredDistancesAVX2(dst, data, center []float64)
