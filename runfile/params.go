package runfile

import (
	"errors"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/sampler/prior"
)

// Cobaya's renames are aliases for other codes, and are passed over.
var parameterKeys = []string{"prior", "value", "derived", "latex", "periodic", "quick", "min", "max", "ref", "proposal", "renames", "drop", "shape", "sorted"}

var refusedParameterKeys = map[string]string{
	"dist":  "belongs inside prior, as in prior: {dist: norm, loc: 0, scale: 1}",
	"loc":   "belongs inside prior, as in prior: {dist: norm, loc: 0, scale: 1}",
	"scale": "belongs inside prior, as in prior: {dist: norm, loc: 0, scale: 1}",
}

const functionRemedy = "is a Python function, which nestling cannot run; compute it in the likelihood, " +
	"and to record it, return it and write derived: true"

func (r *reader) params(block entry) *prior.Space {
	entries, keys := r.parameterEntries(block)
	shapes, declared := r.shapes(entries), map[string]entry{}
	var parameters []prior.Parameter
	for _, e := range entries {
		r.subject = "parameter " + quote(e.name) + ": "
		for in := (scope{shapes: shapes, shape: shapes[e.name]}); in.index < max(in.shape, 1) && r.err == nil; in.index++ {
			p := r.parameter(e, keys, in)
			if in.shape > 0 {
				p = p.Element(in.index)
			}
			if err := p.Validate(); err != nil {
				r.fail(e.key, "%v", err)
			}
			parameters, declared[p.Name] = append(parameters, p), e
		}
	}
	r.subject = ""
	space, err := prior.NewSpace(parameters)
	if fault, ok := errors.AsType[*prior.ParameterError](err); ok {
		r.fail(declared[fault.Parameter.Name].key, "%v", err)
	} else if err != nil {
		r.fail(block.key, "%v", err)
	}
	return space
}

// parameterEntries lists the parameters by name, with the keys that each may
// have. They are a mapping, or a list, which keeps its order in JSON too.
// That is how nestling writes them, with an entry for each element of a vector.
func (r *reader) parameterEntries(block entry) ([]entry, []string) {
	if block.value.Kind != yaml.SequenceNode {
		return r.entries(block, func(name string) string { return name }), parameterKeys
	}
	var entries []entry
	lines := map[string]int{}
	for _, item := range block.items() {
		fields := r.entries(item, strings.ToLower)
		i := slices.IndexFunc(fields, func(e entry) bool { return e.name == "name" })
		if i < 0 {
			r.fail(item.value, "this list item has no name; write each parameter as NAME: {...}, with no dash before it")
			break
		}
		item.name = r.text(fields[i])
		if line, ok := lines[item.name]; ok {
			r.fail(item.value, "%s is given twice, first on line %d; remove or rename the duplicate", quote(item.name), line)
		}
		lines[item.name] = item.value.Line
		entries = append(entries, item)
	}
	return entries, slices.Concat(parameterKeys, []string{"name", "vector", "index"})
}

func (r *reader) parameter(e entry, keys []string, in scope) prior.Parameter {
	p := prior.Parameter{Name: e.name}
	switch {
	case r.isMisplaced(e):
	case !e.given():
		p.Derived = true
	case e.value.Kind == yaml.ScalarNode:
		p.Value = r.fixedValue(entry{"value", e.key, e.value})
	case e.value.Kind == yaml.SequenceNode:
		if !slices.Contains([]int{2, 4, 5}, len(e.value.Content)) {
			r.fail(e.value, "a list must be [min, max], or Cobaya's [min, max, ref mean, ref sd] with an optional proposal")
			break
		}
		for _, item := range e.items() {
			r.number(entry{"each item", item.key, item.value})
		}
		p.Prior = r.uniform(e.value, in)
		if items := e.items(); len(items) > 2 {
			p.Ref, p.Proposal = new(r.finite(items[2])), new(r.finite(items[len(items)-1]))
		}
	default:
		r.describeParameter(&p, r.fields(entry{"its entry", e.key, e.value}, keys, refusedParameterKeys), in)
	}
	return p
}

// isMisplaced catches a parameter's key that has lost its indentation, which
// would otherwise become a fixed parameter and shift the likelihood's inputs.
func (r *reader) isMisplaced(e entry) bool {
	misplaced := slices.Contains([]string{"prior", "ref", "proposal", "latex", "renames"}, e.name)
	if misplaced {
		r.fail(e.key, "this is a key of a parameter, not a name for one; indent it under the parameter")
	}
	return misplaced
}

