// Package lineproto runs programs that speak the line protocol: they read a point
// as a line of numbers, and answer with "@lnL VALUE [DERIVED...]" or "@error MESSAGE".
package lineproto

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/nestling/nestling/internal/number"
)

// MaxLineBytes is the longest line that a program may print on standard output.
const MaxLineBytes = 1 << 20

var errSharedLine = errors.New("@grad and @lnL are on one line; print @grad on a line of its own, before its @lnL")

type marker int

const (
	chatter marker = iota
	markLogLike
	markGradient
	markError
	markParams
	markID
	markPacked
	markExact
	markReady
)

var markerWords = [...]string{
	markLogLike: "lnL", markGradient: "grad", markError: "error", markParams: "params", markID: "id", markPacked: "packed",
	markExact: "exact", markReady: "ready",
}

// findMarker splits a line at its first marker. Only answers and gradients are markers once the
// program has given one.
func findMarker(line []byte, answered bool) (before []byte, mark marker, after []byte) {
	last := markReady
	if answered {
		last = markError
	}
	for at := 0; ; at++ {
		next := bytes.IndexByte(line[at:], '@')
		if next < 0 {
			return line, chatter, nil
		}
		at += next
		for mark := markLogLike; mark <= last; mark++ {
			word, rest := markerWords[mark], line[at+1:]
			if len(rest) >= len(word) && string(rest[:len(word)]) == word && endsMarker(mark, rest[len(word):]) {
				return line[:at], mark, rest[len(word):]
			}
		}
	}
}

// endsMarker tells a marker from the start of a longer word, as in a mail address.
func endsMarker(mark marker, rest []byte) bool {
	if len(rest) == 0 || isBlank(rest[0]) {
		return true
	}
	c := rest[0]
	switch mark {
	case markLogLike, markGradient: // A Fortran field may leave no room for a blank.
		return c != '_' && (c|0x20 < 'a' || c|0x20 > 'z')
	case markError:
		return c == ':'
	}
	return false
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

func nextField(text []byte) (field, rest []byte) {
	start := 0
	for start < len(text) && isBlank(text[start]) {
		start++
	}
	end := start
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	return text[start:end], text[end:]
}

// parseAnswer reads what follows "@lnL", and fills derived. A point that is
// excluded, or whose value is no use, needs no derived values.
func parseAnswer(text []byte, derived []float64) (float64, error) {
	logLike, count := 0.0, 0
	for field, rest := nextField(text); len(field) > 0; field, rest = nextField(rest) {
		value, ok := number.Parse(field)
		switch {
		case !ok && bytes.HasPrefix(field, []byte("@grad")):
			return 0, errSharedLine
		case !ok:
			return 0, fmt.Errorf("%.40q is not a number, in the answer %.200q", field, "@lnL"+string(text))
		case count == 0:
			logLike = value
		case count <= len(derived):
			derived[count-1] = value
		}
		count++
	}
	switch {
	case count == 0:
		return 0, errors.New("the answer @lnL has no value")
	case count-1 != len(derived) && finite(logLike):
		return 0, fmt.Errorf("the answer %.200q has %d derived values after ln L, but the run has %d derived parameters",
			"@lnL"+string(text), count-1, len(derived))
	}
	return logLike, nil
}

// parseGradient reads what follows "@grad".
func parseGradient(text []byte, gradient []float64) error {
	fields := bytes.Fields(text)
	if len(fields) != len(gradient) {
		return fmt.Errorf("@grad has %d values, but a point has %d; give one for each, fixed parameters too", len(fields), len(gradient))
	}
	for i, field := range fields {
		var ok bool
		if gradient[i], ok = number.Parse(field); !ok {
			return fmt.Errorf("%.40q is not a number, after @grad", field)
		}
	}
	return nil
}

// appendRequest writes a point in the fewest digits that read back exactly. Whole
// numbers have no exponent, so that a program can read them as integers.
func appendRequest(dst []byte, point []float64, order []int) []byte {
	for i, value := range point {
		if order != nil {
			value = point[order[i]]
		}
		format := byte('g')
		if size := math.Abs(value); size >= 1 && size < 1e18 {
			format = 'f'
		}
		dst = append(strconv.AppendFloat(dst, value, format, -1, 64), ' ')
	}
	dst[len(dst)-1] = '\n'
	return dst
}
