package prior

import (
	"math"
	"strings"
	"testing"
)

func constrained(t *testing.T, texts ...string) (*Constraints, error) {
	t.Helper()
	space, err := NewSpace([]Parameter{
		{Name: "w0", Prior: Uniform(-3, 1)}, {Name: "wa", Prior: Uniform(-3, 2)}, {Name: "Ωm", Prior: Uniform(0, 1)},
		{Name: "half", Value: new(0.5)}, {Name: "age", Derived: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	return NewConstraints(space, texts)
}

func TestAllowedFractions(t *testing.T) {
	for text, want := range map[string]float64{
		"w0 + wa < 0":                        0.775,
		"0.25 < Ωm < half":                   0.25,
		"(w0 + 1)^2 + wa**2 <= 1":            math.Pi / 20,
		"abs(w0) < 1 and not (Ωm > 1/2)":     0.25,
		"sqrt(wa) < 1 || max(Ωm, 0) > 2*pi ": 0.2,
	} {
		c, err := constrained(t, text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := c.Fraction(t.Context(), 0.005)
		if err != nil || math.Abs(got.Value-want) > 4*got.Error || got.Error > 0.005*got.Value {
			t.Errorf("%s: got %+v, %v; want %v", text, got, err, want)
		}
	}
}

func TestBadConstraintsNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"w0 + wb < 0":                     `"wb" is no parameter`,
		"w0 + wa":                         "write an inequality",
		"w0 = 1":                          "write an inequality",
		"age > 13":                        "known only after a call",
		"w0 in 1..1000000000":             "only numbers",
		`len(repeat("a", 999999999)) > 0`: "only numbers",
		"now() > 0":                       `"now" is no parameter`,
		strings.Repeat("w0 + ", 1000):     "longer than",
	} {
		if _, err := constrained(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}
