package runfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

const (
	someParams     = "params:\n  x: [0, 1]\n"
	someLikelihood = "likelihood:\n  command: ./model\n"
	minimal        = someParams + someLikelihood

	complete = `params:
  Ω_m: {prior: {min: 0.001, max: 0.99}, latex: \Omega_m}
  hrd: {prior: {dist: norm, loc: -100, scale: 5}}
  phase: {prior: {min: 0, max: 6}, periodic: true}
  m_nu: 0.06
  age: {derived: true}
likelihood:
  address: [node1:7000, "[::1]:7001"]
  ca_file: my certs/ca.pem
  timeout: 90s
  startup_timeout: 1h
  cost: 20ms
  on_failure: exclude
method: multinest
seed: 18446744073709551615
target: {log_evidence_error: 0.1, ess: 500}
max_calls: 5000000
verify: false
multinest: {live_points: 500, efficiency: 0.3, constant_efficiency: true, tolerance: 0.5, mode_floor: 0}
`
)

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	file, err := Parse([]byte(text), "run.yaml")
	if err != nil {
		t.Fatalf("%v\nin:\n%.2000s", err, text)
	}
	return file
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEveryKey(t *testing.T) {
	file := mustParse(t, complete)
	wantEqual(t, file.MethodConfig(), method.Config{
		Method:    "multinest",
		Axes:      []sampler.Axis{{Name: "Ω_m"}, {Name: "hrd", OpenBelow: true, OpenAbove: true}, {Name: "phase", Periodic: true}},
		Seed:      1<<64 - 1,
		Goal:      sampler.Goal{LogEvidenceError: 0.1, ESS: 500, ExcludeFailures: true, SearchDepth: 1},
		MultiNest: method.MultiNest{LivePoints: 500, Efficiency: 0.3, ConstantEfficiency: true, Tolerance: 0.5, ModeFloor: new(0.0)},
		Cost:      20 * time.Millisecond,
	})
	wantEqual(t, file.Likelihood.Source, Source{
		Address: []string{"node1:7000", "[::1]:7001"}, CAFile: "my certs/ca.pem", OnFailure: ExcludeFailures,
		Timeout: Duration(90 * time.Second), StartupTimeout: Duration(time.Hour), Cost: Duration(20 * time.Millisecond),
	})
	wantEqual(t, file.MaxCalls, 5000000)
	wantEqual(t, file.Params.Inputs(nil, []float64{0, 0.5, 0.5}), []float64{0.001, -100, 3, 0.06})
}

func TestDefaults(t *testing.T) {
	for _, text := range []string{minimal, minimal + "method:\ntarget:\nseed:\nverify:\nmultinest:\n"} {
		file := mustParse(t, text)
		wantEqual(t, file.MethodConfig(), method.Config{Method: "auto", Axes: []sampler.Axis{{Name: "x"}}, Goal: sampler.DefaultGoal()})
		wantEqual(t, file.Seed, nil)
	}
}

func TestJSONIsARunFile(t *testing.T) {
	file := mustParse(t, complete)
	text := asJSON(t, file)
	wantEqual(t, mustParse(t, text), file)
	var decoded File
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, &decoded, file)
}

func TestSpellingsGiveTheSameRun(t *testing.T) {
	want := mustParse(t, complete)
	for _, change := range [][2]string{
		{"\n", "\r\n"}, {"\n", "\r"}, {" ", "\u00a0"}, {"\n", "  \n\n"}, {"params:", "\ufeffparams:"}, {"params:", "# title\n---\nparams:"},
		{"floor: 0}\n", "floor: 0}\n---\n"},
		{"0.001", "1e-3"}, {"0.001", "1.0E-3"}, {"0.001", "'1e-3'"}, {"0.001", "1d-3"}, {"0.001", "+.001"}, {"-100", "−100"},
		{"5000000", "5e6"}, {"5000000", "5_000_000"}, {"points: 500", "points: 0500"},
		{"method: multinest", "Method: MultiNest"}, {"norm", "Norm"}, {"exclude", "EXCLUDE"}, {"min:", "MIN:"},
		{"true", "True"}, {"false", "no"},
		{"90s", "90"}, {"90s", "1m30s"}, {"90s", "1.5 min"}, {"90s", "9e1"}, {"20ms", "0.02"}, {"1h", "1 Hour"},
		{`\Omega_m`, `'$\Omega_m$'`}, {"{derived: true}", ""}, {"0.06", "{value: 0.06}"},
		{"{min: 0, max: 6}", "[0, 6]"}, {"{min: 0, max: 6}", "{<<: {min: 0, max: 1}, max: 6}"},
	} {
		if !strings.Contains(complete, change[0]) {
			t.Fatalf("%q is not in the file", change[0])
		}
		if got := mustParse(t, strings.ReplaceAll(complete, change[0], change[1])); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %s", change[1], asJSON(t, got))
		}
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(complete)
	wantEqual(t, err, nil)
	wantEqual(t, mustParse(t, wide), want)
}

