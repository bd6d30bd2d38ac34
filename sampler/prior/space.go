package prior

import (
	"cmp"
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
	places     map[string]int // Of each name among them.
	sampled    []Parameter
	laws       []conditional // One for each sampled parameter.
	blocks     []block       // Parents first.
	positions  []int         // Where each sampled parameter stands among the inputs.
	inputs     []float64     // The fixed values in their places.
}

// NewSpace checks the parameters, of which at least one must be sampled.
func NewSpace(parameters []Parameter) (*Space, error) {
	s := &Space{places: make(map[string]int, len(parameters))}
	var before Parameter
	taken := make(map[string]bool, len(parameters))
	for i, p := range parameters {
		p.support = nil
		if err := p.Validate(); err != nil {
			return nil, &ParameterError{p, err}
		}
		if err := p.follows(before); err != nil {
			return nil, &ParameterError{p, err}
		}
		names := []string{p.Name}
		if p.Vector != "" && p.Index == 0 {
			names = append(names, p.Vector)
		}
		for _, name := range names {
			if taken[name] {
				return nil, fmt.Errorf("parameter %q is given twice", name)
			}
			taken[name] = true
		}
		s.parameters, s.places[p.Name], before = append(s.parameters, p), i, p
		if p.Value != nil {
			s.inputs = append(s.inputs, *p.Value)
		}
		if p.Prior != nil {
			s.sampled, s.positions = append(s.sampled, p), append(s.positions, len(s.inputs))
			s.inputs = append(s.inputs, 0)
		}
	}
	if len(s.sampled) == 0 {
		return nil, errors.New("no parameter is sampled; give at least one a prior, as in x: {prior: {min: 0, max: 1}}")
	}
	if err := s.resolve(); err != nil {
		return nil, err
	}
	return s, nil
}

// Parameter finds a parameter by its name.
func (s *Space) Parameter(name string) (p Parameter, ok bool) {
	place, ok := s.places[name]
	if ok {
		p = s.parameters[place]
	}
	return p, ok
}

// Expand gives the names of a vector's elements, or any other name as it is.
func (s *Space) Expand(name string) []string {
	first, ok := s.places[ElementName(name, 0)]
	if !ok || s.parameters[first].Vector != name {
		return []string{name}
	}
	var names []string
	for i := first; i < len(s.parameters) && s.parameters[i].Vector == name; i++ {
		names = append(names, s.parameters[i].Name)
	}
	return names
}

// Subspace has the named parameters, in the order given. If that parts a prior from what it
// depends on, every such prior becomes flat over its reach: the subspace then says what
// a term of a likelihood can receive, but not how often.
func (s *Space) Subspace(names []string) (*Space, error) {
	var parameters []Parameter
	for _, name := range names {
		p, ok := s.Parameter(name)
		if !ok {
			return nil, fmt.Errorf("no parameter is named %.80q; add it under params, or correct the name", name)
		}
		parameters = append(parameters, p)
	}
	cutShort := slices.ContainsFunc(parameters, func(p Parameter) bool {
		next, _ := s.Parameter(ElementName(p.Vector, p.Index+1))
		return p.joint() && next.Vector == p.Vector && !slices.Contains(names, next.Name)
	})
	if whole, err := NewSpace(parameters); err == nil && !cutShort {
		return whole, nil
	}
	lowest, highest := s.Reach()
	flat := map[string]*Distribution{}
	for axis, p := range s.sampled {
		if p.Prior.Parents != nil || p.joint() {
			flat[p.Name] = Uniform(max(lowest[s.positions[axis]], -1e300), min(highest[s.positions[axis]], 1e300))
		}
	}
	for i := range parameters {
		p := &parameters[i]
		p.Prior, p.Vector, p.Index, p.Sorted = cmp.Or(flat[p.Name], p.Prior), "", 0, false
	}
	return NewSpace(parameters)
}

