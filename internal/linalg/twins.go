package linalg

import "math"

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

func sqrtGo(x []float64) {
	for i, value := range x {
		x[i] = math.Sqrt(value)
	}
}

func tanhGo(x []float64) {
	for i, value := range x {
		x[i] = math.Tanh(value)
	}
}

// forwardGo sets x = L⁻¹x.
func forwardGo(lower []float64, stride int, x []float64) {
	for i := range x {
		row := lower[i*stride:]
		x[i] = (x[i] - dotGo(row[:i], x)) / row[i]
	}
}

// backwardGo sets x = L⁻ᵀx.
func backwardGo(lower []float64, stride int, x []float64) {
	for i := len(x) - 1; i >= 0; i-- {
		row := lower[i*stride:]
		x[i] /= row[i]
		addScaledGo(x, -x[i], row[:i])
	}
}

// transposeGo writes the transpose of src, which is rows by cols, into dst.
func transposeGo(dst []float64, dstStride int, src []float64, srcStride, rows, cols int) {
	for i := range rows {
		for j, value := range src[i*srcStride:][:cols] {
			dst[j*dstStride+i] = value
		}
	}
}

// panelTwins are the twins of the kernels that work on panels of this width.
type panelTwins int

func (width panelTwins) copyPanel(dst []float64, dstStride int, src []float64, srcStride, rows int) {
	for i := range rows {
		copy(dst[i*dstStride:][:width], src[i*srcStride:])
	}
}

// multiplyStrip adds to a strip of c the product of alpha, the first depth
// columns of a strip of a, and the first depth rows of count panels.
func (width panelTwins) multiplyStrip(c []float64, cStride int, alpha float64, a []float64, aStride int, panels []float64, panelSize, count, depth int) {
	w := int(width)
	for p := range count {
		for i := 0; i < stripRows; i += 2 {
			for j := 0; j < w; j += 4 {
				corner := c[i*cStride+p*w+j:]
				multiplyTwoByFour(corner, corner[cStride:], alpha, a[i*aStride:][:depth], a[(i+1)*aStride:], panels[p*panelSize+j:], w)
			}
		}
	}
}

// multiplyTwoByFour has as many sums as stay in registers.
func multiplyTwoByFour(c0, c1 []float64, alpha float64, a0, a1, b []float64, bStride int) {
	var s0, s1, s2, s3, t0, t1, t2, t3 float64
	a1 = a1[:len(a0)]
	for k, s := range a0 {
		t, row := a1[k], (*[4]float64)(b[k*bStride:])
		s0, s1, s2, s3 = s0+s*row[0], s1+s*row[1], s2+s*row[2], s3+s*row[3]
		t0, t1, t2, t3 = t0+t*row[0], t1+t*row[1], t2+t*row[2], t3+t*row[3]
	}
	addScaledGo(c0, alpha, []float64{s0, s1, s2, s3})
	addScaledGo(c1, alpha, []float64{t0, t1, t2, t3})
}

// solveStrip carries forward substitution one strip further in each panel, whose
// first depth rows are solved. The strip a has its diagonal from column depth on.
func (width panelTwins) solveStrip(a []float64, aStride int, panels []float64, panelSize, count, depth int) {
	w := int(width)
	for p := range count {
		panel := panels[p*panelSize:]
		tile := panel[depth*w:]
		width.multiplyStrip(tile, w, -1, a, aStride, panel, panelSize, 1, depth)
		for i := range stripRows {
			row, entries := tile[i*w:][:w], a[i*aStride+depth:]
			for k := range i {
				addScaledGo(row, -entries[k], tile[k*w:][:w])
			}
			for j := range row {
				row[j] /= entries[i]
			}
		}
	}
}
