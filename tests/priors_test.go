package tests

import (
	"math"
	"strings"
	"testing"
)

func TestHierarchyFromARunFile(t *testing.T) {
	const hierarchy = `
params:
  theta: {shape: 2, prior: {dist: norm, loc: mu, scale: 2}}
  mu: {prior: {dist: norm}}
constraints: [theta_0 < theta_1]
search: 0.01
likelihood:
  - {name: data, command: likelihood gauss, params: [theta]}
`
	// The data have a variance of 1 + 4 + 0.25, and a covariance of 1. The constraint halves prior and posterior alike.
	want := -math.Log(2 * math.Pi * math.Sqrt(5.25*5.25-1))
	s := newSite(t)
	s.write("run.yaml", hierarchy)
	hasEvidence(t, s.runRepeatably().exits(0).result(), want)
	s.write("run.yaml", hierarchy+"start_from: run.out/getdist/chain\n")
	hasEvidence(t, s.runRepeatably("--out", "again").exits(0).says("starting from").result(), want)
	s.start("compare", "run.out", "again").exits(0)
	s.write("run.yaml", strings.Replace(hierarchy, "loc: mu, scale: 2", "loc: mu, scale: 3", 1))
	s.run().exits(2).says("theta_0 was norm(loc=mu, scale=2)")
}
