package prior

import (
	"fmt"
	"slices"
)

// ChangesFrom says, a sentence each, how s differs from an earlier space. It is
// empty if the points and values of a run in one hold in the other. Labels,
// the stated ranges of derived parameters and the spelling of a prior do not
// count.
func (s *Space) ChangesFrom(earlier *Space) []string {
	var changes []string
	was, is := earlier.byName(), s.byName()
	for _, p := range earlier.parameters {
		if _, ok := is[p.Name]; !ok {
			changes = append(changes, p.Name+" has been removed")
		}
	}
	for _, p := range s.parameters {
		switch old, ok := was[p.Name]; {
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

func (s *Space) byName() map[string]Parameter {
	parameters := make(map[string]Parameter, len(s.parameters))
	for _, p := range s.parameters {
		parameters[p.Name] = p
	}
	return parameters
}

func equivalent(p, q Parameter) bool {
	switch {
	case p.Kind() != q.Kind():
		return false
	case p.Kind() == Fixed:
		return *p.Value == *q.Value
	case p.Kind() == Sampled:
		first, _ := p.Prior.law() // NewSpace has checked both.
		second, _ := q.Prior.law()
		return (first == second || p.Mapped() && q.Mapped()) && p.Periodic == q.Periodic
	}
	return true
}

func describe(p Parameter) string {
	switch {
	case p.Kind() == Fixed:
		return fmt.Sprintf("fixed at %v", *p.Value)
	case p.Kind() == Derived:
		return "derived"
	case p.Periodic:
		return "periodic " + p.Prior.String()
	}
	return p.Prior.String()
}

// Exchangeable reports whether two sampled parameters could take each other's places.
func Exchangeable(p, q Parameter) bool { return equivalent(p, q) && p.Quick == q.Quick }
