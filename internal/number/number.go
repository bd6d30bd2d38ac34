// Package number reads a number as C, Python, Julia and Fortran print it.
package number

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Parse takes Fortran's exponents too: 1d-3, 1q-3, and 1.0-300, which has no room for
// its letter. A value too large for a float64 is infinite.
func Parse[Text string | []byte](field Text) (float64, bool) {
	var room [48]byte
	text := room[:0]
	for i := range len(field) {
		c := field[i]
		afterDigit := i > 0 && (field[i-1] >= '0' && field[i-1] <= '9' || field[i-1] == '.')
		switch {
		case c == '_' || c|0x20 == 'x': // ParseFloat would take Go's own literals.
			return 0, false
		case afterDigit && (c|0x20 == 'd' || c|0x20 == 'q'):
			c = 'e'
		case afterDigit && (c == '+' || c == '-'):
			if len(field)-i < 4 {
				return 0, false
			}
			text = append(text, 'e')
		}
		text = append(text, c)
	}
	value, err := strconv.ParseFloat(string(text), 64)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return value, true
	}
	return math.NaN(), strings.EqualFold(strings.TrimLeft(string(field), "+-"), "nan")
}

// ParseTyped is Parse for what people type, in which 1-300 is a range or a date.
// It also takes the minus sign of a figure copied from a paper.
func ParseTyped(text string) (float64, bool) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX_") {
		return value, true // Tables have millions of these.
	}
	text = strings.ReplaceAll(text, "−", "-")
	if sign := strings.LastIndexAny(text, "+-"); sign > 0 && !strings.ContainsAny(text[sign-1:sign], "eEdD") || strings.ContainsAny(text, "qQ") {
		return 0, false
	}
	return Parse(text)
}
