package tests

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server/store"
)

// The release of format 1 made this archive, with tests/gaussians as the likelihood. Beside each
// NAME.out it has the run file, and in NAME.json what that release's show printed.
const format1Archive, format1Digest = "testdata/format-1.zip", "d6043e34c2c2e5a607de3d3d3dbb8c133c9dc27d46fbe7eb0b7d09d145a96280"

func openFormat1(t *testing.T) fs.FS {
	t.Helper()
	data, err := os.ReadFile(format1Archive)
	if err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != format1Digest {
		t.Fatalf("%s is missing or has been rewritten, which it must never be (%v)", format1Archive, err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func format1Site(t *testing.T) site {
	s := newSite(t)
	s.must(os.CopyFS(s.dir, openFormat1(t)))
	return s
}

func (s site) shown(name string) (summary report.Summary) {
	s.must(json.Unmarshal([]byte(s.read(name+".json")), &summary))
	return summary
}

// sameValues compares decoded JSON, numbers to 1e-9.
func sameValues(t testing.TB, place string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			sameValues(t, place+"."+key, got[key], want[key])
		}
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			t.Errorf("%s = %v, want %v", place, got, want)
			return
		}
		for i := range want {
			sameValues(t, fmt.Sprint(place, ".", i), got[i], want[i])
		}
	case float64:
		if got, ok := got.(float64); !ok || !(math.Abs(got-want) <= 1e-9*max(1, math.Abs(want))) {
			t.Errorf("%s = %v, want %v", place, got, want)
		}
	default:
		if got != want {
			t.Errorf("%s = %v, want %v", place, got, want)
		}
	}
}

// sameAsShown compares a result with what the release showed, apart from the fields named.
func (s site) sameAsShown(p *process, name string, apart ...string) {
	s.Helper()
	var got, want map[string]any
	s.must(json.Unmarshal([]byte(p.stdout.String()), &got))
	s.must(json.Unmarshal([]byte(s.read(name+".json")), &want))
	if was, is := s.shown(name), p.result(); was.Posterior == "emulated" && was.Method == "gp" {
		// The emulator is sampled anew. Only a finished check fixes the evidence.
		apart = append(apart, "parameters", "modes", "ess", "information_gain", "max_log_likelihood", "estimates")
		if was.Verification == nil {
			apart = append(apart, "log_evidence", "log_evidence_error")
			near(s, "ln Z", is.LogEvidence, float64(was.LogEvidence), 4*math.Sqrt2*was.LogEvidenceError)
		}
		for j, q := range was.Parameters {
			near(s, "the mean of "+q.Name, is.Parameters[j].Mean, float64(q.Mean), 4*(q.MeanError+is.Parameters[j].MeanError))
			near(s, "the sd of "+q.Name, is.Parameters[j].SD, float64(q.SD), 4*(q.SDError+is.Parameters[j].SDError))
		}
	}
	for _, field := range append(apart, "version") {
		delete(want, field)
	}
	sameValues(s, name, got, want)
}

func TestRunsOfFormat1(t *testing.T) {
	stores, err := fs.Glob(openFormat1(t), "*.out/run.db")
	if err != nil || len(stores) < 30 {
		t.Fatal(stores, err)
	}
	for _, stored := range stores {
		name := strings.TrimSuffix(path.Dir(stored), ".out")
		t.Run(name, func(t *testing.T) {
			s := format1Site(t)
			was, before := s.shown(name), s.read(stored)
			if shown := s.start("show", name+".out", "--json").exits(0); !strings.HasSuffix(name, "-killed") {
				s.sameAsShown(shown, name)
			} else if shown.result().Calls != was.Calls { // Its figures are those of its last snapshot.
				t.Errorf("%d calls, want %d", shown.result().Calls, was.Calls)
			}
			if s.read(stored) != before {
				t.Error("reading the store changed it")
			}
			if name == "reweighted" { // Its run file cannot name where the earlier run was.
				return
			}

			file := strings.NewReplacer("-stopped", "", "-late", "", "-killed", "", "-capped", "").Replace(name) + ".yaml"
			answers := s.answersIn(name + ".out")
			resumed := s.start("run", file, "--out", name+".out", "--json", "--parallel", "4", "--workers", "1").exits(0)
			got := resumed.result()
			if was.Status == "converged" || was.Status == "unverified" {
				s.sameAsShown(resumed, name, "repeated_calls", "slow_calls")
			} else {
				resumed.says("another version", "keeps its")
				near(t, "ln Z", got.LogEvidence, -float64(len(got.Parameters)-1)*math.Log(10), 4*got.LogEvidenceError)
			}
			kept := s.answersIn(name + ".out")
			if got.Calls < was.Calls || !slices.Equal(kept[:min(len(answers), len(kept))], answers) {
				t.Errorf("it has %d calls, and has not kept its %d", got.Calls, was.Calls)
			}
			sameFigures(t, s.start("show", name+".out", "--json").exits(0).result(), got)
			if _, err := os.Stat(s.path(name + ".out/emulator.nestling")); (name == "gp" || name == "bambi") && err != nil {
				t.Error(err)
			}
		})
	}
}

