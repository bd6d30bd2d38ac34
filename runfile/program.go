package runfile

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/sampler/prior"
)

const (
	maxPatternLength = 1000
	maxLinks         = 1000
)

var programKeys = []string{"run", "template", "file", "match", "returns", "occurrence", "reject", "derived", "output", "link"}

// Program is an unchanged code that is run once for each point.
type Program struct {
	// Run is a program and its arguments, to start with no shell.
	Run []string `json:"run"`
	// Template and Link are as they were written. File.Path resolves them.
	Template string   `json:"template,omitempty"`
	Link     []string `json:"link,omitempty"`
	// File, the filled template, and Output are paths within the scratch folder.
	File   string `json:"file,omitempty"`
	Output string `json:"output,omitempty"`

	// Match and each of Derived is a pattern with one group, which holds a number.
	Match   string            `json:"match"`
	Derived map[string]string `json:"derived,omitempty"`
	Reject  []string          `json:"reject,omitempty"`
	Returns Quantity          `json:"returns"`
	// Occurrence is "first" or "last". If it is empty, all matches have to agree.
	Occurrence string `json:"occurrence,omitempty"`
}

// Quantity is what a program prints.
type Quantity string

// The quantities that a program can print.
const (
	LogLike      Quantity = "lnL"
	MinusLogLike Quantity = "minus_lnL"
	ChiSquared   Quantity = "chi2"
)

// LinkName is where a link stands in the scratch folder: at its own path if that
// is below the run file, and otherwise under its last name.
func LinkName(link string) string {
	if filepath.IsLocal(link) {
		return filepath.Clean(link)
	}
	return filepath.Base(link)
}

func (r *reader) program(block entry) *Program {
	fields := r.fields(block, programKeys, nil)
	for _, required := range [][2]string{
		{"run", `the command, such as run: "./code {file}"`},
		{"match", `a pattern for the number, such as match: 'chi2 = (\S+)'`},
		{"returns", "what that number is: lnL, minus_lnL or chi2"},
	} {
		if !fields[required[0]].given() {
			r.fail(block.key, "program needs %s: %s", required[0], required[1])
		}
	}
	if r.err != nil {
		return nil
	}
	p := &Program{Run: r.command(fields["run"]), Match: r.pattern(fields["match"], true), Returns: r.quantity(fields["returns"])}
	if e := fields["occurrence"]; e.given() {
		p.Occurrence = r.choice(e, []string{"first", "last"})
	}
	if e := fields["reject"]; e.given() {
		for _, item := range e.items() {
			p.Reject = append(p.Reject, r.pattern(item, false))
		}
	}
	for _, e := range r.entries(fields["derived"], func(name string) string { return name }) {
		if p.Derived == nil {
			p.Derived = map[string]string{}
		}
		p.Derived[e.name] = r.pattern(e, true)
	}
	r.scratchFiles(p, fields)
	return p
}

func (r *reader) quantity(e entry) Quantity {
	for _, quantity := range []Quantity{LogLike, MinusLogLike, ChiSquared} {
		if strings.EqualFold(r.word(e), string(quantity)) {
			return quantity
		}
	}
	r.fail(e.value, "returns must be lnL, minus_lnL or chi2, not %s", describe(e.value))
	return ""
}

func (r *reader) pattern(e entry, capturing bool) string {
	text := r.text(e)
	if len(text) > maxPatternLength {
		r.fail(e.value, "%s is longer than the limit of %d characters", quote(e.name), maxPatternLength)
		return ""
	}
	switch compiled, err := regexp.Compile(text); {
	case err != nil:
		r.fail(e.value, `%s is not a regular expression (%v); put \ before a bracket or star that is part of the text`, quote(e.name), err)
	case capturing && compiled.NumSubexp() != 1:
		r.fail(e.value, `%s needs one group around the number, as in 'chi2 = (\S+)', and has %d; write \( for a bracket in the text, `+
			`and (?:...) for any other group`, quote(e.name), compiled.NumSubexp())
	case !capturing && compiled.MatchString(""):
		r.fail(e.value, "%s matches any output; give words that the program prints only for a rejected point", quote(e.name))
	}
	return text
}

// scratchFiles reads what stands in a scratch folder. Nothing may lie within a
// link, where it would be the user's own file, and shared by all calls.
func (r *reader) scratchFiles(p *Program, fields map[string]entry) {
	var taken []string
	claim := func(node *yaml.Node, name string) string {
		name = filepath.Clean(name)
		if !filepath.IsLocal(name) || name == "." {
			r.fail(node, "%s is not a name within the scratch folder; each call needs files of its own, so give a relative path", quote(name))
		}
		for _, other := range taken {
			if strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/") {
				r.fail(node, "%s and %s overlap in the scratch folder; the filled template, the output and each link need places of their own",
					quote(other), quote(name))
			}
		}
		taken = append(taken, name)
		return name
	}
	if e := fields["file"]; e.given() {
		p.File = r.path(e)
		if !fields["template"].given() {
			r.fail(e.key, "file is the name of the filled template, so it needs a template")
		}
	}
	if e := fields["template"]; e.given() {
		p.Template = r.path(e)
		p.File = claim(e.value, cmp.Or(p.File, filepath.Base(p.Template)))
	}
	if e := fields["output"]; e.given() {
		p.Output = claim(e.value, r.path(e))
	}
	if e := fields["link"]; e.given() {
		if len(e.items()) > maxLinks {
			r.fail(e.key, "link has more than %d entries; link the folder that holds them", maxLinks)
			return
		}
		for _, item := range e.items() {
			p.Link = append(p.Link, r.path(item))
			claim(item.value, LinkName(r.path(item)))
		}
	}
}

// checkDerived holds a program's patterns against the derived parameters.
func (r *reader) checkDerived(block entry, program *Program, space *prior.Space) {
	names := space.DerivedNames()
	for _, name := range names {
		if program.Derived[name] == "" {
			r.fail(block.key, `the derived parameter %s has no pattern; add one to program, as in derived: {%s: 'value = (\S+)'}`, quote(name), shorten(name))
		}
	}
	for _, name := range program.derivedNames() {
		if !slices.Contains(names, name) {
			r.fail(block.key, "program has a pattern for %s, which is not a derived parameter; add it to params with derived: true", quote(name))
		}
	}
}
