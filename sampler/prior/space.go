package prior

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
)

// Space is a checked list of parameters. It does not change, and is safe for
// concurrent use. Its JSON form is that list.
type Space struct {
	parameters []Parameter
	laws       []law     // One for each sampled parameter.
	periodic   []bool    // Likewise.
	positions  []int     // Where each sampled parameter stands among the inputs.
	inputs     []float64 // The fixed values in their places.
}

// NewSpace checks the parameters, of which at least one must be sampled.
func NewSpace(parameters []Parameter) (*Space, error) {
	s := &Space{parameters: slices.Clone(parameters)}
	seen := make(map[string]bool, len(parameters))
	for _, p := range parameters {
		if err := p.Validate(); err != nil {
			return nil, fmt.Errorf("parameter %q: %w", p.Name, err)
		}
		if seen[p.Name] {
			return nil, fmt.Errorf("parameter %q is given twice", p.Name)
		}
		seen[p.Name] = true
		if p.Value != nil {
			s.inputs = append(s.inputs, *p.Value)
		}
		if p.Prior != nil {
			law, _ := p.Prior.law() // Validate has checked it.
			s.laws, s.periodic = append(s.laws, law), append(s.periodic, p.Periodic)
			s.positions = append(s.positions, len(s.inputs))
			s.inputs = append(s.inputs, 0)
		}
	}
	if len(s.laws) == 0 {
		return nil, errors.New("no parameter is sampled; give at least one a prior, as in x: {prior: {min: 0, max: 1}}")
	}
	return s, nil
}

// Subspace has the named parameters, in the order given.
func (s *Space) Subspace(names []string) (*Space, error) {
	var parameters []Parameter
	known := s.byName()
	for _, name := range names {
		p, ok := known[name]
		if !ok {
			return nil, fmt.Errorf("no parameter is named %.80q; add it under params, or correct the name", name)
		}
		parameters = append(parameters, p)
	}
	return NewSpace(parameters)
}

// SlowInputs are the places, among the inputs, of the sampled parameters that are
// not quick. It is nil unless some are quick.
func (s *Space) SlowInputs() (places []int) {
	for j, p := range s.Parameters(Sampled) {
		if !p.Quick {
			places = append(places, s.positions[j])
		}
	}
	if len(places) == len(s.laws) {
		return nil
	}
	return places
}

// Dimensions is the number of sampled parameters.
func (s *Space) Dimensions() int { return len(s.laws) }

// InputCount is the number of values that a likelihood receives.
func (s *Space) InputCount() int { return len(s.inputs) }

// Parameters lists, in file order, the parameters of the given kinds, or all
// of them if no kind is given.
func (s *Space) Parameters(kinds ...Kind) []Parameter {
	return slices.DeleteFunc(slices.Clone(s.parameters), func(p Parameter) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, p.Kind())
	})
}

// SampledNames names the values that Sampled gives.
func (s *Space) SampledNames() []string { return s.names(Sampled) }

// InputNames names the values that Inputs gives.
func (s *Space) InputNames() []string { return s.names(Sampled, Fixed) }

// DerivedNames names the values that a likelihood returns after its own: the
// parameters that it maps, and then the derived ones.
func (s *Space) DerivedNames() []string {
	var names []string
	for _, p := range s.parameters {
		if p.Mapped() {
			names = append(names, p.Name)
		}
	}
	return append(names, s.names(Derived)...)
}

func (s *Space) names(kinds ...Kind) []string {
	var names []string
	for _, p := range s.Parameters(kinds...) {
		names = append(names, p.Name)
	}
	return names
}

// Axes describes the unit cube to a sampler.
func (s *Space) Axes() []sampler.Axis {
	axes := make([]sampler.Axis, len(s.laws))
	for i, p := range s.Parameters(Sampled) {
		axes[i] = sampler.Axis{
			Name:      p.Name,
			Periodic:  p.Periodic,
			Integer:   p.Integer(),
			OpenBelow: math.IsInf(s.laws[i].lower, -1),
			OpenAbove: math.IsInf(s.laws[i].upper, 1),
		}
	}
	return axes
}

// Sampled returns the sampled parameters at a point of the unit cube. They are
// finite and within their bounds, but a mapped one keeps its unit coordinate. It
// writes them over dst, and allocates only if dst has too little capacity.
func (s *Space) Sampled(dst, unitCube []float64) []float64 {
	dst = slices.Grow(dst[:0], len(s.laws))[:len(s.laws)]
	for i := range s.laws {
		dst[i] = s.laws[i].quantile(unitCube[i])
	}
	return dst
}

// Inputs returns what a likelihood receives at a point of the unit cube: the
// sampled and fixed values, in file order. It writes them over dst, which must
// not overlap unitCube, and allocates only if dst has too little capacity.
func (s *Space) Inputs(dst, unitCube []float64) []float64 {
	dst = append(dst[:0], s.inputs...)
	for i, position := range s.positions {
		dst[position] = s.laws[i].quantile(unitCube[i])
	}
	return dst
}

// CubeGradient turns a gradient by the inputs into one by the unit cube.
func (s *Space) CubeGradient(unitCube, byInputs []float64) []float64 {
	gradient := make([]float64, len(s.laws))
	for i, position := range s.positions {
		gradient[i] = byInputs[position] / s.Density(i, s.laws[i].quantile(unitCube[i]))
	}
	return gradient
}

// LogDensity is the log of the normalised prior at the sampled values, or -Inf
// outside it. An integer parameter contributes its probability, and a mapped one,
// whose density is unknown, nothing.
func (s *Space) LogDensity(sampled []float64) float64 {
	sum := 0.0
	for i := range s.laws {
		sum += s.laws[i].logDensity(sampled[i])
	}
	return sum
}

// MarshalJSON writes the list of parameters.
func (s *Space) MarshalJSON() ([]byte, error) { return json.Marshal(s.parameters) }

// UnmarshalJSON reads and checks a list of parameters.
func (s *Space) UnmarshalJSON(data []byte) error {
	var parameters []Parameter
	if err := json.Unmarshal(data, &parameters); err != nil {
		return err
	}
	space, err := NewSpace(parameters)
	if err != nil {
		return err
	}
	*s = *space
	return nil
}
