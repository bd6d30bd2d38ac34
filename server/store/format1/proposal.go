package format1

import (
	"math"
	"reflect"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// Bend takes a parabola in one axis away from another, which keeps volumes. Each
// curved pair of parameters would otherwise multiply the Gaussians that a mixture needs.
type Bend struct {
	Axis, By          int
	Center, Curvature float64
}

func (b *Bend) shift(by float64) float64 { return b.Curvature * (by - b.Center) * (by - b.Center) }

// Block is a run of draws from one proposal.
type Block struct {
	Proposal     Proposal
	First        int
	Calls        int
	Tries        int
	logProposals map[int]float64
}

// Allowed lists the block's told points that have a finite value.
func (b *Block) Allowed(history *sampler.History) []int {
	return history.AllowedAmong(b.First, b.First+b.Calls)
}

// AddDensity adds the block's told draws per unit volume at some points to dst, in logs.
func (b *Block) AddDensity(dst []float64, history *sampler.History, numbers []int) {
	told := min(history.Told()-b.First, b.Calls)
	if told <= 0 {
		return
	}
	logTries := math.Log(float64(b.Tries) * float64(told) / float64(b.Calls))
	for i, logProposal := range b.logDensity(history, numbers) {
		dst[i] = logspace.Add(dst[i], logTries+logProposal)
	}
}

func (b *Block) logDensity(history *sampler.History, numbers []int) []float64 {
	if history.Dimensions <= fewDimensions || len(b.Proposal.Mixtures) == 0 {
		return b.Proposal.LogDensity(history, numbers)
	}
	if b.logProposals == nil {
		b.logProposals = map[int]float64{}
	}
	unknown := slices.DeleteFunc(slices.Clone(numbers), func(number int) bool {
		_, known := b.logProposals[number]
		return known
	})
	for i, logProposal := range b.Proposal.LogDensity(history, unknown) {
		b.logProposals[unknown[i]] = logProposal
	}
	logProposals := make([]float64, len(numbers))
	for i, number := range numbers {
		logProposals[i] = b.logProposals[number]
	}
	return logProposals
}

// importanceChart gives the coordinates in which a mode is fitted by Gaussians.
type importanceChart struct {
	Cuts   []float64
	Probit []bool
	Bends  []Bend
	Flares []Flare
	Warps  []Warp
	Radial *Radial
}

// forward maps points of the cube in place, and returns the log-Jacobians.
func (c *importanceChart) forward(points *linalg.Points) []float64 {
	logJacobians := points.Vector(nil)
	for j, cut := range c.Cuts {
		axis := points.Axis(j)
		if cut != 0 {
			for i, u := range axis {
				axis[i] = max(u-cut-math.Floor(u-cut), MinWidth)
			}
		}
		if c.Probit[j] {
			for i, u := range axis {
				axis[i] = mathext.NormalQuantile(min(u, 1-0x1p-53))
				logJacobians[i] += (axis[i]*axis[i] + logTwoPi) / 2
			}
		}
	}
	// Each bend reads an axis as it was before its own.
	for _, b := range slices.Backward(c.Bends) {
		axis := points.Axis(b.Axis)
		for i, by := range points.Axis(b.By) {
			axis[i] -= b.shift(by)
		}
	}
	for _, f := range c.Flares {
		axis := points.Axis(f.Axis)
		for i, by := range points.Axis(f.By) {
			axis[i], logJacobians[i] = (axis[i]-f.Center)*math.Exp(-f.logWidth(by)), logJacobians[i]-f.logWidth(by)
		}
	}
	for j, warp := range c.Warps {
		if warp.From == nil {
			continue
		}
		axis := points.Axis(j)
		for i, x := range axis {
			z, slope := interpolate(warp.From, warp.To, x)
			axis[i], logJacobians[i] = z, logJacobians[i]+math.Log(slope)
		}
	}
	if c.Radial != nil {
		c.Radial.forward(points, logJacobians)
	}
	return logJacobians
}

// Flare takes away the growth of one axis's width along another, as in a hierarchical
// model, where one parameter sets the spread of many. A mixture would need a
// Gaussian for each width.
type Flare struct {
	Axis, By                int
	Center, Rate, Low, High float64
}

func (f *Flare) logWidth(by float64) float64 {
	return f.Rate * (min(max(by, f.Low), f.High) - (f.Low+f.High)/2)
}

// Each component is a Gaussian but for this share, which has Student's
// tails with the same shape.
const tailShare = 0.08

const tailDegrees = 4

const tailScale = 1.2

var logTwoPi = math.Log(2 * math.Pi)

// Component is one Gaussian of a mixture.
type Component struct {
	Weight float64
	Mean   []float64
	Factor []float64
	Whiten []float64
}

// logHeight is the log of the weighted density at the mean.
func (c *Component) logHeight() float64 {
	d := len(c.Mean)
	return math.Log(c.Weight) - linalg.LogDiagonal(c.Factor, d) - float64(d)/2*logTwoPi
}

// Mixture is a density fitted to one mode.
type Mixture struct {
	Chart      importanceChart
	Components []Component
}

// logChartedDensity is the same for points that are on the chart, which it leaves as they are.
func (m *Mixture) logChartedDensity(points *linalg.Points, logJacobians []float64) []float64 {
	logDensities := slices.Clone(logJacobians)
	d := float64(points.Dimensions)
	power := (tailDegrees + d) / 2
	logGammaPower, _ := math.Lgamma(power)
	logGammaDegrees, _ := math.Lgamma(tailDegrees / 2)
	logTail := math.Log(tailShare) + logGammaPower - logGammaDegrees - d/2*math.Log(tailDegrees*tailScale*tailScale/2)

	logTop := logspace.Zero
	for _, c := range m.Components {
		logTop = max(logTop, c.logHeight())
	}
	sums, core, tail := points.Vector(nil), points.Vector(nil), points.Vector(nil)
	for _, c := range m.Components {
		points.Mahalanobis(core, c.Mean, c.Whiten)
		logHeight := c.logHeight() - logTop
		for i, distance := range core {
			core[i] = logHeight - distance/2
			tail[i] = logHeight + logTail - power*math.Log(1+distance*(1/(tailDegrees*tailScale*tailScale)))
		}
		linalg.Exp(core)
		linalg.Exp(tail)
		linalg.AddScaled(sums, 1-tailShare, core)
		floats.Add(sums, tail)
	}
	for i, sum := range sums {
		logDensities[i] += logTop + math.Log(sum)
	}
	return logDensities
}

// touching is the share of a mode that another's Gaussian must claim to join it.
const touching = 0.01

// redrawings is how often the modes' Gaussians share out the points anew.
const redrawings = 4

// Proposal is a frozen density on the unit cube. No Monte Carlo volume enters
// it: a draw that leaves the cube counts, with weight zero.
type Proposal struct {
	Mixtures   []Mixture
	Ellipsoids []Ellipsoid
	Shares     []float64
}

// LogDensity returns the density at the numbered points.
func (p *Proposal) LogDensity(history *sampler.History, numbers []int) []float64 {
	result := make([]float64, len(numbers))
	// Charting is most of the work, and neighbors in a blend often share their chart.
	recharts := make([]bool, len(p.Mixtures))
	for k := range recharts {
		recharts[k] = k == 0 || !reflect.DeepEqual(p.Mixtures[k].Chart, p.Mixtures[k-1].Chart)
	}
	linalg.InBlocks(len(numbers), func(start, end int) {
		points, sums := history.Gather(numbers[start:end]), result[start:end]
		for i := range sums {
			sums[i] = logspace.Zero
		}
		var work linalg.Points
		var logJacobians []float64
		for k := range p.Mixtures {
			if recharts[k] {
				logJacobians = p.Mixtures[k].Chart.forward(work.CopyFrom(points))
			}
			logShare := math.Log(p.Shares[k])
			for i, logDensity := range p.Mixtures[k].logChartedDensity(&work, logJacobians) {
				sums[i] = logspace.Add(sums[i], logShare+logDensity)
			}
		}
		distances := points.Vector(nil)
		for k, e := range p.Ellipsoids {
			logDensity := math.Log(p.Shares[len(p.Mixtures)+k]) - e.LogVolume
			e.Distances(distances, points)
			for i, distance := range distances {
				if distance <= 1 {
					sums[i] = logspace.Add(sums[i], logDensity)
				}
			}
		}
	})
	return result
}

// Radial whitens points, and moves each along its radius until the radii are those of a
// Gaussian. That suits a posterior with elliptical contours and heavy tails, a flat top or a hollow.
type Radial struct {
	Shape Component
	Warp  Warp
}

func (r *Radial) forward(points *linalg.Points, logJacobians []float64) {
	d := points.Dimensions
	point, logVolume := make([]float64, d), linalg.LogDiagonal(r.Shape.Factor, d)
	for i := range points.Count {
		floats.Sub(points.Point(point, i), r.Shape.Mean)
		linalg.MulLower(r.Shape.Whiten, point)
		logJacobians[i] += stretch(point, r.Warp.From, r.Warp.To) - logVolume
		points.Set(i, point)
	}
}

// stretch maps a point's log-radius, and returns the log-Jacobian.
func stretch(point, from, to []float64) float64 {
	before := math.Log(linalg.Dot(point, point)+1e-200) / 2
	after, slope := interpolate(from, to, before)
	after = min(after, 100) // Farther out, squares overflow, and no density is left.
	floats.Scale(math.Exp(after-before), point)
	return float64(len(point))*(after-before) + math.Log(slope)
}

// Up to fewDimensions, a mixture follows any shape well enough by itself. If draws
// cost little, it does so up to fewEmulatedDimensions.
const fewDimensions, fewEmulatedDimensions = 4, 10

// Warp is a rising, piecewise linear map of one axis that makes its marginal
// posterior a standard normal. Skews and bumps that are slight along each axis
// multiply in many dimensions, beyond what any mixture of Gaussians can follow.
// The empty Warp changes nothing.
type Warp struct {
	From, To []float64
}

// interpolate continues the end segments outward.
func interpolate(from, to []float64, x float64) (y, slope float64) {
	i := min(max(sort.SearchFloat64s(from, x), 1), len(from)-1)
	slope = (to[i] - to[i-1]) / (from[i] - from[i-1])
	return to[i-1] + slope*(x-from[i-1]), slope
}
