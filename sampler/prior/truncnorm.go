package prior

import "math"

// truncatedNormal is a cut Gaussian, measured in standard deviations from its
// highest point. Densities and masses are relative to the density there, so
// nothing underflows however far the cuts are from the mean.
type truncatedNormal struct{ left, right flank }

// flank is the part on one side of the highest point. It begins start standard
// deviations from the mean and falls for width more, which may be 0 or +Inf.
type flank struct{ start, width, mass float64 }

func newTruncatedNormal(start, leftWidth, rightWidth float64) truncatedNormal {
	return truncatedNormal{
		flank{start, leftWidth, gaussianMass(start, leftWidth)},
		flank{start, rightWidth, gaussianMass(start, rightWidth)},
	}
}

func (t truncatedNormal) logDensity(z float64) float64 {
	return -drop(t.left.start, math.Abs(z)) - math.Log(t.left.mass+t.right.mass)
}

func (t truncatedNormal) quantile(u float64) float64 {
	total := t.left.mass + t.right.mass
	if inner := u*total - t.left.mass; inner >= 0 && t.right.mass > 0 {
		return t.right.distance(inner, math.Log(1-u)+math.Log(total))
	}
	return -t.left.distance((1-u)*total-t.right.mass, math.Log(u)+math.Log(total))
}

// distance finds the point that has the given masses between it and the two
// ends of the flank. It works from the smaller, whose digits are intact.
func (f flank) distance(inner, logOuter float64) float64 {
	if inner <= 0 {
		return 0
	}
	if inner <= f.mass/2 {
		return reach(f.start, inner, f.width)
	}
	end := f.start + f.width
	if nearCut := math.Exp(logOuter + drop(f.start, f.width)); nearCut*(end+1) < 0.5 {
		return f.width - reach(-end, nearCut, nearCut)
	}
	fall := math.Log(f.mass) - logOuter
	guess := 2 * fall / (f.start + math.Hypot(f.start, math.Sqrt(2*fall)))
	return solve(min(guess, 0.9*f.width), min(f.width, 50), func(d float64) (value, slope, bend float64) {
		rest := gaussianMass(f.start+d, f.width-d)
		return logOuter + drop(f.start, d) - math.Log(rest), d / rest, 1 - d*(f.start+d) + d/rest
	})
}

// reach is the width, at most limit, at which gaussianMass is the given mass.
func reach(start, mass, limit float64) float64 {
	if mass*(math.Abs(start)+1) < 1e-17 {
		return mass
	}
	return solve(mass, min(limit, 3*mass), func(width float64) (value, slope, bend float64) {
		got := gaussianMass(start, width)
		slope = width * math.Exp(-drop(start, width)) / got
		return math.Log(got / mass), slope, 1 - width*(start+width) - slope
	})
}

// drop is how far the Gaussian's log density falls from start to start+width.
func drop(start, width float64) float64 { return width * (start + width/2) }

// gaussianMass integrates the Gaussian from start to start+width, relative to
// its density at start. A negative start needs width*(|start|+width) <= 1.
func gaussianMass(start, width float64) float64 {
	if width*(math.Abs(start)+width) > 1 {
		return millsRatio(start) - math.Exp(-drop(start, width))*millsRatio(start+width)
	}
	// The difference would cancel, so integrate the density's Taylor series.
	sum, term, previous := 1.0, 1.0, 0.0
	for n := 1.0; math.Abs(term)+math.Abs(previous) > 1e-17; n++ {
		term, previous = -width*(start*term+width*previous)/n, term
		sum += term / (n + 1)
	}
	return width * sum
}

// millsRatio is the Gaussian's mass above x >= 0 divided by its density at x.
func millsRatio(x float64) float64 {
	if x < 8 {
		return math.Erfc(x/math.Sqrt2) / 2 * math.Exp(x*x/2+logSqrt2Pi)
	}
	// Laplace's continued fraction.
	denominator := x
	for n := 20.0; n > 0; n-- {
		denominator = x + n/denominator
	}
	return 1 / denominator
}
