package proposal

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
)

const (
	// An axis may shape the others if it seems to gain minLead, in nats, and a second one if it gains secondLead of that.
	minLead, secondLead = 0.01, 0.2
	// A term must gain termPenalty over the ESS, which is four times what chance gives a parameter at best.
	termPenalty, maxTerms = 4, 40
	// The mean and the width are fitted by turns, to at most conditionalPoints.
	conditionalFits, conditionalPoints = 3, 4000
	// leaderReach, in sd, is where a leader's effect stops growing.
	leaderReach = 6
	// logMeanAbs is the mean of ln |z| for a standard normal.
	logMeanAbs = -0.635
)

// ConditionalGaussian standardizes an axis by a mean and a width that depend on earlier axes. In a
// hierarchical model a few parameters set the spread and the correlations of many, and a mixture would
// need a Gaussian for each of their values. Unlike a mixture, it also carries on down a funnel's neck.
type ConditionalGaussian struct {
	Axis           int
	Mean, LogWidth []Term
}

// Term is a multiple of a product of ramps, as in Friedman's adaptive regression splines.
type Term struct {
	Coefficient float64
	Ramps       []Ramp
}

// Ramp is an axis's offset from an origin, held level below Low and above High.
type Ramp struct {
	Axis              int
	Low, High, Origin float64
	// Face, if 1 or -1, makes it the log of the distance from the cube's lower or upper face, for an axis that a
	// ProbitMap has stretched. A width goes as a power of that, if the axis is a scale whose prior reaches zero.
	Face float64
}

// at avoids min and max, whose care for NaN took most of a fit's time.
func (r Ramp) at(x float64) float64 {
	if x < r.Low {
		x = r.Low
	} else if x > r.High {
		x = r.High
	}
	if r.Face != 0 {
		return math.Log(geometry.InverseProbit(r.Face*x) + geometry.MinWidth)
	}
	return x - r.Origin
}

func sumAt(terms []Term, point []float64) (sum float64) {
	for _, t := range terms {
		product := t.Coefficient
		for _, r := range t.Ramps {
			product *= r.at(point[r.Axis])
		}
		sum += product
	}
	return sum
}

// sumOver is sumAt for a block of points.
func sumOver(terms []Term, points *linalg.Points) []float64 {
	sums, products := points.Vector(nil), points.Vector(nil)
	for _, t := range terms {
		clear(products)
		floats.AddConst(t.Coefficient, products)
		for _, r := range t.Ramps {
			for i, x := range points.Axis(r.Axis) {
				products[i] *= r.at(x)
			}
		}
		floats.Add(sums, products)
	}
	return sums
}

func (c ConditionalGaussian) forward(points *linalg.Points, logJacobians []float64) {
	axis, scales := points.Axis(c.Axis), sumOver(c.LogWidth, points)
	floats.Sub(axis, sumOver(c.Mean, points))
	floats.Scale(-1, scales)
	floats.Add(logJacobians, scales)
	linalg.Exp(scales)
	floats.Mul(axis, scales)
}

func (c ConditionalGaussian) backward(point []float64) bool {
	point[c.Axis] = sumAt(c.Mean, point) + point[c.Axis]*math.Exp(sumAt(c.LogWidth, point))
	return true
}

// leaders lists the axes that bend or scale others.
func (t Transform) leaders() (axes []int) {
	for _, m := range t {
		c, _ := m.(ConditionalGaussian)
		for _, term := range slices.Concat(c.Mean, c.LogWidth) {
			for _, r := range term.Ramps {
				if r.High < math.MaxFloat64 {
					axes = append(axes, r.Axis)
				}
			}
		}
	}
	slices.Sort(axes)
	return slices.Compact(axes)
}

// levelled reweighs points so that each value of an axis counts by how well it is sampled, and not by
// its mass. That leaves all else as it is given that axis, and lets a tail teach as much as the bulk.
func levelled(values, weights []float64) []float64 {
	mean, sd := stat.PopMeanStdDev(values, weights)
	bin := func(x float64) int { return int(2 * (min(max((x-mean)/sd, -leaderReach), leaderReach) + leaderReach)) }
	sums, squares := make([]float64, 4*leaderReach+1), make([]float64, 4*leaderReach+1)
	for i, x := range values {
		sums[bin(x)] += weights[i]
		squares[bin(x)] += weights[i] * weights[i]
	}
	most, level := 0.1/floats.Sum(squares), make([]float64, len(weights))
	for i, x := range values {
		sum := sums[bin(x)]
		level[i] = weights[i] / sum * min(sum*sum/squares[bin(x)], most)
	}
	floats.Scale(1/floats.Sum(level), level)
	return level
}

// fitConditionals puts the leaders first and the quick axes last, and maps each axis given those before it.
func fitConditionals(points *linalg.Points, weights []float64, leaders, quick []int) (maps []Map) {
	frame := geometry.FitFrame(points, weights, nil)
	kept, weights := resample.Thin(levelled(points.Axis(leaders[0]), weights), conditionalPoints, 0.5)
	points = points.Select(kept)
	order := slices.DeleteFunc(resample.Indices(0, points.Dimensions), func(j int) bool { return slices.Contains(leaders, j) || slices.Contains(quick, j) })
	var lines, bends, scales []Ramp
	for _, j := range slices.Concat(leaders, order, quick) {
		if lines != nil {
			maps = append(maps, fitConditional(points, weights, j, lines, bends, scales))
		}
		mean, sd := frame.Center[j], frame.Width(j)
		lines = append(lines, Ramp{j, -math.MaxFloat64, math.MaxFloat64, mean, 0})
		if slices.Contains(leaders, j) {
			low, high := mean-leaderReach*sd, mean+leaderReach*sd
			bends = append(bends, Ramp{j, low, high, mean, 0})
			scales = append(scales, Ramp{j, low, high, mean, 0}, Ramp{j, low, high, 0, 1}, Ramp{j, low, high, 0, -1})
			for _, knot := range []float64{mean - 2*sd, mean - sd, mean, mean + sd, mean + 2*sd} {
				bends = append(bends, Ramp{j, low, knot, knot, 0}, Ramp{j, knot, high, knot, 0})
				// The outermost points are a biased sample, so what they add to a width is not carried on beyond them.
				scales = append(scales, Ramp{j, knot - sd/2, knot + sd/2, knot, 0})
			}
		}
	}
	slices.Reverse(maps) // Each reads an axis as it was before that axis was mapped.
	return maps
}