// answersIn lists the values in a store, as far as the first call that has none.
func (s site) answersIn(folder string) []float64 {
	run, err := store.Read(s.Context(), s.path(folder))
	s.must(err)
	answers := run.History.LogLikes
	for e, ok := run.Ahead[len(answers)]; ok; e, ok = run.Ahead[len(answers)] {
		answers = append(answers, e.LogLike)
	}
	return answers
}

func TestFinishedRunOfFormat1GoesOnFromItsPosterior(t *testing.T) {
	s := format1Site(t)
	was := s.shown("auto-6")
	s.write("auto-6.yaml", strings.Replace(s.read("auto-6.yaml"), "ess: 300", "ess: 1000", 1))
	got := s.start("run", "auto-6.yaml", "--json", "--parallel", "8").exits(0).says("earlier posterior").result()
	near(t, "ln Z", got.LogEvidence, -6*math.Log(10), 4*got.LogEvidenceError)
	if got.ESS < 1000 || len(got.Stages) != 3 || got.Stages[0].Calls != was.Calls {
		t.Errorf("after %d calls it gave:\n%s", was.Calls, got.Text())
	}
}

func TestEmulatorsAndNetworksOfFormat1(t *testing.T) {
	s := format1Site(t)
	numbers := func(text string) (values []any) {
		for _, field := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' }) {
			var value any = field
			_ = json.Unmarshal([]byte(field), &value) // Words stay as they are.
			values = append(values, value)
		}
		return values
	}
	for _, kind := range []string{"gp", "bambi"} {
		predict := exec.Command(path.Join(binaries, "nestling"), "predict", s.path(kind+".out/emulator.nestling"))
		predict.Stdin = strings.NewReader(s.read("points.txt"))
		got, err := predict.Output()
		s.must(err)
		sameValues(t, kind, numbers(string(got)), numbers(s.read(kind+".predicted.txt")))
	}
	got := s.start("net", "predict", "table.net", "table.csv").exits(0).stdout.String()
	sameValues(t, "network", numbers(got), numbers(s.read("table.predicted.csv")))
	s.start("net", "train", "table.csv", "--from", "table.net", "--iterations", "2").exits(0)
}

func TestServiceFolderOfFormat1(t *testing.T) {
	s := format1Site(t)
	server := s.start("serve", "--data", "service", "--listen", "127.0.0.1:0").address()
	for _, name := range []string{"served", "served-stopped"} {
		s.sameAsShown(s.start("show", name+".out", "--json", "--server", server).exits(0), name)
	}
	if tokens := s.start("token", "list", "--data", "service").exits(0).stdout.String(); !strings.Contains(tokens, "alice") {
		t.Errorf("the tokens are:\n%s", tokens)
	}
	s.start("worker", "--server", server, "--pool", "p", "--", "gaussians", "-twin")
	got := s.start("run", "served.yaml", "--out", "served-stopped.out", "--server", server, "--json", "--parallel", "8").exits(0).result()
	near(t, "ln Z", got.LogEvidence, boxEvidence, 4*got.LogEvidenceError)
	if was := s.shown("served-stopped"); got.Calls <= was.Calls {
		t.Errorf("it has %d calls, and had %d", got.Calls, was.Calls)
	}
}
