package geometry

// Identity is the d by d unit matrix.
func Identity(d int) []float64 {
	matrix := make([]float64, d*d)
	for j := range d {
		matrix[j*d+j] = 1
	}
	return matrix
}
