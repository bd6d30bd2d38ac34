package prior

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// ChangesFrom says, a sentence each, how s differs from an earlier space. It is
// empty if the points and values of a run in one hold in the other. Labels,
// the stated ranges of derived parameters and the spelling of a prior do not
// count.
func (s *Space) ChangesFrom(earlier *Space) []string {
	var changes []string
	for _, p := range earlier.parameters {
		if _, ok := s.places[p.Name]; !ok {
			changes = append(changes, p.Name+" has been removed")
		}
	}
	for _, p := range s.parameters {
		switch old, ok := earlier.Parameter(p.Name); {
		case !ok:
			changes = append(changes, p.Name+" has been added")
		case !equivalent(old, p):
			changes = append(changes, fmt.Sprintf("%s was %s, and is now %s", p.Name, describe(old), describe(p)))
		}
	}
	if len(changes) > 0 {
		return changes
	}
	before := slices.Concat(earlier.InputNames(), earlier.DerivedNames())
	for i, name := range slices.Concat(s.InputNames(), s.DerivedNames()) {
		if name != before[i] {
			return []string{fmt.Sprintf("the order has changed: %s now stands where %s did", name, before[i])}
		}
	}
	return nil
}

func equivalent(p, q Parameter) bool {
	switch {
	case p.Kind() != q.Kind():
		return false
	case p.Kind() == Fixed:
		return *p.Value == *q.Value
	case p.Kind() == Sampled && (p.Prior.Parents != nil || q.Prior.Parents != nil || p.joint() || q.joint()):
		return p.Sorted == q.Sorted && p.Periodic == q.Periodic && p.Prior.Name == q.Prior.Name && reflect.DeepEqual(p.Prior.fields(), q.Prior.fields())
	case p.Kind() == Sampled:
		first, _ := p.Prior.law() // NewSpace has checked both.
		second, _ := q.Prior.law()
		return (reflect.DeepEqual(first, second) || p.Mapped() && q.Mapped()) && p.Periodic == q.Periodic
	}
	return true
}

func describe(p Parameter) string {
	switch {
	case p.Kind() == Fixed:
		return fmt.Sprintf("fixed at %v", *p.Value)
	case p.Kind() == Derived:
		return "derived"
	case p.Sorted:
		return "sorted " + p.Prior.String()
	case p.Periodic:
		return "periodic " + p.Prior.String()
	}
	return p.Prior.String()
}

// Exchangeable reports whether two sampled parameters could take each other's places.
func Exchangeable(p, q Parameter) bool {
	return equivalent(p, q) && p.Quick == q.Quick && !p.joint()
}

// Covers reports whether s allows all that a later space does of a sampled parameter, if the
// bounds there are no wider. A prior that does not fill its bounds must keep its form.
func (s *Space) Covers(later *Space, name string) bool {
	axis := slices.IndexFunc(s.sampled, func(p Parameter) bool { return p.Name == name })
	was, c := s.sampled[axis], &s.laws[axis]
	is, ok := later.Parameter(name)
	if was.Sorted && !is.Sorted || was.simplex() && !is.simplex() {
		return false
	}
	if t, _ := c.base.shape.(table); !c.moves() && !t.gapped() {
		return true
	}
	return ok && equivalent(was, is) && !slices.ContainsFunc(slices.Collect(maps.Values(was.Prior.Parents)), func(parent string) bool {
		before, _ := s.Parameter(parent)
		now, _ := later.Parameter(parent)
		return before.Value != nil && !equivalent(before, now)
	})
}