func TestCobayaParams(t *testing.T) {
	file := mustParse(t, `params:
  ombh2:
    prior: &flat
      min: 0.005
      max: 0.1
    ref: {dist: norm, loc: 0.0224, scale: 0.0002}
    proposal: 0.0001
    renames: [omegabh2]
    drop: False
    latex: \Omega_\mathrm{b} h^2
  n: {prior: *flat, ref: 0.1, renames: ns}
  y: [-1, 1, 0, 0.1, 0.05]
  tau: {prior: {dist: truncnorm, loc: 0.05, scale: 0.01, min: 0, max: .inf}}
  mnu: {value: 0.06, derived: true}
  H0: {latex: H_0, min: 20, max: .inf}
  sigma8:
`+someLikelihood)
	wantEqual(t, asJSON(t, file.Params), `[{"name":"ombh2","latex":"\\Omega_\\mathrm{b} h^2","prior":{"dist":"uniform","max":0.1,"min":0.005},`+
		`"ref":0.0224,"proposal":0.0001},{"name":"n","prior":{"dist":"uniform","max":0.1,"min":0.005},"ref":0.1},`+
		`{"name":"y","prior":{"dist":"uniform","max":1,"min":-1},"ref":0,"proposal":0.05},`+
		`{"name":"tau","prior":{"dist":"truncnorm","loc":0.05,"min":0,"scale":0.01}},{"name":"mnu","value":0.06},`+
		`{"name":"H0","latex":"H_0","derived":true,"min":20},{"name":"sigma8","derived":true}]`)
}

func TestCommands(t *testing.T) {
	for text, want := range map[string][]string{
		`python3 "my model.py" --data 'a b' c\ d`: {"python3", "my model.py", "--data", "a b", "c d"},
		`sh -c 'A=$B ./x $(pwd) *.dat | tee ~/y'`: {"sh", "-c", "A=$B ./x $(pwd) *.dat | tee ~/y"},
		`env OMP_NUM_THREADS=1 ./x n=2 ""`:        {"env", "OMP_NUM_THREADS=1", "./x", "n=2", ""},
		`[./my model, 1.0, "|", $HOME]`:           {"./my model", "1.0", "|", "$HOME"},
		"|\n    ./x \\\n      --fast\n":           {"./x", "--fast"},
	} {
		wantEqual(t, mustParse(t, someParams+"likelihood:\n  command: "+text).Likelihood.Command, want)
	}
}

func TestLoad(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "my run")
	wantEqual(t, os.Mkdir(folder, 0o700), nil)
	wantEqual(t, os.WriteFile(filepath.Join(folder, "a b.yaml"), []byte(complete), 0o600), nil)
	t.Chdir(filepath.Dir(folder))
	file, err := Load("my run/a b.yaml")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, file.Path(file.Likelihood.CAFile), filepath.Join(folder, "my certs", "ca.pem"))
	wantEqual(t, []string{file.Path(""), file.Path("/ca.pem")}, []string{"", "/ca.pem"})

	for path, want := range map[string]string{"absent.yaml": "no such file", "my run": "is a directory", "/dev/zero": "limit"} {
		_, err := Load(path)
		if fault, ok := errors.AsType[*Error](err); !ok || fault.File != path || !strings.Contains(fault.Message, want) {
			t.Errorf("%s: error %v, want %q", path, err, want)
		}
	}
}

func TestExamplesLoad(t *testing.T) {
	paths, _ := filepath.Glob("../examples/*/run.yaml")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		if _, err := Load(path); err != nil {
			t.Error(err)
		}
	}
}

func TestManualNamesEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../docs/run-file.md")
	wantEqual(t, err, nil)
	for _, key := range slices.Concat(fileKeys, targetKeys, multiNestKeys, gpKeys, likelihoodKeys, parameterKeys) {
		if !strings.Contains(string(manual), "`"+key+"`") {
			t.Errorf("docs/run-file.md does not mention %s", key)
		}
	}
}

func manyParameters(count int) string {
	var text strings.Builder
	text.WriteString("params:\n")
	for i := range count {
		fmt.Fprintf(&text, "  x%d: {prior: {dist: norm, loc: 0, scale: 1}, latex: 'x_{%d}'}\n", i, i)
	}
	return text.String() + someLikelihood
}

func TestLargestNumberOfParameters(t *testing.T) {
	wantEqual(t, mustParse(t, manyParameters(MaxParameters)).Params.Dimensions(), MaxParameters)
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"most parameters":         manyParameters(MaxParameters),
		"largest, with bad close": strings.Repeat("- a\n", MaxBytes/4-1) + "]",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Parse([]byte(text), "run.yaml")
			}
		})
	}
}

func TestGPIsToldHowToReadItsParameters(t *testing.T) {
	settings := mustParse(t, `
likelihood: {command: model}
params:
  x: {prior: {min: -1, max: 1}}
  scale: {prior: {dist: halfcauchy, scale: 3}}
  shift: {prior: {dist: cauchy, loc: 5}}
  own: {prior: {dist: worker}}
`).MethodConfig().GP
	median := func(j int) float64 { return settings.Rulers[j].Table[len(settings.Rulers[j].Table)/2] }
	if settings.Rulers[0].Table != nil || math.Abs(median(1)-math.Log(3))+math.Abs(median(2)-5) > 1e-12 || !settings.Rulers[2].Signed {
		t.Errorf("rulers = %v", settings.Rulers)
	}
	wantEqual(t, settings.Mapped, []int{3})
}
