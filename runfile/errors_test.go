package runfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"
)

type badFile struct {
	text string
	line int
	want string
}

// withParameter puts its text on line 3, and withLikelihood on line 4.
func withParameter(text string) string  { return someParams + "  " + text + "\n" + someLikelihood }
func withLikelihood(text string) string { return someParams + "likelihood:\n  " + text + "\n" }

var badFiles = []badFile{
	{"", 1, "empty"},
	{"```yaml\n" + minimal + "```", 1, "remove any ```"},
	{"hello", 1, "key: value"},
	{someParams, 1, "likelihood is missing"},
	{someLikelihood + "params:\n", 3, "params is empty"},
	{someLikelihood + "params:\n  x: {min: 0, max: 1}\n", 3, "no parameter is sampled"},
	{minimal + "---\nseed: 1\n", 6, "second YAML document"},
	{minimal + "search: 0", 5, "greater than 0"},
	{minimal + "search: 1e6", 5, "at most 1000"},
	{minimal + "exchangeable: [[x, y]]", 5, "not a sampled parameter"},
	{minimal + "exchangeable: [[x, x]]", 5, "twice"},
	{minimal + "exchangeable: [x]", 5, "at least two components"},
	{withParameter("y: {prior: [0, 7]}") + "exchangeable: [[x, y]]", 6, "priors differ"},
	{minimal + "metod: auto", 5, `did you mean "method"`},
	{minimal + "multinest:\n  nlive: 5", 6, `did you mean "live_points"`},
	{minimal + "timeout: 5", 5, "indented under likelihood"},
	{minimal + "seed: 1\nSeed: 2", 6, "twice, first on line 5"},
	{minimal + "method: multnest", 5, `did you mean "multinest"`},
	{minimal + "gp: {kernel: matren}", 5, `did you mean "matern"`},
	{minimal + "gp: {reuse: ''}", 5, "must be a path"},
	{minimal + "reuse: old.out", 5, "indented under gp"},
	{withParameter("y: {prior: [0, 1], ref: [1, 2, 3]}"), 3, "ref must be"},
	{minimal + "slice: {}", 5, "go under multinest"},
	{minimal + "sampler: {mcmc: }", 5, "Cobaya"},
	{minimal + "seed: -1", 5, "whole number"},
	{minimal + "max_calls: 5,000", 5, "whole number"},
	{minimal + "verify: maybe", 5, "true or false"},
	{minimal + "target: {ess: 0}", 5, "greater than 0"},
	{minimal + "target: 0.1", 5, "key: value"},
	{minimal + "multinest: {live_points: 1}", 5, "from 10 to"},
	{minimal + "multinest: {efficiency: 2, constant_efficiency: true}", 5, "at most 1"},

	{minimal + "\tseed: 1\n", 5, "spaces, not tabs"},
	{minimal + "# caf\xe9\nseed: 1\n", 5, "UTF-8"},
	{minimal + "seed: *absent\nverify: true\n", 5, "unknown anchor"},
	{minimal + " seed: 1\nverify: true\n", 5, "indentation"},
	{minimal + "seed: !defaults [a]", 5, "tag"},
	{withParameter("y: {prior: [0, 1]"), 3, "close every bracket"},
	{withParameter(`y: {latex: \Omega_{m}}`), 3, "quote text"},
	{withParameter(`y: {latex: "\Omega"}`), 3, "single quotes"},
	{withParameter(`y: {latex: "\nu"}`), 3, "single quotes"},

	{withParameter("x: 1"), 3, "twice, first on line 2"},
	{withParameter("y z: 1"), 3, "spaces"},
	{withParameter(`"\e[2J": 1`), 3, "invisible"},
	{withParameter("y: 2*pi"), 3, "must be a number"},
	{withParameter("y: .nan"), 3, "must be a number"},
	{withParameter("y: [1, 1]"), 3, `parameter "y": min (1) must be less than max (1)`},
	{withParameter("y: [0, 1, 2]"), 3, "[min, max]"},
	{withParameter("y: [0, .inf]"), 3, "unbounded"},
	{withParameter("y: {prior: {min: 0}}"), 3, "unbounded"},
	{withParameter("y: {prior: {min: 0,5, max: 1}}"), 3, "comma"},
	{withParameter("y: {prior: {min:0, max:1}}"), 3, "space after the colon"},
	{withParameter("y:\n    prior:\n      dist: norm\n      scale: -1"), 6, "scale must be greater than 0"},
	{withParameter("y:\n    prior:\n    min: 0\n    max: 1"), 4, "prior must be"},
	{withParameter("y:\n  prior: [0, 1]"), 4, "indent it"},
	{withParameter("y: {prior: {dist: normal}}"), 3, `did you mean "norm"`},
	{withParameter("y: {prior: {dist: norm, sigma: 1}}"), 3, `did you mean "scale"`},
	{withParameter("y: {prior: {dist: norm, min: 0}}"), 3, "truncnorm"},
	{withParameter("y: {prior: {dist: randint, min: 0, max: 3}}"), 3, "low and high"},
	{withParameter("y: {prior: {min: 0, max: 1, periodic: true}}"), 3, "beside its prior"},
	{withParameter("y: {dist: norm}"), 3, "inside prior"},
	{withParameter("y: {prior: [0, 1], value: 1}"), 3, "exactly one"},
	{withParameter("y: {prior: [0, 1], derived: true}"), 3, "exactly one"},
	{withParameter("y: {prior: [0, 1], drop: true}"), 3, "drop is not supported"},
	{withParameter(`y: {value: "lambda x: 2*x"}`), 3, "value is a Python function"},
	{withParameter(`y: {derived: "lambda x: 2*x"}`), 3, "derived is a Python function"},
	{someLikelihood + "params:\n  - x: [0, 1]", 4, "no dash"},

	{someParams + "likelihood: [{command: a}]", 3, "this term has no name"},
	{withLikelihood("timeout: 1"), 3, "needs a source"},
	{withLikelihood("program: {run: a}"), 4, "program needs match"},
	{withLikelihood("pool: a\n  command: b"), 5, "both command and pool"},
	{withLikelihood("pool: a\n  plaintext: true"), 5, "only to address"},
	{withLikelihood("address: a:1\n  plaintext: true\n  ca_file: b"), 6, "remove one"},
	{withLikelihood("address:\n  - a:1\n  - http://b:2"), 6, "HOST:PORT"},
	{withLikelihood("address: a:70000"), 4, "HOST:PORT"},
	{withLikelihood("timeout: 1:30"), 4, "90s"},
	{withLikelihood("timeout: -5"), 4, "greater than 0"},
	{withLikelihood("on_failure: skip"), 4, "exclude, stop"},
	{withLikelihood(`command: "./a \0"`), 4, "control character"},
	{withLikelihood("command: []"), 4, "empty"},
	{withLikelihood("command: ./a 'b"), 4, "not closed"},
	{withLikelihood("command: N=1 ./a"), 4, "put env before"},
	{withLikelihood("command: ./a | tee b"), 4, "sh -c"},
	{withLikelihood("command: ./a 2>b"), 4, "sh -c"},
	{withLikelihood("command: ./a $(pwd)"), 4, "sh -c"},
	{withLikelihood("command: ./a *.dat"), 4, "sh -c"},
	{withLikelihood("command: ~/a"), 4, "sh -c"},
	{withLikelihood(`command: ./a "$HOME"`), 4, "$HOME"},
	{withLikelihood("command: |\n    cd a\n    ./b"), 4, "sh -c"},
}

