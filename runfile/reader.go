package runfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// reader walks a YAML tree and keeps the first fault. After one its methods go
// on with zero values, so callers need not check each step.
type reader struct {
	name string
	// folder holds the run file. If it is empty, no other file may be read.
	folder string
	// subject opens each message while one parameter is being read.
	subject string
	// listed counts the numbers that the priors' lists have held.
	listed int
	err    *Error
}

func (r *reader) fail(node *yaml.Node, format string, values ...any) {
	r.failAt(node.Line, format, values...)
}

func (r *reader) failAt(line int, format string, values ...any) {
	if r.err == nil {
		r.err = &Error{r.name, line, r.subject + fmt.Sprintf(format, values...)}
	}
}

// entry is a key and its value. The zero entry is a key that is absent.
type entry struct {
	name       string
	key, value *yaml.Node
}

// given is false for a key that is absent or has no value.
func (e entry) given() bool { return e.value != nil && !isEmpty(e.value) }

// items gives the entries of a list, or the entry itself if it is not one.
func (e entry) items() []entry {
	if e.value.Kind != yaml.SequenceNode {
		return []entry{e}
	}
	items := make([]entry, len(e.value.Content))
	for i, item := range e.value.Content {
		items[i] = entry{e.name, item, item}
	}
	return items
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// entries lists a mapping in order, with what its merge keys (<<) bring in.
// Keys are compared after fold has been applied to them.
func (r *reader) entries(mapping entry, fold func(string) string) []entry {
	if !mapping.given() || r.err != nil {
		return nil
	}
	if mapping.value.Kind != yaml.MappingNode {
		r.fail(mapping.value, "%s must hold key: value entries, with a space after each colon, not %s",
			mapping.name, describe(mapping.value))
		return nil
	}
	content := mapping.value.Content
	lines := map[string]int{}
	for pair := range slices.Chunk(content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode {
			r.fail(key, "a key must be a name, not %s", describe(key))
		}
		if line, ok := lines[fold(key.Value)]; ok {
			r.fail(key, "%s is given twice, first on line %d; remove or rename the duplicate", quote(key.Value), line)
		}
		lines[fold(key.Value)] = key.Line
	}
	var entries []entry
	for pair := range slices.Chunk(content, 2) {
		e := entry{fold(pair[0].Value), pair[0], pair[1]}
		if e.key.ShortTag() != "!!merge" {
			entries = append(entries, e)
			continue
		}
		for _, source := range e.items() {
			for _, merged := range r.entries(source, fold) {
				if _, overridden := lines[merged.name]; !overridden {
					lines[merged.name] = merged.key.Line
					entries = append(entries, merged)
				}
			}
		}
	}
	return entries
}

// fields reads a mapping whose keys, in any letter case, are among known.
// refused gives the reason for each other key that users have cause to try.
func (r *reader) fields(mapping entry, known []string, refused map[string]string) map[string]entry {
	fields := map[string]entry{}
	for _, e := range r.entries(mapping, strings.ToLower) {
		if slices.Contains(known, e.name) {
			fields[e.name] = e
			continue
		}
		if reason, ok := refused[e.name]; ok {
			r.fail(e.key, "%s %s", quote(e.name), reason)
		} else {
			r.fail(e.key, "unknown key %s in %s; %s", quote(e.key.Value), mapping.name, keyAdvice(e.name, known))
		}
		break
	}
	return fields
}

func keyAdvice(key string, known []string) string {
	if _, isNumber := parseNumber(key); isNumber {
		return "a comma ends a value, so write numbers as 0.5 and 5000"
	}
	if strings.ContainsAny(key, ":=") {
		return "write each entry as key: value, with a space after the colon"
	}
	for _, block := range blocks {
		if slices.Contains(block.keys, key) {
			return "it belongs " + block.place
		}
	}
	return suggest(key, known)
}

// suggest names the nearest of the known words, and then all of them.
func suggest(word string, known []string) string {
	return fmt.Sprintf("did you mean %q? (choices: %s)", nearestOf(word, known), strings.Join(known, ", "))
}

func nearestOf(word string, known []string) string {
	word = shorten(word)
	distance := func(candidate string) float64 {
		edits := levenshtein.ComputeDistance(word, candidate)
		return float64(edits) / float64(max(len(word), len(candidate)))
	}
	nearest := known[0]
	for _, candidate := range known {
		if distance(candidate) < distance(nearest) {
			nearest = candidate
		}
	}
	if meant := synonyms[word]; slices.Contains(known, meant) {
		nearest = meant
	}
	return nearest
}

// synonyms are other programs' words, for which spelling is a poor guide.
var synonyms = map[string]string{
	"mean": "loc", "mu": "loc", "sd": "scale", "std": "scale", "sigma": "scale",
	"lower": "min", "upper": "max", "label": "latex", "gaussian": "norm", "flat": "uniform",
	"nu": "df", "student_t": "t", "size": "shape", "ordered": "sorted", "simplex": "dirichlet",
	"nlive": "live_points", "efr": "efficiency", "ceff": "constant_efficiency", "tol": "tolerance",
}

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "key: value entries"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case isEmpty(node):
		return "an empty value"
	}
	return quote(node.Value)
}

// quote makes a user's text safe and short enough for a message.
func quote(text string) string { return strconv.Quote(shorten(text)) }

func shorten(text string) string {
	if short := fmt.Sprintf("%.80s", text); len(short) < len(text) {
		return short + "…"
	}
	return text
}
