package summary

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRoundingToTheError(t *testing.T) {
	for _, test := range []struct {
		value, spread Number
		text, latex   string
	}{
		{0.297712, 0.00863, "0.2977 ± 0.0086", `0.2977 \pm 0.0086`},
		{1.23456, 0.0998, "1.23 ± 0.10", `1.23 \pm 0.10`},
		{-0.0001, 0.5, "0.00 ± 0.50", `0.00 \pm 0.50`},
		{54321, 1234, "54300 ± 1200", `54300 \pm 1200`},
		{0.2, 1e-10, "0.20000000000 ± 1.0e-10", `0.20000000000 \pm 1.0 \times 10^{-10}`},
		{-1e9 - 4.60517, 0.012, "-1000000004.605 ± 0.012", `-1000000004.605 \pm 0.012`},
		{1.004e-120, 3e-121, "1.00e-120 ± 0.30e-120", `(1.00 \pm 0.30) \times 10^{-120}`},
		{5.432e14, 2.1e13, "5.43e14 ± 0.21e14", `(5.43 \pm 0.21) \times 10^{14}`},
		{-7.5, 0, "-7.5", "-7.5"},
		{Number(math.NaN()), 1, "n/a", `\mathrm{n/a}`},
	} {
		if got := WithError(test.value, test.spread); got != test.text {
			t.Errorf("text = %q, want %q", got, test.text)
		}
		if got := texWithError(test.value, test.spread); got != test.latex {
			t.Errorf("LaTeX = %q, want %q", got, test.latex)
		}
	}
}

func TestRoundingLosesLittleOfTheError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spread := math.Pow(10, rapid.Float64Range(-250, 250).Draw(t, "log spread"))
		value := spread * rapid.Float64Range(-1e12, 1e12).Draw(t, "ratio")
		text := WithError(Number(value), Number(spread))
		for i, want := range []float64{value, spread} {
			got, err := strconv.ParseFloat(strings.Split(text, " ± ")[i], 64)
			if err != nil || math.Abs(got-want) > 0.052*spread {
				t.Fatalf("%g ± %g was written %q", value, spread, text)
			}
		}
	})
}

func TestTableAlignsAnyScript(t *testing.T) {
	got := table([][]string{{"质量", "1"}, {"e\u0301", "2"}, {"Ωm\x1b", "3"}})
	if want := "质量  1\ne\u0301     2\nΩm\uFFFD   3\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
