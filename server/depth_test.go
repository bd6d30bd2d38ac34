package server

import (
	"errors"
	"testing"

	"github.com/nestling/nestling/benchmarks/rig"
	"github.com/nestling/nestling/sampler/method"
)

func TestTheSearchGoesByTheMeasuredCostUnlessTheRunIsToBeRepeatable(t *testing.T) {
	b := newBench(t, 1)
	for _, test := range []struct {
		setting  string
		parallel int
		deepest  float64 // 0 if nothing is to be timed.
	}{{"max_calls: 100000", 0, 2}, {"max_calls: 100000", 64, 0}, {"search: 1", 0, 0}} {
		file, err := rig.RunFile(b.problem, "seed: 1", test.setting)
		must(t, err)
		dir := t.TempDir()
		driver, err := Open(t.Context(), dir, file)
		must(t, err)
		_, err = driver.Run(t.Context(), b.pool, Options{Parallel: test.parallel})
		must(t, errors.Join(err, driver.Close()))
		got, err := Inspect(t.Context(), dir)
		must(t, err)
		want := 1.0
		if test.deepest > 0 {
			want = min(method.SearchDepth(got.MeasuredCost), test.deepest)
		}
		if got.Status != Converged || (got.MeasuredCost > 0) != (test.deepest > 0) || got.Result.Search.Depth != want {
			t.Errorf("%+v: %s at a cost of %v, with the search %+v", test, got.Status, got.MeasuredCost, got.Result.Search)
		}
	}
}
