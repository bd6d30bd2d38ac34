package summary

import (
	"math"
	"strconv"
	"strings"

	"github.com/nestling/nestling/report/posterior"
)

// rounding writes numbers to the second significant digit of an error.
type rounding struct {
	exact    bool // There is no error to round to.
	place    int  // Power of ten of the last digit.
	exponent int  // Power of ten that is factored out, or 0.
}

func newRounding(value, spread Number) rounding {
	if !(spread > 0) || !spread.finite() || !value.finite() {
		return rounding{exact: true}
	}
	size := exponentOf(max(math.Abs(float64(value)), float64(spread)))
	// A float64 holds no more than 17 digits, however small the error.
	r := rounding{place: max(exponentOf(float64(spread))-1, size-16)}
	if size < -4 || size >= 12 || size >= 6 && r.place > 0 {
		r.exponent = size
	}
	return r
}

// exponentOf is the power of ten of x, once rounded to two digits.
func exponentOf(x float64) int {
	_, digits, _ := strings.Cut(strconv.FormatFloat(x, 'e', 1, 64), "e")
	exponent, _ := strconv.Atoi(digits)
	return exponent
}

// scaled divides by the power of ten that is factored out. It takes two steps if
// that power is too small for a float64 to hold well.
func (r rounding) scaled(x Number) Number {
	first := max(r.exponent, -300)
	return x / Number(math.Pow10(first)) / Number(math.Pow10(r.exponent-first))
}

// mantissa writes x without the power of ten that is factored out.
func (r rounding) mantissa(x Number) string {
	scaled, decimals := float64(r.scaled(x)), r.exponent-r.place
	if decimals < 0 {
		unit := math.Pow10(-decimals)
		scaled, decimals = math.Round(scaled/unit)*unit, 0
	}
	text := strconv.FormatFloat(scaled, 'f', decimals, 64)
	if strings.Trim(text, "-0.") == "" {
		return strings.TrimPrefix(text, "-")
	}
	return text
}

func (r rounding) value(x Number) string {
	switch {
	case !x.finite():
		return "n/a"
	case r.exact || !r.scaled(x).finite():
		return strconv.FormatFloat(float64(x), 'g', 12, 64)
	case r.exponent != 0:
		return r.mantissa(x) + "e" + strconv.Itoa(r.exponent)
	}
	return r.mantissa(x)
}

// spread writes an error. Nobody can count the zeros of 0.00000000010, so one
// that is tiny beside its value gets an exponent of its own.
func (r rounding) spread(x Number) string {
	if r.exact || !(x > 0) || !x.finite() || r.exponent-r.place <= 6 {
		return r.value(x)
	}
	exponent := exponentOf(float64(x))
	return rounding{place: exponent - 1, exponent: exponent}.value(x)
}

// WithError writes value ± spread, or the value alone if it has no spread.
func WithError(value, spread Number) string {
	r := newRounding(value, spread)
	if r.exact {
		return r.value(value)
	}
	return r.value(value) + " ± " + r.spread(spread)
}

// quantileRounding rounds the median, the intervals and the best fit. A heavy
// tail can make the sd far larger than the 68% interval, which must still show.
func (p Parameter) quantileRounding() rounding {
	if p.Integer {
		return rounding{}
	}
	spread := p.SD
	if half := (p.Interval68.Upper - p.Interval68.Lower) / 2; half > 0 && half < 0.75*spread {
		spread = half
	}
	return newRounding(p.Median, spread)
}

// end writes one end of an interval, or the best fit, with at least two
// significant digits if the parameter keeps to one sign and the end is far
// nearer to zero than the rest.
func (p Parameter) end(x Number) string {
	r := p.quantileRounding()
	size := Number(math.Abs(float64(x)))
	if own := newRounding(x, size); !p.Integer && !r.exact && !own.exact && own.place < r.place &&
		p.Interval95.Lower*p.Interval95.Upper >= 0 {
		r = own
	}
	return r.value(x)
}

func (p Parameter) interval(i Interval) string {
	switch {
	case !i.Lower.finite() || !i.Upper.finite():
		return "n/a"
	case i.Kind == posterior.Unconstrained:
		return "unconstrained"
	case i.Kind == posterior.UpperLimit:
		return p.relation("< ", "≤ ") + p.end(i.Upper)
	case i.Kind == posterior.LowerLimit:
		return p.relation("> ", "≥ ") + p.end(i.Lower)
	}
	return "[" + p.end(i.Lower) + ", " + p.end(i.Upper) + "]"
}

// relation picks the sign of a limit: an integer's limit is an allowed value.
func (p Parameter) relation(strict, inclusive string) string {
	if p.Integer {
		return inclusive
	}
	return strict
}