// SlowInputs are the places, among the inputs, of the sampled parameters that are
// not quick. It is nil unless some are quick.
func (s *Space) SlowInputs() (places []int) {
	for j, p := range s.sampled {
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
	axes, parents := make([]sampler.Axis, len(s.laws)), s.parents()
	for i, p := range s.sampled {
		axes[i] = sampler.Axis{
			Name:      p.Name,
			Periodic:  p.Periodic,
			Integer:   p.Integer(),
			OpenBelow: math.IsInf(s.laws[i].base.lower, -1) && (!p.Sorted || p.Index == 0),
			OpenAbove: math.IsInf(s.laws[i].base.upper, 1),
			Parent:    parents[i],
		}
	}
	return axes
}

// ParentsOf gives the axes that each axis's prior names, and is nil if none does.
func (s *Space) ParentsOf() (parents [][]int) {
	for i := range s.laws {
		for _, k := range s.laws[i].links {
			if parents == nil {
				parents = make([][]int, len(s.laws))
			}
			parents[i] = append(parents[i], k.axis)
		}
	}
	return parents
}

// parents marks the axes that other priors name.
func (s *Space) parents() []bool {
	parents := make([]bool, len(s.laws))
	for i := range s.laws {
		for _, k := range s.laws[i].links {
			parents[k.axis] = true
		}
	}
	return parents
}

// Sampled returns the sampled parameters at a point of the unit cube. They are
// finite and within their bounds, but a mapped one keeps its unit coordinate. It
// writes them over dst, which must not overlap unitCube. It allocates only if dst has too
// little capacity, or if parents set other arguments than loc and scale.
func (s *Space) Sampled(dst, unitCube []float64) []float64 {
	dst = slices.Grow(dst[:0], len(s.laws))[:len(s.laws)]
	var last built
	for _, b := range s.blocks {
		if one, ok := b.(*single); ok && one.law.rebuilt() {
			dst[one.first] = last.at(one.law, dst).quantile(unitCube[one.first])
		} else {
			b.fill(dst, unitCube)
		}
	}
	return dst
}

// Quantile is the value of a sampled parameter that is not Dependent, at a place on its axis.
func (s *Space) Quantile(axis int, u float64) float64 { return s.laws[axis].base.quantile(u) }

// Inputs returns what a likelihood receives at a point of the unit cube: the
// sampled and fixed values, in file order. It writes them over dst, as Sampled does.
func (s *Space) Inputs(dst, unitCube []float64) []float64 {
	dst = s.Sampled(slices.Grow(dst[:0], len(s.inputs)), unitCube)[:len(s.inputs)]
	for place, axis := len(dst)-1, len(s.laws)-1; place > axis; place-- {
		if axis >= 0 && s.positions[axis] == place {
			dst[place] = dst[axis]
			axis--
		} else {
			dst[place] = s.inputs[place]
		}
	}
	return dst
}

// CubeGradient turns a gradient by the inputs into one by the unit cube.
func (s *Space) CubeGradient(unitCube, byInputs []float64) []float64 {
	sampled, bySampled, gradient := s.Sampled(nil, unitCube), make([]float64, len(s.laws)), make([]float64, len(s.laws))
	for i, position := range s.positions {
		bySampled[i] = byInputs[position]
	}
	var last built
	for _, b := range slices.Backward(s.blocks) {
		if one, ok := b.(*single); ok {
			one.pullBackAfter(&last, gradient, bySampled, sampled, unitCube)
		} else {
			b.pullBack(gradient, bySampled, sampled, unitCube)
		}
	}
	return gradient
}

// LogDensity is the log of the normalised prior at the sampled values, or -Inf
// outside it. An integer parameter contributes its probability, and a mapped one,
// whose density is unknown, nothing.
func (s *Space) LogDensity(sampled []float64) float64 {
	sum := 0.0
	for _, b := range s.blocks {
		sum += b.logDensity(sampled)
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
