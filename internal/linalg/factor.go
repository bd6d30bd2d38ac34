package linalg

import "math"

// Orthonormalize makes the block's axes orthonormal by modified Gram-Schmidt,
// and returns the lower-triangular F with (old axes) = F (new axes). For
// centered points F is the Cholesky factor of the scatter matrix. Forming that
// matrix would square the condition number, and lose a degeneracy thinner than
// 1e-8 of its length.
//
// No diagonal entry j is less than floor[j], which must be positive.
func (p *Points) Orthonormalize(floor []float64) []float64 {
	d := p.Dimensions
	factor := make([]float64, d*d)
	for j := range d {
		axis := p.Axis(j)
		for k := range j {
			factor[j*d+k] = Dot(axis, p.Axis(k))
			AddScaled(axis, -factor[j*d+k], p.Axis(k))
		}
		factor[j*d+j] = max(math.Sqrt(Dot(axis, axis)), floor[j])
		scale := 1 / factor[j*d+j]
		for i := range axis {
			axis[i] *= scale
		}
	}
	return factor
}

// InvertLower returns the inverse of a lower-triangular matrix of order d. An
// axis whose diagonal entry is zero is left out: its row and column are zero.
func InvertLower(lower []float64, d int) []float64 {
	inverse := make([]float64, d*d)
	for i := range d {
		if lower[i*d+i] == 0 {
			continue
		}
		row := inverse[i*d : i*d+i+1]
		row[i] = 1
		for k := range i {
			AddScaled(row[:k+1], -lower[i*d+k], inverse[k*d:k*d+k+1])
		}
		for k := range row {
			row[k] /= lower[i*d+i]
		}
	}
	return inverse
}

// MulLower overwrites x with the product of a lower-triangular matrix and x.
func MulLower(lower, x []float64) {
	d := len(x)
	for i := d - 1; i >= 0; i-- {
		sum := 0.0
		for k, entry := range lower[i*d : i*d+i+1] {
			sum += entry * x[k]
		}
		x[i] = sum
	}
}

// LogDiagonal is the log of the product of the nonzero diagonal entries of a
// matrix of order d.
func LogDiagonal(matrix []float64, d int) float64 {
	sum := 0.0
	for i := range d {
		if entry := matrix[i*d+i]; entry != 0 {
			sum += math.Log(entry)
		}
	}
	return sum
}

// Cholesky overwrites a symmetric matrix of order d, of which it reads the lower
// triangle, with its lower factor. It reports whether that is positive definite.
func Cholesky(matrix []float64, d int) bool {
	for i := range d {
		row := matrix[i*d : (i+1)*d]
		for k := range i {
			row[k] = (row[k] - Dot(row[:k], matrix[k*d:])) / matrix[k*d+k]
		}
		pivot := row[i] - Dot(row[:i], row)
		if !(pivot > 0) {
			return false
		}
		row[i] = math.Sqrt(pivot)
		clear(row[i+1:])
	}
	return true
}

// MulLowers returns the product of two lower-triangular matrices of order d.
func MulLowers(a, b []float64, d int) []float64 {
	product := make([]float64, 0, d*d)
	for i := range d {
		product = append(product, MulTransposed(b, a[i*d:(i+1)*d])...)
	}
	return product
}

// MulTransposed returns the product of a square matrix's transpose and x.
func MulTransposed(matrix, x []float64) []float64 {
	product := make([]float64, len(x))
	for i, scale := range x {
		AddScaled(product, scale, matrix[i*len(x):])
	}
	return product
}

// ConditionalAxes spans the moves of a Gaussian that change only some coordinates.
// Each axis is one sd long, and they are at right angles once whitened.
func ConditionalAxes(whiten []float64, d int, free []int) (axes [][]float64) {
	var images [][]float64
	for _, j := range free {
		axis, image := make([]float64, d), make([]float64, d)
		axis[j], image[j] = 1, 1
		MulLower(whiten, image)
		for k, other := range images {
			overlap := Dot(other, image)
			AddScaled(image, -overlap, other)
			AddScaled(axis, -overlap, axes[k])
		}
		length := math.Sqrt(Dot(image, image))
		for i := range d {
			axis[i], image[i] = axis[i]/length, image[i]/length
		}
		axes, images = append(axes, axis), append(images, image)
	}
	return axes
}
