package runfile

import (
	"maps"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/sampler/prior"
)

// maxListed bounds the numbers in all the priors' lists, with a table counted for each
// element that has it. A service must be able to read the file as nestling writes it.
const maxListed = 16_000

// scope is what the arguments of a prior are read in.
type scope struct {
	// shapes has the length of each vector, and 0 for the name of each scalar or element.
	shapes map[string]int
	// The element being read is at index in a vector of so many. A scalar has a shape of 0.
	index, shape int
}

// shapes finds the names that the entries declare, since a prior may name a later one.
func (r *reader) shapes(entries []entry) map[string]int {
	shapes, total := map[string]int{}, 0
	for _, e := range entries {
		r.subject = "parameter " + quote(e.name) + ": "
		shape := 0
		if e.given() && e.value.Kind == yaml.MappingNode {
			fields := r.entries(e, strings.ToLower)
			if i := slices.IndexFunc(fields, func(e entry) bool { return e.name == "shape" }); i >= 0 {
				shape = r.count(fields[i], 1, MaxParameters)
			}
		}
		r.subject = ""
		if total += max(shape, 1); total > MaxParameters {
			r.fail(e.key, "params has too many parameters: the limit is %d, with each element of a vector", MaxParameters)
			break
		}
		if _, taken := shapes[e.name]; taken {
			r.fail(e.key, "%s is also the name of an element of a vector; rename one of them", quote(e.name))
		}
		shapes[e.name] = shape
		for i := range shape {
			if _, taken := shapes[prior.ElementName(e.name, i)]; taken {
				r.fail(e.key, "%s is also the name of an element of a vector; rename one of them", quote(prior.ElementName(e.name, i)))
			}
			shapes[prior.ElementName(e.name, i)] = 0
		}
	}
	return shapes
}

// own gives an element its item of a list. One value holds for every element.
func (r *reader) own(e entry, in scope) entry {
	if in.shape == 0 || !e.given() || e.value.Kind != yaml.SequenceNode {
		return e
	}
	if len(e.value.Content) != in.shape {
		r.fail(e.value, "%s has %d items, and shape is %d; give one value, or one for each element", e.name, len(e.value.Content), in.shape)
		return e
	}
	return entry{e.name, e.key, e.value.Content[in.index]}
}

// argument reads a number, a parameter's name or a list into d.
func (r *reader) argument(d *prior.Distribution, e entry, in scope) {
	if prior.TakesList(d.Name, e.name) {
		if d.Lists == nil {
			d.Lists = map[string][]float64{}
		}
		d.Lists[e.name] = r.list(e, in)
		return
	}
	whole := e.value
	e = r.own(e, in)
	parent := e.value.Value
	shape, isName := in.shapes[parent]
	_, isNumber := parseNumber(parent)
	switch {
	case r.err != nil:
		return
	case in.shapes != nil && in.shape == 0 && e.value.Kind == yaml.SequenceNode:
		r.needsShape(e)
		return
	case isNumber || in.shapes == nil || e.value.Kind != yaml.ScalarNode:
		d.Arguments[e.name] = r.number(e)
		return
	case !isName:
		r.fail(e.value, "%s must be a number, such as 0.5 or 1e-3, or the name of a parameter, not %s; %s", e.name, describe(e.value), in.remedy(parent))
	case shape > 0 && (shape != in.shape || whole != e.value):
		r.fail(e.value, "%s names %s, a vector of %d; give this parameter that shape, or name an element, such as %s",
			e.name, quote(parent), shape, quote(prior.ElementName(parent, 0)))
	case shape > 0:
		parent = prior.ElementName(parent, in.index)
	}
	if d.Parents == nil {
		d.Parents = map[string]string{}
	}
	d.Parents[e.name] = parent
}

func (r *reader) needsShape(list entry) {
	r.fail(list.value, "%s is a list, which only a vector takes; write shape: %d beside prior, or give one value", list.name, len(list.value.Content))
}

// remedy is for an argument that names no parameter.
func (in scope) remedy(text string) string {
	plain := strings.NewReplacer("[", "_", "(", "_", "]", "", ")", "", " ", "").Replace(text)
	names := slices.Sorted(maps.Keys(in.shapes))
	switch i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, plain) }); {
	case i >= 0:
		return "write " + names[i]
	case strings.Contains(text, "["):
		return "the elements of a vector a are a_0, a_1 and so on, up to its shape less one"
	case strings.ContainsAny(text, "()+-*/^"):
		return "it cannot be a formula, so give that quantity its own prior, such as lognorm for the exp of a norm, or compute it in the likelihood"
	}
	return "add it under params, or did you mean " + quote(nearestOf(text, names)) + "?"
}

func (r *reader) list(e entry, in scope) (numbers []float64) {
	items := e.items()
	if e.name == "cov" && in.shape > 0 {
		items = r.covarianceRow(e, in)
	} else if e.name == "cov" && len(items) > 0 && items[0].value.Kind == yaml.SequenceNode {
		r.needsShape(e)
	}
	if r.listed += len(items); r.listed > maxListed {
		r.fail(e.key, "the priors' lists hold more than %d numbers, with a table counted for each element, and half of cov; shorten them", maxListed)
		return nil
	}
	for _, item := range items {
		numbers = append(numbers, r.finite(entry{"each item of " + e.name, item.key, item.value}))
	}
	return numbers
}

// covarianceRow gives an element's row of a symmetric matrix, up to the diagonal.
func (r *reader) covarianceRow(matrix entry, in scope) []entry {
	rows := matrix.value.Content
	if matrix.value.Kind != yaml.SequenceNode || len(rows) != in.shape || slices.ContainsFunc(rows, func(row *yaml.Node) bool {
		return row.Kind != yaml.SequenceNode || len(row.Content) != in.shape
	}) {
		r.fail(matrix.value, "cov must be %d rows of %[1]d numbers, as in [[1, 0.5], [0.5, 1]] for shape: 2", in.shape)
		return nil
	}
	at := func(i, j int) float64 { return r.finite(entry{"each item of cov", rows[i], rows[i].Content[j]}) }
	for i, j := in.index, 0; j < i; j++ {
		if math.Abs(at(i, j)-at(j, i)) > 1e-6*math.Sqrt(math.Abs(at(i, i)*at(j, j))) {
			r.fail(rows[i], "cov must be symmetric, but row %d has %v where column %[1]d has %[3]v", i+1, at(i, j), at(j, i))
		}
	}
	return r.own(matrix, in).items()[:in.index+1]
}
