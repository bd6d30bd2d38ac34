package tests

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/nestling/nestling/report/compare"
)

func TestClassicRunsAndTheirComparison(t *testing.T) {
	s := newSite(t)
	const rest = "  hrd: {prior: {min: 10, max: 1000}}\nlikelihood: {command: desi-bao}\nseed: 1\n"
	s.write("start.covmat", "# hrd omega_m\n0.54 -0.0058\n-0.0058 7.4e-5\n")
	s.write("free.yaml", "params:\n  omega_m: {prior: {min: 0.01, max: 0.99}}\n"+rest+"method: metropolis\nmetropolis: {covmat: start.covmat}\n")
	s.write("fixed.yaml", "params:\n  omega_m: 0.31\n"+rest+"method: laplace\n")
	s.start("run", "fixed.yaml", "--parallel", "32").exits(0)
	s.start("run", "free.yaml", "--parallel", "32").exits(0)
	s.start("show", "free.out").exits(0)

	factor := func(args ...string) compare.Model {
		var comparison compare.Comparison
		s.must(json.Unmarshal([]byte(s.start(append([]string{"compare", "--json"}, args...)...).exits(0).stdout.String()), &comparison))
		return comparison.Models[1]
	}
	byEvidence := factor("fixed.out", "free.yaml", "--prior-odds", "1:3", "--plot", "both.svg")
	byDensity := factor("free.out", "--savage-dickey", "omega_m=0.31")
	if gap := byEvidence.LogBayesFactor - byDensity.LogBayesFactor; !(math.Abs(gap) < 4*byDensity.LogBayesFactorError) {
		t.Errorf("by evidences: %+v\nby Savage-Dickey: %+v", byEvidence, byDensity)
	}
	if math.Abs(byEvidence.PriorProbability-0.75) > 1e-12 || !strings.Contains(s.read("both.svg"), "<svg") {
		t.Errorf("the prior probability is %v, or the plot is missing", byEvidence.PriorProbability)
	}
	s.start("compare", "free.out", "--savage-dickey", "omega_m=0.5").exits(2).says("too few samples")
	s.start("compare", "free.out", "--savage-dickey", "omega_m").exits(2).says("NAME=NUMBER")
	s.start("compare", "free.out", "free.yaml").exits(2).says("twice")
	s.start("compare", "free.out", "absent.out").exits(2).says("output folder")
	s.start("compare", "free.out", "fixed.out", "--prior-odds", "3").exits(2).says("one for each")
}