func (b badFile) check(t *testing.T) {
	t.Helper()
	_, err := Parse([]byte(b.text), "run.yaml")
	prefix := fmt.Sprintf("run.yaml: line %d: ", b.line)
	if b.line == 0 {
		prefix = "run.yaml: "
	}
	if err == nil || !strings.HasPrefix(err.Error(), prefix) || !strings.Contains(err.Error(), b.want) {
		t.Errorf("error %v\nwant %q on line %d of:\n%.300s", err, b.want, b.line, b.text)
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for _, bad := range badFiles {
		bad.check(t)
		bad.text = strings.ReplaceAll(bad.text, "\n", "\r\n")
		bad.check(t)
	}
}

func TestLimits(t *testing.T) {
	laughs := "[&a0 [x, x]"
	for i := range 25 {
		laughs += fmt.Sprintf(", &a%d [*a%d, *a%d]", i+1, i, i)
	}
	for _, bad := range []badFile{
		{minimal + strings.Repeat("#", MaxBytes), 0, "limit of 512 KiB"},
		{manyParameters(MaxParameters + 1), MaxParameters + 2, "limit is 2000"},
		{laughs + "]", 1, "limit of 2 MiB"},
		{"[&a x" + strings.Repeat(", *a", MaxAliases+1) + "]", 1, "limit of 10000 aliases"},
		{"[&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 100) + "]", 1, "limit of 2 MiB"},
		{"params: &a {<<: *a}", 1, "refers to itself"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), 1, "32 deep"},
		{withParameter(strings.Repeat("y", 129) + ": 1"), 3, "128 characters"},
	} {
		bad.check(t)
	}
}

// Any text gives either one short, printable line that says where the fault is,
// or a run that survives being written out and read again.
func FuzzParse(f *testing.F) {
	f.Add(minimal)
	f.Add(complete)
	f.Add(withParameter("y: &a {prior: {dist: beta, a: 2, b: 3}}\n  z: {<<: *a}\n  w: {prior: {dist: truncnorm, a: 9}}"))
	for _, bad := range badFiles {
		f.Add(bad.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text), "run.yaml")
		if err != nil {
			fault, ok := errors.AsType[*Error](err)
			if !ok || (fault.Line < 1 && len(text) <= MaxBytes) || len(fault.Message) > 2000 ||
				strings.ContainsFunc(fault.Message, unicode.IsControl) {
				t.Fatalf("bad error %q", err)
			}
			return
		}
		for _, u := range []float64{0, 0.3, 1} {
			point := make([]float64, file.Params.Dimensions())
			for i := range point {
				point[i] = u
			}
			asJSON(t, file.Params.Inputs(nil, point)) // Fails on NaN and infinities.
		}
		written := asJSON(t, file)
		wantEqual(t, asJSON(t, mustParse(t, written)), written)
	})
}
