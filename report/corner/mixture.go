package corner

import (
	"math"
)

// One smoothing kernel cannot suit a broad mode, a narrow one and a curved ridge
// at once. So the samples of a panel are first shared out among a few Gaussian
// components, and each share is smoothed with a kernel of its component's shape.

const (
	// minComponentESS is the fewest effective samples that define a shape.
	minComponentESS = 16
	// A split must lower the entropy of its samples by splitGain nats, and by
	// splitPenalty divided by their effective number, which chance would not do.
	splitGain    = 0.06
	splitPenalty = 10
	// refinements is the number of expectation-maximisation steps that blend the
	// components, so that no seam shows where they meet.
	refinements = 4
)

// point is a weighted sample, in cells of a panel's grid.
type point struct{ x, y, weight float64 }

// sums are the weighted sums of some points, up to second order.
type sums struct{ w, ww, x, y, xx, xy, yy float64 }

func (s *sums) add(p point) {
	wx, wy := p.weight*p.x, p.weight*p.y
	s.w += p.weight
	s.ww += p.weight * p.weight
	s.x += wx
	s.y += wy
	s.xx += wx * p.x
	s.xy += wx * p.y
	s.yy += wy * p.y
}

// plus returns s + sign × t.
func (s sums) plus(sign float64, t sums) sums {
	return sums{s.w + sign*t.w, s.ww + sign*t.ww, s.x + sign*t.x, s.y + sign*t.y,
		s.xx + sign*t.xx, s.xy + sign*t.xy, s.yy + sign*t.yy}
}

func sumsOf(points []point) (s sums) {
	for _, p := range points {
		s.add(p)
	}
	return s
}

func (s sums) ess() float64 {
	if !(s.ww > 0) {
		return 0
	}
	return s.w * s.w / s.ww
}

// shape is the Gaussian whose covariance is factor times that of the points,
// plus floor² in each direction.
func (s sums) shape(factor, floor float64) gaussian {
	x, y := s.x/s.w, s.y/s.w
	xx := factor*max(s.xx/s.w-x*x, 0) + floor*floor
	yy := factor*max(s.yy/s.w-y*y, 0) + floor*floor
	a := math.Sqrt(xx)
	b := factor * (s.xy/s.w - x*y) / a
	return gaussian{x, y, a, b, math.Sqrt(max(yy-b*b, floor*floor))}
}

// finest is the least width of a component, in cells.
const finest = 0.3

// cost is the points' part in the entropy of the mixture, up to a constant.
func (s sums) cost() float64 {
	g := s.shape(1, finest)
	return s.w * math.Log(g.a*g.c/s.w)
}

// gaussian has the mean (x, y) and the Cholesky factor [a 0; b c].
type gaussian struct{ x, y, a, b, c float64 }

func (g gaussian) whiten(x, y float64) (u, v float64) {
	u = (x - g.x) / g.a
	return u, (y - g.y - g.b*u) / g.c
}

// component is a share of the samples.
type component struct {
	sums
	points []point
}

// decompose shares the points of each mode among components. It reorders them.
func decompose(modes [][]point) []component {
	var components []component
	for _, points := range modes {
		if len(points) == 0 {
			continue
		}
		leaves, _ := partition(points, sumsOf(points))
		if len(leaves) == 1 {
			components = append(components, component{leaves[0], points})
			continue
		}
		for step := 1; step < refinements; step++ {
			leaves = sumsOfEach(share(points, leaves, false))
		}
		components = append(components, share(points, leaves, true)...)
	}
	return components
}

func sumsOfEach(components []component) []sums {
	all := make([]sums, len(components))
	for k, c := range components {
		all[k] = c.sums
	}
	return all
}

// partition cuts the points in two, again and again, and keeps the cuts that pay.
// A cut that does not pay at once may lead to some that do, as in a lattice of peaks.
func partition(points []point, all sums) (leaves []sums, cost float64) {
	leaves, cost = []sums{all}, all.cost()
	if all.ess() < 2*minComponentESS {
		return leaves, cost
	}
	price := all.w * (splitGain + splitPenalty/all.ess())
	isFirst := chooseCut(points, all, cost-price)
	first := 0
	for i, p := range points {
		if isFirst(p) {
			points[i], points[first] = points[first], p
			first++
		}
	}
	if first == 0 || first == len(points) {
		return leaves, cost
	}
	left, leftCost := partition(points[:first], sumsOf(points[:first]))
	right, rightCost := partition(points[first:], sumsOf(points[first:]))
	if split := leftCost + rightCost + price; split < cost {
		return append(left, right...), split
	}
	return leaves, cost
}

// chooseCut returns the straight cut of least cost, if that is below the given
// one, and otherwise the cut across the middle of the longer side.
func chooseCut(points []point, all sums, least float64) func(point) bool {
	const bins, reach = 20, 2.5 // The cuts lie within this many sds of the mean.
	g := all.shape(1, finest)
	height := math.Hypot(g.b, g.c)
	// Each direction has unit variance: the two axes, and three that follow the tilt.
	vx, vy := -g.b/(g.a*g.c), 1/g.c
	directions := [][2]float64{{1 / g.a, 0}, {0, 1 / height}, {vx, vy},
		{(1/g.a + vx) / math.Sqrt2, vy / math.Sqrt2}, {(1/g.a - vx) / math.Sqrt2, -vy / math.Sqrt2}}
	binOf := func(p point, d [2]float64) int {
		return int(min(max((d[0]*(p.x-g.x)+d[1]*(p.y-g.y)+reach)*(bins/(2*reach)), 0), bins-1))
	}
	best, bestBin := directions[0], bins/2-1
	if height > g.a {
		best = directions[1]
	}
	for _, d := range directions {
		var binned [bins]sums
		for _, p := range points {
			binned[binOf(p, d)].add(p)
		}
		var left sums
		for bin, s := range binned[:bins-1] {
			left = left.plus(1, s)
			right := all.plus(-1, left)
			if s.w == 0 || right.w < 1e-6*all.w || min(left.ess(), right.ess()) < minComponentESS {
				continue
			}
			if cost := left.cost() + right.cost(); cost < least {
				least, best, bestBin = cost, d, bin
			}
		}
	}
	return func(p point) bool { return binOf(p, best) <= bestBin }
}

// share divides each point's weight among the leaves, in proportion to their
// Gaussians' densities there.
func share(points []point, leaves []sums, keepPoints bool) []component {
	shapes, logHeights := make([]gaussian, len(leaves)), make([]float64, len(leaves))
	for k, leaf := range leaves {
		shapes[k] = leaf.shape(1, finest)
		logHeights[k] = math.Log(leaf.w / (shapes[k].a * shapes[k].c))
	}
	components, parts := make([]component, len(leaves)), make([]float64, len(leaves))
	for _, p := range points {
		peak, total := math.Inf(-1), 0.0
		for k, g := range shapes {
			u, v := g.whiten(p.x, p.y)
			parts[k] = logHeights[k] - (u*u+v*v)/2
			if parts[k] > peak {
				peak = parts[k]
			}
		}
		for k, logPart := range parts {
			parts[k] = 0
			if logPart > peak-6 {
				parts[k] = math.Exp(logPart - peak)
				total += parts[k]
			}
		}
		for k, part := range parts {
			if part > 0 {
				piece := point{p.x, p.y, p.weight * part / total}
				components[k].add(piece)
				if keepPoints {
					components[k].points = append(components[k].points, piece)
				}
			}
		}
	}
	kept := components[:0]
	for _, c := range components {
		if c.w > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}
