package runfile

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nestling/nestling/internal/number"
)

// Values are read from their text, by the type that the key needs. YAML's own
// guesses differ between readers: 1e-3 may be text, and 010 may be eight.

var (
	decimal        = regexp.MustCompile(`^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([ed][+-]?\d+)?$`)
	infinity       = regexp.MustCompile(`^[+-]?(\.inf|inf|infinity)$`)
	numberUnit     = regexp.MustCompile(`^(.*[\d.]) ?([a-z]*)$`)
	secondsPerUnit = map[string]float64{
		"": 1, "s": 1, "sec": 1, "secs": 1, "second": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6,
		"m": 60, "min": 60, "mins": 60, "minute": 60, "minutes": 60,
		"h": 3600, "hr": 3600, "hour": 3600, "hours": 3600, "d": 86400, "day": 86400, "days": 86400,
	}
)

// parseNumber also reads infinities, Fortran's exponent, and the minus sign of
// a figure copied from a paper.
func parseNumber(text string) (float64, bool) {
	text = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "−", "-")
	switch {
	case infinity.MatchString(text):
		text = strings.Replace(text, ".", "", 1)
	case decimal.MatchString(text):
		text = strings.ReplaceAll(text, "_", "")
	default:
		return 0, false
	}
	value, ok := number.ParseTyped(text)
	return value, ok && (!math.IsInf(value, 0) || strings.Contains(text, "inf"))
}

func (r *reader) text(e entry) string {
	if e.value.Kind != yaml.ScalarNode || isEmpty(e.value) {
		r.fail(e.value, "%s must be text, not %s; quote it if that is meant", e.name, describe(e.value))
	}
	return plainSpaces.Replace(e.value.Value)
}

// word reads a name of nestling's own, in any letter case.
func (r *reader) word(e entry) string { return strings.ToLower(strings.TrimSpace(r.text(e))) }

func (r *reader) choice(e entry, choices []string) string {
	word := r.word(e)
	if !slices.Contains(choices, word) {
		r.fail(e.value, "unknown %s %s; %s", e.name, quote(e.value.Value), suggest(word, choices))
	}
	return word
}

// number may be infinite.
func (r *reader) number(e entry) float64 {
	value, ok := parseNumber(e.value.Value)
	if !ok {
		r.fail(e.value, "%s must be a number, such as 0.5 or 1e-3, not %s", e.name, describe(e.value))
	}
	return value
}

func (r *reader) finite(e entry) float64 {
	value := r.number(e)
	if math.IsInf(value, 0) {
		r.fail(e.value, "%s must be finite", e.name)
	}
	return value
}

func (r *reader) positive(e entry, otherwise float64) float64 {
	if !e.given() {
		return otherwise
	}
	value := r.finite(e)
	if value <= 0 {
		r.fail(e.value, "%s must be greater than 0, not %v", e.name, value)
	}
	return value
}

// count is 0 if it is not given.
func (r *reader) count(e entry, least, most int) int {
	if !e.given() {
		return 0
	}
	value, ok := parseNumber(e.value.Value)
	if !ok || value != math.Trunc(value) || value < float64(least) || value > float64(most) {
		r.fail(e.value, "%s must be a whole number from %d to %d, not %s", e.name, least, most, describe(e.value))
	}
	return int(value)
}

func (r *reader) seed(e entry) *uint64 {
	if !e.given() {
		return nil
	}
	if seed, err := strconv.ParseUint(e.value.Value, 10, 64); err == nil {
		return &seed
	}
	value, ok := parseNumber(e.value.Value)
	if !ok || value != math.Trunc(value) || value < 0 || value >= 1<<53 {
		r.fail(e.value, "seed must be a whole number from 0 to %d, not %s", uint64(math.MaxUint64), describe(e.value))
	}
	return new(uint64(value))
}

func parseBoolean(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

func (r *reader) boolean(e entry, otherwise bool) bool {
	if !e.given() {
		return otherwise
	}
	value, ok := parseBoolean(e.value.Value)
	if !ok {
		r.fail(e.value, "%s must be true or false, not %s", e.name, describe(e.value))
	}
	return value
}

// duration is 0 if it is not given.
func (r *reader) duration(e entry) Duration {
	if !e.given() {
		return 0
	}
	text := strings.ToLower(strings.TrimSpace(e.value.Value))
	if value, err := time.ParseDuration(text); err == nil && value > 0 {
		return Duration(value)
	}
	if parts := numberUnit.FindStringSubmatch(text); parts != nil {
		number, _ := parseNumber(parts[1])
		if value := math.Round(number * secondsPerUnit[parts[2]] * 1e9); value >= 1 && value < math.MaxInt64 {
			return Duration(value)
		}
	}
	r.fail(e.value, "%s must be a time greater than 0, such as 90 (seconds), 90s, 10m or 1h30m, not %s", e.name, describe(e.value))
	return 0
}
