package runfile

import (
	"fmt"
	"strings"
	"testing"
)

const guessable = `params:
  period: {prior: {dist: loguniform, a: 1, b: 10000}}
  fixed: 2
  k: [0, 10]
  phase: {prior: [0, 360], periodic: true}
` + someLikelihood

func TestGuessesReachTheMethod(t *testing.T) {
	withRefs := strings.NewReplacer("k: [0, 10]", "k: [0, 10, 2, 0.1]", "periodic: true", "ref: 400").Replace(guessable)
	for _, test := range []struct{ text, want string }{
		{guessable, "[]"},
		{guessable + "guesses:", "[]"},
		{guessable + "guesses: [{}, {period: [], k: 1}]", "[]"},
		{guessable + "guesses: [{period: 10}, {k: 3, period: 100}]", "[[0.25 NaN NaN] [0.5 0.3 NaN]]"},
		{guessable + "guesses: {period: [10, 100]}", "[[0.25 NaN NaN] [0.5 NaN NaN]]"},
		{guessable + "guesses: {period: 10, k: 3}", "[[0.25 0.3 NaN]]"},
		{guessable + "guesses: {period: [10, 100], k: [1, 2], phase: -90}", "[[0.25 0.1 0.75] [0.5 0.2 0.75]]"},
		{guessable + "guesses: [{period: [10, 100]}, {k: [1]}]", "[[0.25 NaN NaN] [0.5 NaN NaN] [NaN 0.1 NaN]]"},
		{guessable + "guesses: [{period: 0.5}, {period: 0.5, k: 3}]", "[[NaN 0.3 NaN]]"},
		{withRefs + "guesses: {period: 10}", "[[NaN 0.2 NaN] [0.25 NaN NaN]]"},
		{"params: {x: {prior: {dist: worker, min: 5, max: 9}}}\n" + someLikelihood + "guesses: {x: 0.4}", "[[0.4]]"},
	} {
		file := mustParse(t, test.text)
		if got := fmt.Sprintf("%.6g", file.MethodConfig().Guesses); got != test.want {
			t.Errorf("guesses = %s, want %s, from\n%s", got, test.want, test.text)
		}
		wantEqual(t, mustParse(t, asJSON(t, file)), file)
	}
}

func TestIgnoredGuessesAreNamed(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{guessable + "guesses: {period: [10, 100]}", ""},
		{guessable + "method: multinest", ""},
		{guessable + "guesses: {period: [0.5, 10, 2e4], k: 1}", "period outside its prior are ignored: 2 of 3"},
		{guessable + "guesses: {k: 1}\nmethod: multinest", "guesses is ignored"},
		{guessable + "guesses: {k: 1}\nmethod: gp\nverify: false", "guesses is ignored"},
		{"params: {x: {prior: {dist: worker}}}\n" + someLikelihood + "guesses: {x: 42}", "coordinate in the unit cube"},
	} {
		got := strings.Join(mustParse(t, test.text).IgnoredGuesses(), "\n")
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("notices = %q, want %q, from\n%s", got, test.want, test.text)
		}
	}
}

func TestBadGuesses(t *testing.T) {
	most := "guesses:\n- k: [" + strings.Repeat("1, ", MaxGuesses) + "]\n"
	wantEqual(t, len(mustParse(t, guessable+most).MethodConfig().Guesses), MaxGuesses)
	for _, bad := range []badFile{
		{guessable + "guesses: [42.1, 12.1]", 8, "must name its parameters"},
		{guessable + "guesses: peaks.txt", 8, "must name its parameters"},
		{guessable + "guesses: {Period: 3}", 8, `did you mean "period"`},
		{guessable + "guesses: {fixed: 3}", 8, "not a sampled parameter"},
		{guessable + "guesses: {period: 42,1}", 8, "a comma ends a value"},
		{guessable + "guesses: {k: 1, k: 2}", 8, "given twice"},
		{guessable + "guesses: {k: [1, .nan]}", 8, `a guess at "k" must be a number`},
		{guessable + "guesses: {k: }", 8, "not an empty value"},
		{guessable + "guesses: {k: .inf}", 8, "must be finite"},
		{guessable + "guesses: {period: [1, 2, 3], k: [1, 2]}", 8, `3 values of "period" and 2 of "k"`},
		{guessable + most + "- k: 2", 10, "limit of 1000"},
	} {
		bad.check(t)
	}
}
