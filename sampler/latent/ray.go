package latent

import (
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
)

const (
	// A ray's conditionals begin firstRadius sd from the peak. Each lies rayGrowth times as far as the last, and at least rayStep farther.
	firstRadius, rayGrowth, rayStep = 2.5, 1.4, 1.5
	maxRaySteps                     = 10
	// It looks for bends down to this depth below the peak.
	bendDepth = 4
)

// ray follows the hyperparameters' posterior outward until it is negligible. Draws would not do: where the surface is
// wrong they get no weight, so a tail or a funnel's neck would seem to end there.
type ray struct {
	Way    []float64 // One sd long.
	Radius float64
	// Found begins with the peak.
	Found conditionals
	// Bends, if set, are those of the last.
	Bends *bends
}

// newRays go both ways along each hyperparameter, with the others following as the peak's Gaussian says.
func (s *setting) newRays(c *climb) (rays []*ray) {
	for j := range c.Center.Hyper {
		along := make([]float64, len(c.Newton.Basis))
		for i, axis := range c.Newton.Basis {
			along[i] = axis[j]
		}
		for _, sign := range []float64{-1, 1} {
			way := geometry.Scaled(sign/floats.Norm(along, 2), c.Newton.Basis.Combine(along))
			hyper := geometry.Moved(c.Center.Hyper, firstRadius, way)
			rays = append(rays, &ray{Way: way, Radius: firstRadius, Found: conditionals{c.Center, s.newConditional(hyper, c.Surface.at(s.Layout, hyper), 2*fewSteps)}})
		}
	}
	return rays
}

func (r *ray) task() task {
	if r.Bends != nil {
		return r.Bends
	}
	return r.Found
}

func (r *ray) calls(s *setting) int { return r.task().calls(s) }

func (r *ray) position(s *setting, index int) []float64 { return r.task().position(s, index) }

func (r *ray) read(s *setting, told []answer) {
	r.task().read(s, told)
	l, peak, last := s.Layout, r.Found[0], r.Found[len(r.Found)-1]
	depth := peak.logMass(l) - last.logMass(l)
	switch {
	case !last.Ended || r.bent() != nil:
	case r.Bends == nil && l.Links != nil && depth < bendDepth:
		r.Bends = newBends(l, last)
	case depth < relevantDepth && len(r.Found) <= maxRaySteps:
		r.Radius, r.Bends = max(r.Radius*rayGrowth, r.Radius+rayStep), nil
		r.Found = append(r.Found, s.newConditional(geometry.Moved(peak.Hyper, r.Radius, r.Way), last.Gaussian, 2*fewSteps))
	}
}

// bent lists the latent parameters whose ridges the ray has found to be bent.
func (r *ray) bent() []int {
	if r.Bends == nil {
		return nil
	}
	return r.Bends.bent()
}