// chooseLeaders picks the slow axes that best explain the sizes, and the bends, of the others' linear residuals.
func chooseLeaders(points *linalg.Points, weights []float64, quick []int) (leaders []int) {
	d, frame, chance := points.Dimensions, geometry.FitFrame(points, weights, nil), termPenalty*floats.Dot(weights, weights)
	standardize := func(values []float64, f func(float64) float64) []float64 {
		changed := make([]float64, len(values))
		for i, x := range values {
			changed[i] = f(x)
		}
		mean, sd := stat.PopMeanStdDev(changed, weights)
		for i, x := range changed {
			changed[i] = (x - mean) / sd * math.Sqrt(weights[i])
		}
		return changed
	}
	same := func(x float64) float64 { return x }
	whitened, offsets := frame.Whitened(points), frame.Offsets(points)
	var residuals, sizes [][]float64
	for j := range d {
		residual := points.Vector(nil) // Of the axis, given all the others.
		for k := j; k < d; k++ {
			linalg.AddScaled(residual, frame.Whiten[k*d+j]*frame.ConditionalWidth(j), whitened.Axis(k))
		}
		residuals, sizes = append(residuals, standardize(residual, same)), append(sizes, standardize(residual, math.Abs))
	}
	leads := make([]float64, d)
	for k := range d {
		line, square := standardize(offsets.Axis(k), same), standardize(offsets.Axis(k), func(x float64) float64 { return x * x })
		for j := range d {
			if j != k {
				leads[k] += max(0, math.Pow(linalg.Dot(sizes[j], line), 2)/2-chance) + max(0, math.Pow(linalg.Dot(residuals[j], square), 2)/2-chance)
			}
		}
		if leads[k] > minLead && !slices.Contains(quick, k) {
			leaders = append(leaders, k)
		}
	}
	slices.SortStableFunc(leaders, func(a, b int) int { return cmp.Compare(leads[b], leads[a]) })
	if len(leaders) > 1 && leads[leaders[1]] > secondLead*leads[leaders[0]] {
		return leaders[:2]
	}
	return leaders[:min(len(leaders), 1)]
}

// fitConditional seeks the greatest likelihood. Lines are the earlier axes, and bends and scales the ramps of the leaders for the mean and the width.
func fitConditional(points *linalg.Points, weights []float64, j int, lines, bends, scales []Ramp) ConditionalGaussian {
	c, chance := ConditionalGaussian{Axis: j}, termPenalty*floats.Dot(weights, weights)
	logWidths, precise, targets := points.Vector(nil), slices.Clone(weights), points.Vector(nil)
	for fit := range conditionalFits {
		c.Mean = fitTerms(points, points.Axis(j), precise, slices.Concat(lines, bends), bends, chance)
		for i, mean := range sumOver(c.Mean, points) {
			size := math.Abs(points.Axis(j)[i]-mean) + geometry.MinWidth
			// The logs of the sizes give a rough width at once. Fisher's scoring then refines it.
			targets[i] = math.Log(size) - logMeanAbs
			if fit > 0 {
				targets[i] = logWidths[i] + (min(math.Pow(size*math.Exp(-logWidths[i]), 2), 25)-1)/2
			}
		}
		c.LogWidth = fitTerms(points, targets, weights, scales, nil, chance)
		if len(c.LogWidth) == 1 {
			break
		}
		logWidths = sumOver(c.LogWidth, points)
		least := floats.Min(logWidths)
		for i, logWidth := range logWidths {
			precise[i] = weights[i] * math.Exp(2*(least-logWidth))
		}
	}
	return c
}

// fitTerms adds the best term for as long as one gains enough nats. A ramp that is taken may then be multiplied by a bend.
func fitTerms(points *linalg.Points, target, weights []float64, ramps, bends []Ramp, leastGain float64) (terms []Term) {
	regression := linalg.NewRegression(target, weights)
	var offered [][]Ramp
	var candidates []*linalg.Candidate
	offer := func(product ...Ramp) {
		offered, candidates = append(offered, product), append(candidates, regression.Candidate(sumOver([]Term{{1, product}}, points)))
	}
	offer()
	for _, r := range ramps {
		offer(r)
	}
	for best := 0; best >= 0 && len(terms) < maxTerms; {
		taken := offered[best]
		regression.Add(candidates[best])
		terms, offered, candidates = append(terms, Term{Ramps: taken}), slices.Delete(offered, best, best+1), slices.Delete(candidates, best, best+1)
		for k := 0; len(taken) == 1 && k < len(bends); k++ {
			offer(taken[0], bends[k])
		}
		best = -1
		most := 2 * leastGain * regression.Squares()
		for k, candidate := range candidates {
			if explained := regression.Explains(candidate); explained > most {
				best, most = k, explained
			}
		}
	}
	for k, coefficient := range regression.Coefficients() {
		terms[k].Coefficient = coefficient
	}
	return terms
}
