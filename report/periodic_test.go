package report_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/corner"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler/prior"
)

// phaseRun has modes of sd 0.03 at the given phases, on a circle of length one.
func phaseRun(t *testing.T, phase prior.Parameter, centres []float64) report.Run {
	phase.Name = "phase"
	return synthetic(t, []prior.Parameter{periodic(phase), uniform("x", 0, 1)}, 2000, func(r *rand.Rand) ([]float64, int) {
		mode := r.IntN(len(centres))
		u := posterior.Wrap(centres[mode]+0.03*r.NormFloat64(), 0, 1)
		return []float64{u, 0.5 + 0.1*r.NormFloat64(), u}, mode
	})
}

func TestAPhaseIsReportedAlikeWhoeverMapsIt(t *testing.T) {
	for _, centres := range [][]float64{{0.16}, {0.9}, {0.01}, {0.08, 0.58}, {0.99, 0.49}} {
		var summaries [2]report.Summary
		var drawings [2]bytes.Buffer
		for k, phase := range []prior.Parameter{uniform("", 0, 1), distributed(prior.ByWorker, arguments{"min": 0, "max": 1})} {
			run := phaseRun(t, phase, centres)
			summaries[k] = report.Summarize(run)
			figure, err := corner.New(report.Source(run), nil)
			if err == nil {
				err = figure.Write(&drawings[k], "svg")
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(summaries[0].Parameters, summaries[1].Parameters) || !bytes.Equal(drawings[0].Bytes(), drawings[1].Bytes()) {
			t.Errorf("modes at %v: the plots or the figures differ:\n%s\n%s", centres, summaries[0].Text(), summaries[1].Text())
		}
		for m, mode := range summaries[1].Modes {
			p := mode.Parameters[0]
			if !(math.Abs(float64(p.Mean)-centres[m]) < 4*float64(p.MeanError) && math.Abs(float64(p.SD)-0.03) < 4*float64(p.SDError)) {
				t.Errorf("the mode at %v has %+v", centres[m], p)
			}
		}
	}
}

func TestAMappedPhaseThatTheDataLeaveFreeIsUnconstrained(t *testing.T) {
	phase := periodic(distributed(prior.ByWorker, arguments{"min": 0, "max": 1}))
	phase.Name = "phase"
	run := synthetic(t, []prior.Parameter{phase}, 2000, func(r *rand.Rand) ([]float64, int) {
		u := r.Float64()
		return []float64{u, u}, 0
	})
	if got := report.Summarize(run).Parameters[0].Interval95; got.Kind != posterior.Unconstrained {
		t.Errorf("the interval is %+v", got)
	}
}
