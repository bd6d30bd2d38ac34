package corner

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// resolution is the sd, in cells, of the sharpest detail that a grid can hold.
const resolution = 0.7

// span is an axis as a grid sees it, in cells from the start of the view.
type span struct {
	cells    int
	min, max float64 // No sample lies beyond these. They may be infinite.
	circular bool    // The view is one whole period.
}

// inside is the share of a Gaussian at x that lies between the edges.
func (s span) inside(x, sd float64) float64 {
	if s.circular {
		return 1
	}
	return max(distuv.UnitNormal.CDF((s.max-x)/sd)-distuv.UnitNormal.CDF((s.min-x)/sd), 1e-3)
}

// within returns the first and last grid line from start to end that lie in
// view and between the edges.
func (s span) within(start, end float64) (first, last int) {
	return int(max(start, s.min, 0)), int(min(end, s.max, float64(s.cells)))
}

// shifts are the moves that bring a point's periodic images into view.
func (s span) shifts() []float64 {
	if s.circular {
		return []float64{-float64(s.cells), 0, float64(s.cells)}
	}
	return []float64{0}
}

// grid holds values at the corners of its cells, row by row.
type grid struct {
	columns, rows int
	values        []float64
}

func newGrid(columns, rows int) *grid { return &grid{columns, rows, make([]float64, columns*rows)} }

// locate returns the first corner of the cell that holds (x, y), and the
// position within that cell. The corner is -1 off the grid.
func (g *grid) locate(x, y float64) (corner int, fx, fy float64) {
	if !(x >= 0 && y >= 0 && x <= float64(g.columns-1) && y <= float64(g.rows-1)) {
		return -1, 0, 0
	}
	i, j := min(int(x), g.columns-2), min(int(y), g.rows-2)
	return j*g.columns + i, x - float64(i), y - float64(j)
}

func (g *grid) at(x, y float64) float64 {
	k, fx, fy := g.locate(x, y)
	if k < 0 {
		return 0
	}
	v, above := g.values, k+g.columns
	return (1-fy)*((1-fx)*v[k]+fx*v[k+1]) + fy*((1-fx)*v[above]+fx*v[above+1])
}

func (g *grid) deposit(x, y, weight float64) {
	if k, fx, fy := g.locate(x, y); k >= 0 {
		g.values[k] += weight * (1 - fx) * (1 - fy)
		g.values[k+1] += weight * fx * (1 - fy)
		g.values[k+g.columns] += weight * (1 - fx) * fy
		g.values[k+g.columns+1] += weight * fx * fy
	}
}

// flat reports whether the values differ so little that contours would trace only noise.
func (g *grid) flat() bool { return floats.Min(g.values) > 0.6*floats.Max(g.values) }

// blurred smooths along the rows, and swaps rows with columns.
func (g *grid) blurred(taps []float64) *grid {
	out, reach := newGrid(g.rows, g.columns), len(taps)/2
	for k, value := range g.values {
		if value == 0 {
			continue
		}
		i, j := k%g.columns, k/g.columns
		for to := max(i-reach, 0); to <= min(i+reach, g.columns-1); to++ {
			out.values[to*g.rows+j] += value * taps[to-i+reach]
		}
	}
	return out
}

// gaussianTaps samples a Gaussian out to four sds. The taps sum to one.
func gaussianTaps(sd float64) []float64 {
	reach := int(math.Ceil(4 * sd))
	taps := make([]float64, 2*reach+1)
	for i := range taps {
		z := float64(i-reach) / sd
		taps[i] = math.Exp(-z * z / 2)
	}
	floats.Scale(1/floats.Sum(taps), taps)
	return taps
}

// surface estimates the density of a pair of parameters. It is smoother than
// the usual rule of thumb, which does not widen the contours, since their
// levels are set by counting samples.
func surface(modes [][]point, x, y span) *grid {
	density := newGrid(x.cells+1, y.cells+1)
	for _, c := range decompose(modes) {
		width := min(1.45*math.Pow(c.ess(), -1.0/6), 0.85)
		addComponent(density, c.points, c.shape(width*width, resolution), x, y)
	}
	return density
}

