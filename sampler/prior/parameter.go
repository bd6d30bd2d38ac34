// Package prior maps the unit cube, where samplers work, to the parameters
// that a likelihood receives. Distributions have the names and arguments of
// scipy.stats, and each is applied through its quantile function. Parents are
// mapped before the priors that name them, so the cube's own prior is always flat.
package prior

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind says where a parameter's value comes from.
type Kind string

// The kinds of parameter.
const (
	Sampled Kind = "sampled" // Drawn from its prior.
	Fixed   Kind = "fixed"   // The same in every call.
	Derived Kind = "derived" // Returned by the likelihood.
)

// Limits on a parameter's text, in characters.
const (
	MaxNameLength  = 128
	MaxLaTeXLength = 512
)

// Parameter is one entry of a run file's params. Exactly one of Prior, Value
// and Derived is set.
type Parameter struct {
	Name string `json:"name"`
	// Vector names the vector of which this is element Index, counting from 0. A
	// vector's elements are consecutive.
	Vector string `json:"vector,omitempty"`
	Index  int    `json:"index,omitempty"`
	// LaTeX is a label for math mode, without dollar signs. It may be empty.
	LaTeX   string        `json:"latex,omitempty"`
	Prior   *Distribution `json:"prior,omitempty"`
	Value   *float64      `json:"value,omitempty"`
	Derived bool          `json:"derived,omitempty"`
	// Periodic makes the two ends of a bounded prior the same place.
	Periodic bool `json:"periodic,omitempty"`
	// Sorted puts the elements of a vector, which have one prior, in rising order.
	Sorted bool `json:"sorted,omitempty"`
	// Quick means that a call is cheap if only such parameters have changed.
	Quick bool `json:"quick,omitempty"`
	// Ref is a guess at the posterior's center, and Proposal at its width. They
	// say where to look first, and do not bear on the result.
	Ref      *float64 `json:"ref,omitempty"`
	Proposal *float64 `json:"proposal,omitempty"`
	// Min and Max state the range of a derived parameter, for plots. They cut
	// nothing.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`

	support *interval // Of a prior that names parents. NewSpace finds it.
}

// Kind says whether the parameter is sampled, fixed or derived.
func (p Parameter) Kind() Kind {
	switch {
	case p.Prior != nil:
		return Sampled
	case p.Value != nil:
		return Fixed
	}
	return Derived
}

// Integer reports whether the parameter is sampled from whole numbers.
func (p Parameter) Integer() bool { return p.Prior != nil && p.Prior.Name == "randint" }

// Bounds returns the least and the greatest value of a valid parameter, or an
// infinity where there is none. One that has parents must come from a Space.
func (p Parameter) Bounds() (lower, upper float64) {
	lower, upper = math.Inf(-1), math.Inf(1)
	switch p.Kind() {
	case Sampled:
		if p.support != nil {
			return p.support.lower, p.support.upper
		}
		if law, err := p.Prior.law(); err == nil {
			return law.lower, law.upper
		}
	case Fixed:
		return *p.Value, *p.Value
	case Derived:
		if p.Min != nil {
			lower = *p.Min
		}
		if p.Max != nil {
			upper = *p.Max
		}
	}
	return lower, upper
}

// Validate says what is wrong with the parameter, without naming it.
func (p Parameter) Validate() error {
	if err := p.validateText(); err != nil {
		return err
	}
	if (p.Prior != nil && p.Value != nil) || p.Derived != (p.Kind() == Derived) {
		return errors.New("give exactly one of prior, value and derived: true")
	}
	if p.Prior != nil {
		if err := p.Prior.Validate(); err != nil {
			return err
		}
	}
	if err := p.validateElement(); err != nil {
		return err
	}
	for _, number := range []*float64{p.Value, p.Min, p.Max, p.Ref, p.Proposal} {
		if number != nil && !finite(*number) {
			return fmt.Errorf("%v is not a finite number", *number)
		}
	}
	lower, upper := p.Bounds()
	switch {
	case !p.Derived && (p.Min != nil || p.Max != nil):
		return errors.New("min and max here describe only a derived parameter; to bound a sampled one, put them inside prior")
	case p.Derived && lower >= upper:
		return fmt.Errorf("min (%v) must be less than max (%v)", lower, upper)
	case p.Periodic && !p.Mapped() && (p.Prior == nil || p.Prior.Parents == nil) && (p.Value != nil || !finite(upper-lower)):
		return errors.New("a periodic parameter needs a range with two ends, such as prior: {min: 0, max: 360}")
	case p.Periodic && p.Integer():
		return errors.New("an integer parameter cannot be periodic; remove periodic")
	}
	return nil
}

func (p Parameter) validateText() error {
	// Chain files part names by white space, and give * and ? a meaning.
	reserved := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) || r == '*' || r == '?' }
	breaksLine := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
	switch {
	case p.Name == "" || utf8.RuneCountInString(p.Name) > MaxNameLength:
		return fmt.Errorf("a name must have from 1 to %d characters", MaxNameLength)
	case !utf8.ValidString(p.Name) || strings.ContainsFunc(p.Name, reserved):
		return errors.New("a name cannot hold spaces, invisible characters, * or ?; use latex for the label")
	case utf8.RuneCountInString(p.LaTeX) > MaxLaTeXLength:
		return fmt.Errorf("latex is longer than the limit of %d characters", MaxLaTeXLength)
	case strings.ContainsFunc(p.LaTeX, breaksLine):
		return errors.New(`latex holds a control character; write it in single quotes, since double quotes turn the \t of \theta into a tab`)
	}
	return nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
