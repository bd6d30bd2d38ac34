package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// LocalAxes are those of the Gaussian that accounts best for a point, as they run through it in the cube.
func (p *Proposal) LocalAxes(point []float64, periodic []int) geometry.Basis {
	d, highest := len(point), logspace.Zero
	var transform Transform
	var frame geometry.Frame
	var mapped []float64
	for m, mixture := range p.Mixtures {
		points := linalg.PointsOf(point, d)
		logJacobians := mixture.Transform.forward(points)
		for k, c := range mixture.Components {
			alone := Mixture{Components: mixture.Components[k : k+1]}
			if height := math.Log(p.Shares[m]) + alone.logTransformedDensity(points, logJacobians)[0]; height > highest || mapped == nil {
				highest, transform, frame, mapped = height, mixture.Transform, c.Frame, points.Point(make([]float64, d), 0)
			}
		}
	}
	const step = 1e-3
	axes := frame.Basis()
	for k, axis := range axes {
		for _, signed := range []float64{step, -step} {
			if moved := geometry.Moved(mapped, signed, axis); transform.backward(moved) {
				axes[k] = geometry.Scaled(1/signed, geometry.Offset(nil, point, moved, periodic))
				break
			}
		}
	}
	return axes
}

const (
	// Patches share at most maxPatchShare of a proposal, and one with under minPatchShare is dropped.
	maxPatchShare, minPatchShare = 0.6, 0.0005
	shareUpdates                 = 30
)

// TunePatches shares a proposal with some further mixtures, so that the importance weights vary
// least over some weighted points. It returns those that are of use, and their share in all.
func (p *Proposal) TunePatches(patches []Mixture, history *sampler.History, known sampler.Weighted) (tuned Proposal, share float64) {
	numbers, weights := known.Thinned(10_000)
	logEvidence := known.LogEvidence()
	// Each column is a density over the posterior's.
	columns := make([][]float64, 1+len(patches))
	linalg.Each(len(columns), func(k int) {
		q := *p
		if k > 0 {
			q = Proposal{Mixtures: patches[k-1 : k], Shares: []float64{1}, Order: p.Order}
		}
		columns[k] = q.LogDensity(history, numbers)
		for i, number := range numbers {
			columns[k][i] = math.Exp(min(max(columns[k][i]+logEvidence-history.LogLikes[number], -100), 100))
		}
	})
	shares := append([]float64{float64(len(patches))}, slices.Repeat([]float64{1}, len(patches))...)
	floats.Scale(1/floats.Sum(shares), shares)
	stresses := make([]float64, len(numbers))
	for range shareUpdates {
		clear(stresses)
		for k, column := range columns {
			linalg.AddScaled(stresses, shares[k], column)
		}
		for i, cover := range stresses {
			cover += 1e-3 // Points that nothing reaches have no say.
			stresses[i] = weights[i] / (cover * cover)
		}
		for k, column := range columns {
			shares[k] *= math.Sqrt(linalg.Dot(stresses, column))
		}
		floats.Scale(1/floats.Sum(shares), shares)
	}
	for k, patch := range patches {
		if shares[1+k] > minPatchShare {
			tuned.Add(patch, shares[1+k])
		}
	}
	share = min(floats.Sum(tuned.Shares), maxPatchShare)
	tuned.Normalize()
	return tuned, share
}
