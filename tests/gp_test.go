package tests

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/store"
)

// The likelihood "derived" is normal, with x = 1 ± 0.3 and y = 2 ± 0.4.
const outputs = "  sum:\n  product:\n  tiny:\n"

// storedPoints gives the points in the box whose answers run.out holds.
func (s site) storedPoints() map[[2]float32]bool {
	points := map[[2]float32]bool{}
	add := func(u []float64) { points[[2]float32{float32(10*u[0] - 5), float32(10*u[1] - 5)}] = true }
	if run, err := store.Read(s.Context(), s.path("run.out")); !errors.Is(err, store.ErrNoRun) {
		s.must(err)
		for number := range run.History.Told() {
			add(run.History.Point(number))
		}
		for _, e := range run.Ahead {
			add(e.Point)
		}
	}
	return points
}

func TestGPAsksForNoPointTwice(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-record calls gauss", "method: gp")
	got := s.run("--parallel", "3", "--workers", "1").exits(0).result()
	if repeats := s.repeats(); repeats > got.RepeatedCalls {
		t.Errorf("%d of %d calls were at a point that had been called", repeats, got.Calls)
	}
}

func TestKilledGPAsksForNoStoredAnswerAgain(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss", "method: gp")
	want := s.run("--parallel", "3", "--workers", "1", "--out", "alone").exits(0).result()
	hasEvidence(t, want, boxEvidence)

	const kills, workers = 4, 3
	s.describe(box, "-exact -record calls -pids pids -sleep 150ms gauss", "method: gp")
	args := []string{"--parallel", "3", "--workers", "3"}
	for i := range kills + 1 {
		stored, before := s.stored(), len(s.lines("calls"))
		answered := s.storedPoints()
		p := s.run(args...)
		if i < kills {
			s.until("more answers to be stored", func() bool { return s.stored() >= min(stored+want.Calls/(2*kills), want.Calls) })
			p.kill()
		} else {
			sameFigures(t, p.exits(0).result(), want)
		}
		s.until("the workers to end", func() bool { return len(s.livingWorkers()) == 0 })
		again := 0
		for _, call := range s.lines("calls")[before:] {
			var at, x, y float64
			_, err := fmt.Sscan(call, &at, &x, &y)
			if s.must(err); answered[[2]float32{float32(x), float32(y)}] {
				again++
			}
		}
		if again > workers+workers*1000/150 || i > 0 && again == 0 { // Each worker is probed once, and then for a second.
			t.Errorf("start %d called %d points whose answers were stored", i+1, again)
		}
	}
}

func TestEmulatorServesLaterRuns(t *testing.T) {
	s := newSite(t)
	s.describe(box+outputs, "derived", "  cost: 2s")
	trained := s.run("--out", "first", "--parallel", "2").exits(0).result()
	hasEvidence(t, trained, boxEvidence)
	near(t, "the mean of the sum", trained.Parameters[2].Mean, 3, 0.05)
	if trained.Posterior != "emulated" || trained.Calls > 300 || !(trained.Verification.Divergence < 0.01) || s.read("first/emulator.png") == "" {
		t.Errorf("the first run:\n%s", trained.Text())
	}
	s.describe(box+outputs, "derived")
	s.run("--out", "first").exits(2).says("auto chose gp")
	s.describe(box+outputs, "derived", "  cost: 3s", "gp: {kernel: matern}")
	s.run("--out", "first").exits(2).says("the gp block was")

	later := func(params string, args ...string) *process {
		s.must(os.RemoveAll(s.path("run.out")))
		s.write("run.yaml", "params: {"+params+"}\nlikelihood: {emulator: first/emulator.nestling}\n")
		return s.runRepeatably(args...)
	}
	for _, method := range []string{"auto", "gp"} {
		got := later("y: [2, 5], x: [-5, 5], sum: ", "--method", method, "--parallel", "2").exits(3).result()
		hasEvidence(t, got, math.Log(0.5/30))
		near(t, "the mean of the sum", got.Parameters[2].Mean, 3+0.4*math.Sqrt(2/math.Pi), 0.05)
		if got.Posterior != "emulated" || got.Status != "unverified" || strings.Contains(got.Text(), "Do not trust") {
			t.Errorf("with narrower priors:\n%s", got.Text())
		}
	}
	hasEvidence(t, later("x: 1, y: [-5, 5]").exits(3).result(), -math.Log(10*0.3*math.Sqrt(2*math.Pi)))
	tail := later("x: [2.3, 5], y: [-5, 5]").exits(3).result()
	if shown := s.start("show", "run.out", "--json").exits(0).result(); !strings.Contains(tail.Text(), "Do not trust") || shown.Text() != tail.Text() {
		t.Errorf("in the tail:\n%s\nshown as:\n%s", tail.Text(), shown.Text())
	}
	later("x: [-5, 6], y: [-5, 5]").exits(2).says(`prior of "x"`)

	s.write("run.yaml", box+outputs+"likelihood: {command: nestling predict first}\n")
	if got := s.runRepeatably("--out", "piped", "--workers", "1").exits(3).result(); got.Posterior != "emulated" {
		t.Errorf("through predict:\n%s", got.Text())
	}
	s.write("points", "2 1.3\r\n\r\n9, 9\r\n")
	lines := strings.Split(s.startProgram("sh", "-c", "nestling predict first --json --params y,x < points").exits(2).stdout.String(), "\n")
	var answer struct{ Gradient, Derived map[string]float64 }
	s.must(json.Unmarshal([]byte(lines[0]), &answer))
	near(t, "the slope along x", answer.Gradient["x"], -1/0.3, 0.01)
	near(t, "the product", answer.Derived["product"], 2.6, 0.01)
	if !strings.Contains(lines[1], "outside the prior") {
		t.Errorf("beyond the prior: %s", lines[1])
	}
}