// addComponent smooths on a small grid along the kernel's own axes, so a thin,
// tilted kernel costs no more than a round one.
func addComponent(density *grid, points []point, kernel gaussian, x, y span) {
	const perSD, margin, furthest = 3, 4, 60 // Cells to a kernel sd; and two lengths in kernel sds.
	var uMin, uMax, vMin, vMax float64
	for _, p := range points {
		u, v := kernel.whiten(p.x, p.y)
		uMin, uMax, vMin, vMax = min(uMin, u), max(uMax, u), min(vMin, v), max(vMax, v)
	}
	uMin, uMax = max(uMin, -furthest)-margin, min(uMax, furthest)+margin
	vMin, vMax = max(vMin, -furthest)-margin, min(vMax, furthest)+margin
	local := newGrid(int((uMax-uMin)*perSD)+2, int((vMax-vMin)*perSD)+2)
	for _, p := range points {
		u, v := kernel.whiten(p.x, p.y)
		local.deposit((u-uMin)*perSD, (v-vMin)*perSD, p.weight*perSD*perSD/(kernel.a*kernel.c))
	}
	taps := gaussianTaps(perSD)
	local = local.blurred(taps).blurred(taps)

	// Near a prior's edge, part of the kernel covers ground where no sample can
	// be. Dividing by the rest keeps the density up to the edge.
	height := math.Hypot(kernel.b, kernel.c)
	tilt := math.Abs(kernel.b) / height
	insideY := make([]float64, density.rows)
	for j := range insideY {
		insideY[j] = y.inside(float64(j), height)
	}
	for i, lastColumn := x.within(0, float64(x.cells)); i <= lastColumn; i++ {
		insideX := x.inside(float64(i), kernel.a)
		for _, dx := range x.shifts() {
			u := (float64(i) + dx - kernel.x) / kernel.a
			if u < uMin || u > uMax {
				continue
			}
			for _, dy := range y.shifts() {
				centre := kernel.y + kernel.b*u - dy
				for j, lastRow := y.within(centre+kernel.c*vMin, centre+kernel.c*vMax); j <= lastRow; j++ {
					inside := (1-tilt)*insideX*insideY[j] + tilt*min(insideX, insideY[j])
					v := (float64(j) - centre) / kernel.c
					density.values[j*density.columns+i] += local.at((u-uMin)*perSD, (v-vMin)*perSD) / inside
				}
			}
		}
	}
}

// levels returns, for each share, the density above which that share of the
// samples' weight lies.
func levels(density *grid, modes [][]point, shares []float64) []float64 {
	type entry struct{ height, weight float64 }
	var entries []entry
	total := 0.0
	for _, points := range modes {
		for _, p := range points {
			entries = append(entries, entry{density.at(p.x, p.y), p.weight})
			total += p.weight
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.height, a.height) })
	found := make([]float64, len(shares))
	for k, share := range shares {
		held := 0.0
		for _, e := range entries {
			if held >= share*total || e.height == 0 {
				break
			}
			held, found[k] = held+e.weight, e.height
		}
	}
	return found
}

// curve estimates the density of one parameter, at the middle of each cell.
// The points have y = 0.
func curve(modes [][]point, x span) []float64 {
	density := make([]float64, x.cells)
	for _, c := range decompose(modes) {
		width := min(2.3*math.Pow(c.ess(), -1.0/5), 0.85)
		taps := gaussianTaps(min(c.shape(width*width, resolution).a, float64(x.cells)/4))
		// Samples beyond the view count too, as far as the kernel reaches.
		reach := float64(len(taps) / 2)
		start, end := int(max(x.min, -reach)), int(min(x.max, float64(x.cells)+reach))
		counts := make([]float64, max(end-start, 1))
		for _, p := range c.points {
			if at := p.x - float64(start); at >= 0 && at <= float64(len(counts)) {
				counts[min(int(at), len(counts)-1)] += p.weight
			}
		}
		// Smoothing the ratio of the counts to a first estimate restores the
		// height of peaks (Jones, Linton and Nielsen 1995).
		first := smooth(counts, taps, x.circular)
		for i := range counts {
			if counts[i] > 0 {
				counts[i] /= first[i]
			}
		}
		for i, ratio := range smooth(counts, taps, x.circular) {
			if cell := start + i; cell >= 0 && cell < x.cells {
				density[cell] += ratio * first[i]
			}
		}
	}
	return density
}

// smooth takes the weighted mean around each value, of those that exist.
func smooth(values, taps []float64, circular bool) []float64 {
	out, n := make([]float64, len(values)), len(values)
	for i := range out {
		var sum, covered float64
		for k, tap := range taps {
			j := i + k - len(taps)/2
			if circular {
				j = (j + 2*n) % n
			}
			if j >= 0 && j < n {
				sum, covered = sum+tap*values[j], covered+tap
			}
		}
		out[i] = sum / covered
	}
	return out
}
