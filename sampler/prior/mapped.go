package prior

import (
	"math"
	"slices"
)

// ByWorker is the dist of a parameter whose prior only the worker knows. The
// worker receives the coordinate in the unit cube, and returns the value before
// its derived ones. Min and max, if given, state the range of that value.
const ByWorker = "worker"

// unmapped is the shape of such a prior as nestling sees it.
type unmapped struct{ uniform }

func mappedLaw(given arguments) (law, error) {
	l := law{shape: unmapped{}, scale: 1, lower: math.Inf(-1), upper: math.Inf(1), greatest: 1}
	if given.has("min") {
		l.lower = given["min"]
	}
	if given.has("max") {
		l.upper = given["max"]
	}
	return l, nil
}

func familyOf(name string) (family, bool) {
	if name == ByWorker {
		return family{takes: []string{"min", "max"}, build: mappedLaw}, true
	}
	f, ok := families[name]
	if !ok {
		f, ok = jointFamilies[name]
	}
	return f, ok
}

// Mapped reports whether the worker maps the unit cube to this parameter.
func (p Parameter) Mapped() bool { return p.Prior != nil && p.Prior.Name == ByWorker }

func (l *law) mapped() bool {
	_, mapped := l.shape.(unmapped)
	return mapped
}

// ColumnNames names the values that Columns gives.
func (s *Space) ColumnNames() []string { return slices.Concat(s.names(Sampled), s.names(Derived)) }

// Columns returns the sampled and then the derived values of a point, given what
// its call returned after ln L. Values that the call did not return are NaN. It
// writes them over dst, and allocates only if dst has too little capacity.
func (s *Space) Columns(dst, unitCube, returned []float64) []float64 {
	next := func() (value float64) {
		if len(returned) == 0 {
			return math.NaN()
		}
		value, returned = returned[0], returned[1:]
		return value
	}
	dst = s.Sampled(dst, unitCube)
	for i := range s.laws {
		if s.laws[i].base.mapped() {
			dst[i] = next()
		}
	}
	for range len(s.parameters) - len(s.inputs) {
		dst = append(dst, next())
	}
	return dst
}
