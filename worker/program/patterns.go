package program

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/nestling/nestling/internal/number"
	"github.com/nestling/nestling/runfile"
)

// logZero is what the classic codes print for -ln L or χ² at a rejected point.
const logZero = 1e30

// patterns find a call's values in what the program has written.
type patterns struct {
	match      pattern
	derived    []pattern
	reject     []*regexp.Regexp
	returns    runfile.Quantity
	occurrence string
}

type pattern struct {
	*regexp.Regexp
	label string
}

func newPatterns(program *runfile.Program, derivedNames []string) patterns {
	// The run file's reader has checked them. ^ and $ are the ends of a line.
	compile := func(text string) *regexp.Regexp { return regexp.MustCompile("(?m)" + text) }
	p := patterns{match: pattern{compile(program.Match), "match '" + program.Match + "'"}, returns: program.Returns, occurrence: program.Occurrence}
	for _, name := range derivedNames {
		text := program.Derived[name]
		p.derived = append(p.derived, pattern{compile(text), "the pattern of " + name + ", '" + text + "',"})
	}
	for _, text := range program.Reject {
		p.reject = append(p.reject, compile(text))
	}
	return p
}

func (p patterns) rejects(texts [][]byte) bool {
	return slices.ContainsFunc(p.reject, func(reject *regexp.Regexp) bool { return slices.ContainsFunc(texts, reject.Match) })
}

// logLike looks in the first of the texts that has a match, as do the others below.
func (p patterns) logLike(texts [][]byte) (float64, error) {
	value, err := p.find(p.match, texts)
	switch {
	case err != nil:
		return 0, err
	case math.IsNaN(value):
		return 0, errors.New("the program printed NaN")
	case p.returns == runfile.LogLike:
	// A penalty is not halved, so it still excludes its point, and its size can guide the search.
	case p.returns == runfile.ChiSquared && value < logZero:
		value /= -2
	default:
		value = -value
	}
	if math.IsInf(value, 1) {
		return 0, errors.New("the program printed an infinite likelihood")
	}
	return value, nil
}

func (p patterns) fillDerived(dst []float64, texts [][]byte) (err error) {
	for i := range dst {
		if dst[i], err = p.find(p.derived[i], texts); err != nil {
			return err
		}
	}
	return nil
}

func (p patterns) find(wanted pattern, texts [][]byte) (float64, error) {
	for _, text := range texts {
		matches := wanted.FindAllSubmatch(text, -1)
		switch {
		case len(matches) == 0:
			continue
		case p.occurrence == "first":
			matches = matches[:1]
		case p.occurrence == "last":
			matches = matches[len(matches)-1:]
		}
		field := bytes.TrimSpace(matches[0][1])
		value, ok := number.Parse(field)
		if !ok {
			return 0, fmt.Errorf("%s found %.40q, which is not a number", wanted.label, field)
		}
		for _, match := range matches[1:] {
			if other := bytes.TrimSpace(match[1]); !bytes.Equal(other, field) {
				return 0, fmt.Errorf("%s found both %.40q and %.40q; make it fit one line only, or set occurrence to first or last", wanted.label, field, other)
			}
		}
		return value, nil
	}
	return 0, fmt.Errorf("%s found nothing", wanted.label)
}