func (r *reader) describeParameter(p *prior.Parameter, fields map[string]entry, in scope) {
	for _, key := range []string{"value", "ref", "proposal", "min", "max"} {
		fields[key] = r.own(fields[key], in)
	}
	if e := fields["vector"]; e.given() {
		p.Vector, p.Index = r.text(e), r.count(fields["index"], 0, MaxParameters)
	}
	if e := fields["prior"]; e.key != nil {
		p.Prior = r.prior(e, in)
	}
	if e := fields["value"]; e.key != nil {
		p.Value = r.fixedValue(e)
	}
	p.Derived = p.Prior == nil && p.Value == nil
	if e := fields["derived"]; e.given() {
		if isFunction(e) {
			r.fail(e.value, "derived %s", functionRemedy)
		}
		// Beside a fixed value, derived only asks Cobaya to record it.
		if r.boolean(e, false) != p.Derived && p.Value == nil {
			r.fail(e.key, "give exactly one of prior, value and derived: true")
		}
	}
	if e := fields["drop"]; r.boolean(e, false) {
		r.fail(e.key, "drop is not supported, since the likelihood receives every sampled and fixed parameter; "+
			"remove it, and convert the parameter in the likelihood")
	}
	if e := fields["latex"]; e.given() {
		p.LaTeX = strings.TrimRight(r.text(e), " \n")
		if inner := strings.Trim(p.LaTeX, "$"); p.LaTeX == "$"+inner+"$" && !strings.Contains(inner, "$") {
			p.LaTeX = strings.TrimRight(inner, " ")
		}
	}
	r.guess(p, fields["ref"], fields["proposal"])
	p.Periodic = r.boolean(fields["periodic"], false)
	p.Sorted = r.boolean(fields["sorted"], false)
	p.Quick = r.boolean(fields["quick"], false)
	if p.Quick && p.Prior == nil {
		r.fail(fields["quick"].key, "only a sampled parameter can be quick; remove it")
	}
	p.Min, p.Max = r.optionalBound(fields["min"], -1), r.optionalBound(fields["max"], 1)
}

// optionalBound is nil if the bound is absent, or the infinity of its side.
func (r *reader) optionalBound(e entry, side int) *float64 {
	if !e.given() || math.IsInf(r.number(e), side) {
		return nil
	}
	return new(r.number(e))
}

func isFunction(e entry) bool {
	return strings.HasPrefix(strings.TrimSpace(e.value.Value), "lambda") || strings.Contains(e.value.Value, "import_module")
}

func (r *reader) fixedValue(e entry) *float64 {
	if isFunction(e) {
		r.fail(e.value, "value %s", functionRemedy)
	}
	return new(r.finite(e))
}

// uniform reads a prior from the first two items of a list.
func (r *reader) uniform(list *yaml.Node, in scope) *prior.Distribution {
	d := prior.Uniform(0, 0)
	clear(d.Arguments)
	for i, name := range []string{"min", "max"} {
		r.argument(d, entry{name, list.Content[i], list.Content[i]}, in)
	}
	return d
}

func (r *reader) prior(block entry, in scope) *prior.Distribution {
	if block.value.Kind == yaml.SequenceNode && len(block.value.Content) == 2 {
		return r.uniform(block.value, in)
	}
	if block.value.Kind != yaml.MappingNode {
		r.fail(block.key, "prior must be {min: A, max: B}, [A, B] or {dist: NAME, ...}, not %s", describe(block.value))
		return nil
	}
	d := &prior.Distribution{Name: "uniform", Arguments: map[string]float64{}}
	entries := r.entries(block, strings.ToLower)
	for _, e := range entries {
		if e.name == "dist" {
			d.Name = r.choice(e, append(prior.DistributionNames(), prior.ByWorker))
		}
	}
	block.name = "a " + d.Name + " " + block.name
	fields := r.fields(block, append(prior.ArgumentNames(d.Name), "dist"), refusedArguments(d.Name))
	for _, e := range entries {
		if e.name != "dist" {
			r.argument(d, e, in)
		}
	}
	if d.Name == "truncnorm" {
		removeOpenCuts(d)
	}
	if err := d.Validate(); err != nil {
		at := block.key
		if fault, ok := errors.AsType[*prior.ArgumentError](err); ok && fields[fault.Argument].key != nil {
			at = fields[fault.Argument].key
		}
		r.fail(at, "%v", err)
	}
	return d
}

func refusedArguments(distribution string) map[string]string {
	reason := "cannot bound a " + distribution + " prior; use loc and scale, or dist: truncnorm for a normal with cuts"
	if distribution == "randint" {
		reason = "is not an argument of randint; give low and high, where high is one more than the greatest value"
	}
	return map[string]string{"min": reason, "max": reason}
}

func removeOpenCuts(d *prior.Distribution) {
	for name, side := range map[string]int{"a": -1, "min": -1, "b": 1, "max": 1} {
		if math.IsInf(d.Arguments[name], side) {
			delete(d.Arguments, name)
		}
	}
}
