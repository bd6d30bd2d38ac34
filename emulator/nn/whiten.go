package nn

import (
	"math"

	"github.com/nestling/nestling/internal/linalg"
)

// Scaling says how far inputs are whitened. All kinds subtract the mean.
type Scaling string

// The kinds of scaling.
const (
	ScaleCommon  Scaling = "common"  // One scale for all columns, as suits pixels.
	ScaleColumns Scaling = "columns" // Unit variance in each column.
	ScaleFull    Scaling = "full"    // Unit variance, and no correlation.
)

// Whitening maps a row x to Factor⁻¹ (x - Mean)/Scale.
type Whitening struct {
	Mean []float64 `json:"mean"`
	// Scale is zero for a constant column, which is then ignored.
	Scale []float64 `json:"scale"`
	// Factor is the lower Cholesky factor of the correlations, or empty.
	Factor []float64 `json:"factor,omitempty"`
}

const (
	// A column that varies by less than this share of its size differs only by rounding.
	constantShare = 1e-15
	// correlationRidge keeps a column that repeats others from having its rounding magnified.
	correlationRidge = 1e-8
)

// newWhitening measures the numbered rows of a table.
func newWhitening(table linalg.Matrix, rows []int, scaling Scaling) Whitening {
	d, share := table.Cols, 1/float64(len(rows))
	w := Whitening{Mean: make([]float64, d), Scale: make([]float64, d)}
	// Sums about the first row leave the mean of a constant column exact.
	first, reach := table.Row(rows[0]), make([]float64, d)
	for _, i := range rows {
		for j, x := range table.Row(i) {
			w.Mean[j] += share * (x - first[j])
			reach[j] = max(reach[j], math.Abs(x-first[j]))
		}
	}
	linalg.AddScaled(w.Mean, 1, first)
	for _, i := range rows {
		for j, x := range table.Row(i) {
			if reach[j] > constantShare*math.Abs(first[j]) {
				offset := (x - w.Mean[j]) / reach[j] // Its square can neither overflow nor vanish.
				w.Scale[j] += share * offset * offset
			}
		}
	}
	common, varying := 0.0, 0.0
	for j := range d {
		w.Scale[j] = reach[j] * math.Sqrt(w.Scale[j])
		if w.Scale[j] > 0 {
			common, varying = math.Hypot(common, w.Scale[j]), varying+1
		}
	}
	switch scaling {
	case ScaleCommon:
		for j := range d {
			if w.Scale[j] > 0 {
				w.Scale[j] = common / math.Sqrt(varying)
			}
		}
	case ScaleFull:
		w.Factor = w.correlationFactor(table, rows)
	}
	return w
}

func (w Whitening) correlationFactor(table linalg.Matrix, rows []int) []float64 {
	d := table.Cols
	correlation, room := linalg.NewMatrix(d, d), make([]float64, d*blockPoints)
	for from := 0; from < len(rows); from += blockPoints {
		block := dense(d, min(blockPoints, len(rows)-from), room)
		w.apply(block, func(i int) []float64 { return table.Row(rows[from+i]) })
		linalg.Mul(correlation, 1/float64(len(rows)), block, false, block, true, 1)
	}
	for j := range d {
		correlation.Row(j)[j] = 1 + correlationRidge
	}
	if !linalg.Cholesky(correlation.Data, d) {
		return nil
	}
	return correlation.Data
}

// unchanged is the whitening that leaves d columns as they are.
func unchanged(d int) Whitening {
	w := Whitening{Mean: make([]float64, d), Scale: make([]float64, d)}
	fill(w.Scale, 1)
	return w
}

func (w Whitening) fits(d int) bool {
	return len(w.Mean) == d && len(w.Scale) == d && (len(w.Factor) == 0 || len(w.Factor) == d*d && positiveDiagonal(w.Factor, d))
}

func (w Whitening) factor() linalg.Matrix { return dense(len(w.Mean), len(w.Mean), w.Factor) }

// farthest bounds a whitened value, so that no input can overflow a layer.
const farthest = 1e30

// apply fills each column of dst with a whitened row.
func (w Whitening) apply(dst linalg.Matrix, row func(i int) []float64) {
	for i := range dst.Cols {
		for j, x := range row(i) {
			z := 0.0
			if w.Scale[j] > 0 {
				z = min(max((x-w.Mean[j])/w.Scale[j], -farthest), farthest)
			}
			dst.Data[j*dst.Stride+i] = z
		}
	}
	if len(w.Factor) > 0 && dst.Cols == 1 {
		linalg.SolveLowerVector(w.factor(), dst.Data)
	} else if len(w.Factor) > 0 {
		linalg.SolveLower(w.factor(), dst)
	}
}

// restore writes each column of whitened into a row of dst, in the data's units. There is no Factor.
func (w Whitening) restore(dst, whitened linalg.Matrix) {
	for j := range whitened.Rows {
		for i, z := range whitened.Row(j) {
			dst.Data[i*dst.Stride+j] = w.Mean[j] + w.Scale[j]*z
		}
	}
}

// slopesInData turns slopes along the whitened axes into slopes along the data's.
func (w Whitening) slopesInData(slopes []float64) {
	if len(w.Factor) > 0 {
		linalg.SolveLowerTransposedVector(w.factor(), slopes)
	}
	for j, scale := range w.Scale {
		if scale > 0 {
			slopes[j] /= scale
		} else {
			slopes[j] = 0
		}
	}
}

// adopt sets the weights to compute what an earlier network of the same layers
// does, although the two whiten differently.
func (n *Network) adopt(earlier *Network) {
	copy(n.Weights, earlier.Weights)
	first, d := n.layer(n.Weights, 1), n.InputCount()
	for i := range first.Rows {
		row := first.Row(i)
		earlier.Inputs.slopesInData(row)
		for j := range d {
			row[d] += row[j] * (n.Inputs.Mean[j] - earlier.Inputs.Mean[j])
			row[j] *= n.Inputs.Scale[j]
		}
		if len(n.Inputs.Factor) > 0 {
			copy(row, linalg.MulTransposed(n.Inputs.Factor, row[:d]))
		}
	}
	last := n.layer(n.Weights, n.top())
	for k, scale := range n.Outputs.Scale {
		row := last.Row(k)
		if scale == 0 {
			clear(row)
			continue
		}
		for j := range row {
			row[j] *= earlier.Outputs.Scale[k] / scale
		}
		row[len(row)-1] += (earlier.Outputs.Mean[k] - n.Outputs.Mean[k]) / scale
	}
}
