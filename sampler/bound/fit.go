package bound

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
)

// flatSD is the least conditional sd of an axis that may be left free. An axis
// that the points fill evenly has 0.289.
const flatSD = 0.25

// Cloud is a set of points to enclose. Its first Core points fill the region
// evenly. The others lie a little outside, and only help to tell its shape.
type Cloud struct {
	Points *linalg.Points
	Core   int
}

// MinPoints is the fewest points whose own shape is worth trusting.
func MinPoints(d int) int { return 2*d + 8 }

// Fitter holds what the fits to one region have in common.
type Fitter struct {
	Periodic []int
	// LogPointVolume is the least volume that an ellipsoid has for each point.
	LogPointVolume float64

	work      linalg.Points
	distances []float64
}

// NewFitter returns a fitter whose ellipsoids have no least volume.
func NewFitter(periodic []int) *Fitter {
	return &Fitter{Periodic: periodic, LogPointVolume: logspace.Zero}
}

// Enclose returns one ellipsoid around a cloud. If it has too few points for a
// shape of its own, it takes the template's.
func (f *Fitter) Enclose(cloud Cloud, template *Ellipsoid) Ellipsoid {
	f.unwrap(cloud)
	return f.enclose(cloud, template)
}

func (f *Fitter) enclose(cloud Cloud, template *Ellipsoid) Ellipsoid {
	d := cloud.Points.Dimensions
	best := Ellipsoid{LogVolume: math.Inf(1)}
	consider := func(e Ellipsoid) {
		if e.LogVolume < best.LogVolume {
			best = e
		}
	}
	for _, count := range slices.Compact([]int{cloud.Core, cloud.Points.Count}) {
		if count < d+3 {
			continue
		}
		e, flat := f.fit(cloud, count, nil)
		consider(e)
		if flat != nil {
			e, _ = f.fit(cloud, count, flat)
			consider(e)
		}
	}
	if cloud.Core < MinPoints(d) {
		consider(f.borrow(cloud, template))
	}
	return best.Grown(max(0, f.logFloor(cloud.Core)-best.LogVolume))
}

func (f *Fitter) logFloor(count int) float64 { return f.LogPointVolume + math.Log(float64(count)) }

// logMargin is the growth beyond the farthest of n points. Without it an
// ellipsoid would miss about 1/n of the region.
func logMargin(n, d int) float64 { return math.Log(1.1+5/float64(n)) + 0.015*float64(d) }

// fit shapes an ellipsoid by the covariance of a cloud's first count points,
// with some axes left free. It also returns the axes that could be left free.
func (f *Fitter) fit(cloud Cloud, count int, free []int) (e Ellipsoid, flat []int) {
	d, n := cloud.Points.Dimensions, float64(count)
	center, floor := make([]float64, d), make([]float64, d)
	f.work.Resize(d, count)
	for j := range d {
		from, to := cloud.Points.Axis(j)[:count], f.work.Axis(j)
		// Summing offsets keeps the mean exact in a very narrow cloud.
		copy(to, from)
		floats.AddConst(-from[0], to)
		shift := floats.Sum(to) / n
		floats.AddConst(-shift, to)
		center[j] = from[0] + shift
		floor[j] = max(math.Abs(center[j])*0x1p-52*math.Sqrt(n), geometry.MinWidth)
	}
	for _, j := range free {
		clear(f.work.Axis(j))
	}
	factor := f.work.Orthonormalize(floor)
	for _, j := range free {
		factor[j*d+j] = 0
	}

	// Sherman and Morrison's formula turns a point's leverage into its distance
	// from the fit to the other points.
	f.distances = f.work.Vector(f.distances)
	f.work.SquaredDistances(f.distances, make([]float64, d))
	leverage, ratio := max(floats.Max(f.distances[:cloud.Core]), 1/n), n/(n-1)
	radius := math.Sqrt(ratio * ratio * leverage / max(1-ratio*leverage, 1e-3))
	floats.Scale(radius, factor)
	e = NewEllipsoid(center, factor, f.Periodic)

	for j := range d {
		precision := 0.0
		for i := j; i < d; i++ {
			precision += e.Whiten[i*d+j] * e.Whiten[i*d+j]
		}
		if precision*radius*radius*(n-float64(d))*flatSD*flatSD < 1 {
			flat = append(flat, j)
		}
	}
	return e.Grown(logMargin(cloud.Core, d-len(free))), flat
}

// borrow moves and scales a template to hold a cloud's few points.
func (f *Fitter) borrow(cloud Cloud, template *Ellipsoid) Ellipsoid {
	d, n := cloud.Points.Dimensions, float64(cloud.Core)
	center, factor := make([]float64, d), slices.Clone(template.Factor)
	for j := range d {
		center[j] = floats.Sum(cloud.Points.Axis(j)[:cloud.Core]) / n
	}
	if template.rank() == 0 {
		for j := range d {
			factor[j*d+j] = 1
		}
	}
	e := NewEllipsoid(center, factor, f.Periodic)
	f.distances = cloud.Points.Vector(f.distances)
	cloud.Points.Mahalanobis(f.distances, e.Center, e.Whiten)
	// A new point lies farther from the mean than those that made the mean.
	reach := floats.Max(f.distances[:cloud.Core]) * (n + 1) / max(n-1, 1)
	logGrowth := max(float64(e.rank())/2*math.Log(reach)+logMargin(cloud.Core, d), f.logFloor(cloud.Core+3)-e.LogVolume)
	if logGrowth == logspace.Zero {
		return e // A lone point says nothing of the size.
	}
	return e.Grown(logGrowth + math.Ln2)
}

// unwrap cuts each periodic axis at the widest gap between the core points.
func (f *Fitter) unwrap(cloud Cloud) {
	for _, j := range f.Periodic {
		axis := cloud.Points.Axis(j)
		cut := geometry.WidestGap(axis[:cloud.Core])
		for i, x := range axis {
			axis[i] = x - math.Floor(x-cut)
		}
	}
}