func TestGPAndItsSavedEmulatorKeepToTheConstraints(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss", "method: gp", "constraints: [x < y]", "max_calls: 60")
	s.run("--parallel", "2").exits(3)
	s.describe(box, "gauss", "method: gp", "constraints: [x < y]")
	got := s.run("--parallel", "2").exits(0).result()
	hasEvidence(t, got, boxEvidence) // Half of the mass, in half of the prior.

	outcome, err := server.Inspect(t.Context(), s.path("run.out"))
	s.must(err)
	numbers := []int{outcome.Result.Best}
	for _, sample := range outcome.Result.Samples {
		numbers = append(numbers, sample.Number)
	}
	for _, number := range numbers {
		if u := outcome.Result.Emulated.Point(number); u[0] >= u[1] {
			t.Fatalf("the result has the point %v of the unit cube", u)
		}
	}

	// Pairs of points lie just inside and just outside the constraint.
	var points strings.Builder
	for x := -0.5; x <= 0.5; x += 0.25 {
		fmt.Fprintln(&points, x, x+1e-9)
		fmt.Fprintln(&points, x, x-1e-9)
	}
	s.write("points", points.String())
	for _, flag := range []string{"", "--json"} {
		answers := s.startProgram("sh", "-c", "nestling predict run.out "+flag+" < points | tail -n 10").exits(0).stdout.String()
		for i, answer := range strings.Split(strings.TrimSpace(strings.ToLower(answers)), "\n") {
			if excluded := strings.Contains(answer, "-inf") || strings.Contains(answer, "null"); excluded != (i%2 == 1) {
				t.Errorf("predict answers point %d with %s", i, answer)
			}
		}
	}
}

func TestGPStartsFromAnEarlierRun(t *testing.T) {
	s := newSite(t)
	s.describe(box+outputs, "derived")
	s.runRepeatably("--out", "nested").exits(0)
	const narrower = "params:\n  x: [-1, 4]\n  y: [-1, 5]\n" + outputs
	s.describe(narrower, "derived", "method: gp")
	fresh := s.run("--out", "fresh", "--parallel", "1").exits(0).result()

	s.describe(narrower, "-offset 0.5 derived", "method: gp", "gp: {reuse: nested}")
	s.run().exits(2).says("cannot reuse", "it gives ln L")
	s.describe(narrower, "derived", "method: gp", "gp: {reuse: absent}")
	s.run().exits(2).says("cannot reuse")
	s.describe(narrower, "-record calls derived", "method: gp", "gp: {reuse: nested}")
	got := s.run("--parallel", "1", "--workers", "1").exits(0).says("lie within these priors").result()
	hasEvidence(t, got, -math.Log(30))
	near(t, "the mean of the product", got.Parameters[3].Mean, 2, 0.05)
	if made := len(s.lines("calls")); got.Calls >= fresh.Calls || made != got.Calls+got.RepeatedCalls {
		t.Errorf("%d calls were counted and %d made; a fresh run takes %d", got.Calls, made, fresh.Calls)
	}
	s.must(os.RemoveAll(s.path("nested")))
	sameFigures(t, s.run("--parallel", "1").exits(0).result(), got)
}

func TestDearerRunWritesAProvisionalResult(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-record calls -gate gate noisy", "method: gp", "target: {ess: 20000}")
	s.allow(5000) // More than learning takes, and too few to finish.
	p := s.run("--workers", "1", "--parallel", "2")
	p.awaits("The run goes on by")
	p.awaits("a provisional result")
	var provisional report.Summary
	s.must(json.Unmarshal([]byte(s.read("run.out/result.json")), &provisional))
	if provisional.Status != "unverified" || !strings.Contains(provisional.Text(), "provisional") || len(provisional.Parameters) != 2 {
		t.Errorf("the provisional result:\n%s", provisional.Text())
	}
	s.awaitCalls(provisional.Calls + 100)
}

func TestSlowCallsGetAForecast(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-sleep 800ms gauss")
	validating, running := s.start("validate", "run.yaml", "--workers", "8"), s.run("--workers", "8")
	running.awaits(`will take some [\d,]+ calls.*set method: gp`)
	if text := validating.exits(0).stdout.String(); !strings.Contains(text, "of work") || !strings.Contains(text, "declare cost:") {
		t.Errorf("validate said:\n%s", text)
	}
}

func TestAutoTurnsToGPWhenCallsProveSlow(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-sleep 800ms gauss")
	p := s.run("--workers", "1")
	p.awaits("auto turns to gp")
	p.kill()
	s.describe(box, "gauss")
	got := s.run("--workers", "1").exits(0).result()
	hasEvidence(t, got, boxEvidence)
	if got.Posterior != "emulated" || got.Calls > 500 {
		t.Errorf("the resumed run:\n%s", got.Text())
	}
}

func TestReuseUnderWiderPriorsFindsTheNewMode(t *testing.T) {
	s := newSite(t)
	s.describe("params: {x: [-5, 0], y: [-5, 5]}\n", "-cured failing-mode", "method: gp")
	for _, seed := range []string{"1", "2", "3"} {
		s.run("--out", "half"+seed, "--seed", seed, "--parallel", "2").exits(0)
	}
	for _, seed := range []string{"1", "2", "3"} {
		s.describe(box, "-cured failing-mode", "method: gp", "gp: {reuse: half"+seed+"}")
		hasEvidence(t, s.run("--out", "whole"+seed, "--seed", seed, "--parallel", "2").exits(0).result(), boxEvidence)
	}
}
