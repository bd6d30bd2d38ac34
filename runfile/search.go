package runfile

import (
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/sampler/symmetry"
)

// MaxSearch is the deepest search that can be asked for.
const MaxSearch = 1000

func (r *reader) search(e entry) float64 {
	depth := r.positive(e, 0)
	if depth > MaxSearch {
		r.fail(e.value, "search is a factor on the draws that look for other modes, and can be at most %d", MaxSearch)
	}
	return depth
}

const exchangeableForm = "give a list of groups, as in [[[height1, center1], [height2, center2]]] or [[mass1, mass2, mass3]]"

// exchangeable reads groups of components, each of which is a name or a list of names.
func (r *reader) exchangeable(block entry, space *prior.Space) (groups [][][]string) {
	if !block.given() {
		return nil
	}
	groups = [][][]string{}
	if wanted, isBoolean := parseBoolean(block.value.Value); isBoolean && !wanted {
		return groups
	}
	sampled, names, seen := space.Parameters(prior.Sampled), space.SampledNames(), map[string]bool{}
	for _, group := range block.items() {
		var components [][]string
		for _, component := range group.items() {
			var own []string
			for k, item := range component.items() {
				name := r.text(item)
				j := slices.Index(names, name)
				switch {
				case r.err != nil:
				case j < 0:
					r.fail(item.value, "exchangeable has %s, which is not a sampled parameter; %s", quote(name), suggest(name, names))
				case seen[name]:
					r.fail(item.value, "exchangeable has %s twice; a parameter belongs to one component", quote(name))
				case components != nil && k < len(components[0]) && !prior.Exchangeable(sampled[slices.Index(names, components[0][k])], sampled[j]):
					r.fail(item.value, "%s cannot take the place of %s, since their priors differ, or are joint; %s", quote(name), quote(components[0][k]), exchangeableForm)
				}
				if r.err != nil {
					return nil
				}
				own, seen[name] = append(own, name), true
			}
			if own == nil || components != nil && len(own) != len(components[0]) {
				r.fail(component.value, "the components of a group must have equally many parameters; %s", exchangeableForm)
				return nil
			}
			components = append(components, own)
		}
		if len(components) < 2 {
			r.fail(group.value, "an exchangeable group needs at least two components; %s", exchangeableForm)
		}
		groups = append(groups, components)
	}
	return groups
}

// AxesOf turns groups of names into groups of axes. It leaves out one that is malformed, or has a name that is not sampled.
func (f *File) AxesOf(groups [][][]string) (axes []symmetry.Components) {
	names := f.Params.SampledNames()
	for _, group := range groups {
		var components symmetry.Components
		for _, component := range group {
			components = append(components, resample.Places(component, names))
		}
		uneven := slices.ContainsFunc(components, func(axes []int) bool { return len(axes) == 0 || len(axes) != len(components[0]) })
		if len(components) > 1 && !uneven && !slices.Contains(slices.Concat(components...), -1) {
			axes = append(axes, components)
		}
	}
	return axes
}
