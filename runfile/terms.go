package runfile

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nestling/nestling/sampler/prior"
)

// MaxTerms is the most terms of a likelihood.
const MaxTerms = 64

var termKeys = append([]string{"name", "params"}, likelihoodKeys...)

// Term is one of the likelihoods in a sum.
type Term struct {
	Name string `json:"name"`
	// Params are those that it receives, in order, and the derived ones that it returns.
	Params []string `json:"params"`
	Source
}

// ChiSquared names the derived parameter that holds -2 times the term's ln L.
func (t *Term) ChiSquared() string { return "chi2_" + t.Name }

// MarshalJSON writes a sum as the list that a run file has.
func (l Likelihood) MarshalJSON() ([]byte, error) {
	if len(l.Terms) > 0 {
		return json.Marshal(l.Terms)
	}
	return json.Marshal(l.Source)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (l *Likelihood) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &l.Source)
	}
	var terms []Term
	err := json.Unmarshal(data, &terms)
	*l = sumOf(terms)
	return err
}

// sumOf gives a sum the cost of its dearest term, since they run side by side.
func sumOf(terms []Term) Likelihood {
	l := Likelihood{Terms: terms}
	for _, t := range terms {
		if t.Emulator == "" {
			l.Cost = max(l.Cost, t.Cost)
		}
		if t.OnFailure == StopOnFailure {
			l.OnFailure = StopOnFailure
		}
	}
	return l
}

// Parts gives a file for each term, which has only its source and its parameters.
// A likelihood that is not a sum is its own one part.
func (f *File) Parts() []*File {
	if len(f.Likelihood.Terms) == 0 {
		return []*File{f}
	}
	var parts []*File
	for _, t := range f.Likelihood.Terms {
		part := *f
		part.Likelihood = Likelihood{Source: t.Source}
		part.Params, _ = f.Params.Subspace(t.Params) // The reader has checked it.
		parts = append(parts, &part)
	}
	return parts
}

// terms reads a sum, and adds each term's χ² to the parameters.
func (r *reader) terms(block entry, file *File) {
	if count := len(block.value.Content); count == 0 || count > MaxTerms {
		r.fail(block.key, "likelihood must list from 1 to %d terms, not %d", MaxTerms, count)
	}
	if r.err != nil {
		return
	}
	var terms []Term
	parameters, users := file.Params.Parameters(), map[string]int{}
	for _, item := range block.items() {
		t := r.term(item, file.Params)
		if r.err != nil {
			return
		}
		if users[t.ChiSquared()] > 0 {
			r.fail(item.value, "the name %s is taken, or %s is listed as a term's own; rename the term", quote(t.Name), t.ChiSquared())
		}
		for _, name := range append(t.Params, t.ChiSquared()) {
			users[name]++
		}
		if !slices.ContainsFunc(parameters, func(p prior.Parameter) bool { return p.Name == t.ChiSquared() && p.Derived }) {
			parameters = append(parameters, prior.Parameter{Name: t.ChiSquared(), Derived: true})
		}
		terms = append(terms, t)
	}
	for _, axis := range file.Params.Axes() {
		if axis.Parent { // It acts through the priors that name it.
			users[axis.Name]++
		}
	}
	for _, p := range parameters {
		switch {
		case p.Mapped():
			r.fail(block.key, "a worker maps %s, which the other terms would not know of; give it a prior in this file", quote(p.Name))
		case p.Prior != nil && users[p.Name] == 0:
			r.fail(block.key, "no term receives %s; list it in the params of one, or remove it", quote(p.Name))
		case p.Derived && users[p.Name] != 1:
			r.fail(block.key, "%d terms list the derived parameter %s; list it in the params of the one that returns it", users[p.Name], quote(p.Name))
		}
	}
	var err error
	if file.Params, err = prior.NewSpace(parameters); err != nil {
		r.fail(block.key, "%v; rename the term", err)
	}
	file.Likelihood = sumOf(terms)
}

func (r *reader) term(item entry, space *prior.Space) Term {
	item.name = "a term of likelihood"
	fields := r.fields(item, termKeys, nil)
	if !fields["name"].given() {
		r.fail(item.value, "this term has no name; write each as - {name: bao, command: python3 bao.py}")
		return Term{}
	}
	t := Term{Name: r.text(fields["name"]), Params: space.InputNames()}
	if t.Name == "" || strings.ContainsAny(t.Name, `/\`) || strings.HasPrefix(t.Name, ".") { // It names a folder of logs.
		r.fail(fields["name"].value, "a term cannot be named %s; use letters, digits and underscores", quote(t.Name))
	}
	r.subject = "term " + quote(t.Name) + ": "
	defer func() { r.subject = "" }()
	t.Source = r.sourceOf(item, fields)
	if t.Emulator != "" && !t.OnEmulator() {
		r.fail(item.value, "in a sum, an emulator cannot stand beside another source; keep one")
	}
	if e := fields["params"]; e.given() {
		t.Params = nil
		for _, name := range e.items() {
			t.Params = append(t.Params, space.Expand(r.text(name))...)
		}
	}
	own, err := space.Subspace(t.Params)
	if err != nil {
		r.fail(item.value, "%v", err)
	} else if r.err == nil && t.Program != nil {
		r.checkDerived(item, t.Program, own)
	}
	return t
}
