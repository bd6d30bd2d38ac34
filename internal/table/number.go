package table

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/nestling/nestling/internal/number"
)

// marks records which decimal marks a table's cells show beyond doubt.
type marks struct{ point, comma bool }

var (
	respelling = strings.NewReplacer("−", "-", "\u00a0", " ", "\u202f", " ", "’", "'")
	// A doubtful number's one mark may be decimal, or part the thousands.
	doubtful   = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	withPoint  = regexp.MustCompile(`^[+-]?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	withComma  = regexp.MustCompile(`^[+-]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d+)?([eE][+-]?\d+)?$`)
	pointPlain = strings.NewReplacer(",", "", " ", "", "'", "")
	commaPlain = strings.NewReplacer(".", "", " ", "", "'", "", ",", ".")

	errDoubtful = errors.New("may have a decimal mark or a thousands separator; save the table with decimal points and no such separators")
)

func isDoubtful(text string) bool {
	return len(text) >= 5 && len(text) <= 8 && (text[len(text)-4] == '.' || text[len(text)-4] == ',') && doubtful.MatchString(text)
}

// parse reads a number as Fortran, spreadsheets and most of Europe write it.
func (m marks) parse(text string) (float64, error) {
	if x, ok := number.ParseTyped(text); ok && !m.comma {
		return x, nil
	}
	text = respelling.Replace(text)
	x, ok := number.ParseTyped(text)
	switch {
	case isDoubtful(text) && m.comma == m.point && (m.comma || !ok):
		return 0, errDoubtful
	case isDoubtful(text) && m.comma:
		x, ok = number.ParseTyped(commaPlain.Replace(text))
	case ok:
	case withPoint.MatchString(text):
		x, ok = number.ParseTyped(pointPlain.Replace(text))
	case withComma.MatchString(text):
		x, ok = number.ParseTyped(commaPlain.Replace(text))
	}
	if !ok {
		return 0, errNotNumber
	}
	return x, nil
}

// notice learns from one cell.
func (m *marks) notice(text string) {
	if (m.point || !strings.Contains(text, ".")) && (m.comma || !strings.Contains(text, ",")) {
		return
	}
	text = respelling.Replace(text)
	point, comma := withPoint.MatchString(text), withComma.MatchString(text)
	m.point, m.comma = m.point || point && !comma, m.comma || comma && !point
}

func isNumber(text string) bool {
	_, err := marks{}.parse(text)
	return !errors.Is(err, errNotNumber)
}

// spell gives the shortest plain text of a number.
func spell(x float64) string {
	if x == float64(int64(x)) {
		return strconv.FormatInt(int64(x), 10)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
