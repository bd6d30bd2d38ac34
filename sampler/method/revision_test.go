package method

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/latent"
	"github.com/nestling/nestling/sampler/proposal"
	"github.com/nestling/nestling/sampler/warm"
)

var writeRevision = flag.Bool("write-revision", false, "record what a new revision saves and does")

// savedFields lists every field that gob would store.
func savedFields(t reflect.Type, fields map[string]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		savedFields(t.Elem(), fields)
	case reflect.Struct:
		for field := range t.Fields() {
			line := fmt.Sprintf("%v.%s %v", t, field.Name, field.Type)
			if field.IsExported() && field.Type.Kind() != reflect.Func && !fields[line] {
				fields[line] = true
				savedFields(field.Type, fields)
			}
		}
	}
}

// shortRuns gives a digest of the points and weights of a run along each route.
func shortRuns(t *testing.T) (lines []string) {
	var earlier *warm.Start
	for _, name := range []string{
		"auto shells-2", "auto bent-6", "auto sinusoids-4", "auto groups-1", "auto rastrigin-2", "start rastrigin-2", "multinest shells-2", "slice gauss-2", "galilean gauss-2",
		"gp gauss-2", "bambi gauss-2", "metropolis gauss-2", "thermodynamic gauss-2", "laplace shells-2",
	} {
		method, problemName, _ := strings.Cut(name, " ")
		problem, err := problems.Find(problemName)
		if err != nil {
			t.Fatal(err)
		}
		config := Config{Method: method, Axes: problem.Axes(), Seed: 1, Goal: sampler.Goal{LogEvidenceError: 0.1, ESS: 200, Verify: true}}
		if method == "start" {
			config.Method, config.Start = "auto", earlier
		} else if method != "auto" {
			config.MultiNest.LivePoints = 100
		}
		history := &sampler.History{Dimensions: len(config.Axes)}
		s, err := New(config, history)
		if err != nil {
			t.Fatal(err)
		}
		result, err := sampler.Run(s, history, 4, problem.OnUnitCube())
		if err != nil {
			t.Fatal(err)
		}
		earlier = nil
		if result.Emulated == nil {
			earlier = warm.From(result, history)
		}
		hash := sha256.New()
		_ = binary.Write(hash, binary.LittleEndian, append(history.Points, result.Evidence.LogEvidence, result.ESS))
		lines = append(lines, fmt.Sprintf("%s: %d calls, %x", name, history.Told(), hash.Sum(nil)[:8]))
	}
	return lines
}

func checkRevision(t *testing.T, what string, lines []string) {
	path, got := fmt.Sprintf("testdata/revision-%d-%s.txt", Revision, what), strings.Join(lines, "\n")+"\n"
	want, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && *writeRevision {
		want, err = []byte(got), os.WriteFile(path, []byte(got), 0o644)
	}
	if err != nil {
		t.Fatalf("%v; for a new revision, run go test ./sampler/method -run TestRevision -write-revision, and delete the old one's files", err)
	}
	if got != string(want) {
		changed := slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(string(want), line+"\n") })
		t.Errorf("the %s have changed, so stored snapshots would resume wrongly; raise Revision. New:\n%s", what, strings.Join(changed, "\n"))
	}
}

func TestRevisionCoversTheSavedFields(t *testing.T) {
	fields := map[string]bool{}
	savedFields(reflect.TypeFor[snapshot](), fields)
	savedFields(reflect.TypeFor[gradientCheck](), fields)
	savedFields(reflect.TypeFor[latent.Density](), fields)
	for _, m := range proposal.Maps {
		savedFields(reflect.TypeOf(m), fields)
	}
	for name, s := range steps {
		fields[fmt.Sprintf("step %q is a %T", name, s.explorer)] = true
		savedFields(reflect.TypeOf(s.explorer), fields)
	}
	checkRevision(t, "fields", slices.Sorted(maps.Keys(fields)))
}

func TestRevisionCoversTheRuns(t *testing.T) {
	if runtime.GOARCH != "amd64" || !cpu.X86.HasFMA {
		t.Skip("the recorded bits are those of amd64 with FMA")
	}
	if linalg.Level() == "go" {
		checkRevision(t, "runs", shortRuns(t))
		return
	}
	// The kernels are chosen at start-up, and round differently.
	again := exec.Command(os.Args[0], "-test.run=^TestRevisionCoversTheRuns$", fmt.Sprint("-write-revision=", *writeRevision))
	again.Env = append(os.Environ(), "NESTLING_KERNELS=go")
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
