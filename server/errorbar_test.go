package server

import (
	"math"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
)

func TestARoughEvidenceHasNoError(t *testing.T) {
	b, dir := newBench(t, 2), t.TempDir()
	// run also checks that the progress and the store agree with the result.
	run := func(settings ...string) report.Summary {
		d, err := Open(t.Context(), dir, b.file(settings...))
		must(t, err)
		outcome, err := d.Run(t.Context(), b.pool, Options{Parallel: 8})
		must(t, err)
		shown := d.Progress().Evidence.Error
		must(t, d.Close())
		stored, err := Summarize(t.Context(), dir)
		must(t, err)
		if want := math.IsNaN(outcome.Result.Evidence.Error); math.IsNaN(shown) != want || math.IsNaN(float64(stored.LogEvidenceError)) != want {
			t.Errorf("the error is %v in the result, %v in the progress and %v in the store", outcome.Result.Evidence.Error, shown, stored.LogEvidenceError)
		}
		return report.Summarize(outcome)
	}
	if early := run("max_calls: 30"); !math.IsNaN(float64(early.LogEvidenceError)) || !strings.Contains(early.Text(), "(error unknown)") {
		t.Errorf("after 30 calls:\n%s", early.Text())
	}
	if last := run(); last.Status != Converged || !(last.LogEvidenceError > 0) {
		t.Errorf("at the end:\n%s", last.Text())
	}
}
