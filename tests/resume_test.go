package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// describeSameCode is describe with the flags in a file, so that a resume under other
// flags sees the same command, and makes only its routine check.
func (s site) describeSameCode(flags string, extra ...string) {
	s.write("flags", flags)
	s.write("run.yaml", box+"likelihood:\n  command: [sh, -c, 'exec likelihood $(cat flags)']\n"+strings.Join(extra, "\n")+"\n")
}

func TestKilledRunEndsWithTheSameBits(t *testing.T) {
	s := newSite(t)
	const kills, window, workers = 20, 16, 4
	args := []string{"--parallel", strconv.Itoa(window), "--workers", strconv.Itoa(workers)}
	s.describe(box, "gauss")
	want := s.run(append(args, "--out", "alone")...).exits(0).result()

	// Calls are slow enough that 20 lives of a second at most cannot finish the run.
	pace := 25 * time.Second * workers / time.Duration(want.Calls)
	s.describeSameCode("-record calls -pids pids -sleep " + pace.String() + " gauss")
	random := rand.New(rand.NewPCG(1, 2))
	for range kills {
		p := s.run(args...)
		s.until("a stored answer", func() bool { return s.stored() > 0 })
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		p.kill()
		p.exits(-1, 0) // Where a kill comes late, it is to a run that was already whole.
	}
	s.until("the orphaned workers to end", func() bool { return len(s.livingWorkers()) == 0 })
	stored, made := s.stored(), len(s.lines("calls"))
	s.describeSameCode("-record calls gauss")
	sameFigures(t, s.run(args...).exits(0).result(), want)
	// Beyond the missing points, a worker may be probed, and a straggler copied.
	if again := len(s.lines("calls")) - made - (want.Calls - stored); again > want.Calls/100+probes {
		t.Errorf("%d calls were made beyond the %d that were missing", again, want.Calls-stored)
	}
	t.Logf("%d of %d calls were stored after %d kills; %d were repeated", stored, want.Calls, kills, s.repeats())
}

func TestAnswersAreStoredWithNoStopOrFurtherCall(t *testing.T) {
	s := newSite(t)
	const calls = 100
	s.describe(box, "-record calls -gate gate gauss")
	s.allow(calls)
	p := s.run("--workers", "1", "--parallel", "1")
	s.awaitCalls(calls)
	answers := calls - s.repeats()
	s.until("every answer to be stored", func() bool { return s.stored() == answers })
	p.kill()
	if stored := s.stored(); stored != answers {
		t.Errorf("%d of %d answers outlived the kill", stored, answers)
	}
}

func TestWorkersDoNotChangeTheFigures(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	want := s.run("--parallel", "32", "--workers", "1", "--out", "one").exits(0).result()
	hasEvidence(t, want, boxEvidence)
	sameFigures(t, s.run("--parallel", "32", "--workers", "4", "--out", "four").exits(0).result(), want)

	s.describe(box, "-pids pids -fault crash -fault-at 100 -faults 10 gauss")
	sameFigures(t, s.run("--parallel", "32", "--workers", "4", "--out", "crashed").exits(0).result(), want)
	if started := len(s.lines("pids")); started <= 4 {
		t.Errorf("%d workers were started, so none was restarted", started)
	}
}

func TestSignalsSaveAndLeaveNoProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			// A worker is stuck in a call, where it cannot see its input close.
			s.describe(box, "-record calls -pids pids -gate gate -fault hang -fault-at 50 gauss")
			s.allow(100)
			p := s.runRepeatably("--workers", "8")
			s.until("a call to hang", func() bool { return len(s.lines("faults")) > 0 })
			p.signal(signal)
			if got := p.exits(4).says("same command resumes").result(); got.Status != "cancelled" {
				t.Errorf("status = %s", got.Status)
			}
			if living := s.livingWorkers(); len(living) > 0 {
				t.Errorf("workers %v outlived the run", living)
			}
			if s.stored() == 0 {
				t.Error("nothing was stored")
			}
			s.describe(box, "gauss")
			hasEvidence(t, s.runRepeatably().exits(0).says("resuming").result(), boxEvidence)
		})
	}
}

func TestDrainingLosesNoCall(t *testing.T) {
	for _, way := range []string{"SIGUSR1", "max-time"} {
		t.Run(way, func(t *testing.T) {
			s := newSite(t)
			s.describe(box, "-record calls -sleep 100ms gauss")
			var p *process
			if way == "SIGUSR1" {
				p = s.run("--workers", "3")
				s.awaitCalls(10)
				p.signal(syscall.SIGUSR1)
			} else {
				for limit := 2; len(s.lines("calls")) == 0; limit *= 2 { // A busy machine may use up a short one in starting.
					p = s.run("--workers", "3", "--max-time", strconv.Itoa(limit)).exits(4)
				}
			}
			reported := p.exits(4).result().Calls
			if stored, made := s.stored(), len(s.lines("calls"))-s.repeats(); stored != made || reported != made || made == 0 {
				t.Errorf("of %d calls, %d are stored and %d reported", made, stored, reported)
			}
		})
	}
}

func TestResumingWithOtherWindowsRepeatsNoStoredCall(t *testing.T) {
	s := newSite(t)
	s.describeSameCode("-record calls -sleep 1ms gauss", "target: {ess: 10000}")
	for _, args := range [][]string{{"--workers", "3"}, {"--workers", "2", "--parallel", "5"}, {"--workers", "6"}} {
		before := s.stored()
		p := s.run(args...)
		s.until("more answers", func() bool { return s.stored() > before+300 || !p.running() })
		p.kill()
		if strings.Contains(p.stderr.String(), "other points") {
			t.Errorf("the replay left the stored path:\n%s", &p.stderr)
		}
	}
	stored := s.stored()
	s.describeSameCode("-record last gauss", "target: {ess: 10000}")
	got := s.run("--workers", "1", "--parallel", "40").exits(0).result()
	// The kills make this a new draw each time, which misses six errors once in 500 million.
	near(t, "ln Z", got.LogEvidence, boxEvidence, 6*got.LogEvidenceError)
	near(t, "the error of ln Z", got.LogEvidenceError, 0, 0.03)
	if made := len(s.lines("last")); made <= got.Calls-stored || made > got.Calls-stored+probes {
		t.Errorf("%d calls were made, want the %d that were missing and the probes", made, got.Calls-stored)
	}
}

func TestMaxCallsIsKeptAndCanBeRaised(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	want := s.run("--parallel", "16", "--out", "unlimited").exits(0).result()
	for _, limit := range []int{7, want.Calls / 2, want.Calls / 2} {
		s.describe(box, "-record calls gauss", "max_calls: "+strconv.Itoa(limit))
		got := s.run("--parallel", "16").exits(3).result()
		if made := len(s.lines("calls")) - s.repeats(); got.Status != "out_of_calls" || got.Calls != limit || made != limit {
			t.Errorf("limit %d: status %s after %d calls, of which %d are reported", limit, got.Status, made, got.Calls)
		}
		sameFigures(t, s.start("show", "run.out", "--json").exits(0).result(), got)
	}
	s.describe(box, "gauss")
	sameFigures(t, s.run("--parallel", "16").exits(0).result(), want)
}

func TestFinishedRunIsPrintedAgainOrExtended(t *testing.T) {
	s := newSite(t)
	s.describeSameCode("gauss")
	first := s.start("run", "run.yaml", "--json").exits(0).result() // It picks a seed, and keeps it.
	s.describeSameCode("-record calls gauss")
	again := s.start("run", "run.yaml", "--json", "--workers", "1").exits(0).result()
	sameFigures(t, again, first)
	checked := len(s.lines("calls"))
	if checked < 2 || checked > probes || again.RepeatedCalls != first.RepeatedCalls+checked {
		t.Errorf("%d calls were made, want only probes, counted as repeated", checked)
	}

	ess := 3 * float64(first.ESS)
	s.describeSameCode("-record calls gauss", "target: {ess: "+strconv.Itoa(int(ess))+"}")
	second := s.start("run", "run.yaml", "--json", "--workers", "1").exits(0).result()
	if made := len(s.lines("calls")) - checked - (second.RepeatedCalls - again.RepeatedCalls); float64(second.ESS) < ess-1 || made != second.Calls-first.Calls {
		t.Errorf("ESS = %v for a target of %v, with %d new calls and %d reported", second.ESS, ess, made, second.Calls-first.Calls)
	}
}

func TestChangedRunIsRefusedAndLeftAlone(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	s.runRepeatably().exits(0)
	before := s.read("run.out/run.db") + s.read("run.out/result.json")
	for _, test := range []struct {
		params, likelihood, extra, cause string
		args                             []string
	}{
		{params: strings.Replace(box, "max: 5", "max: 6", 1), likelihood: "gauss", cause: "x was"},
		{params: box, likelihood: "-offset 0.01 gauss", cause: "likelihood"},
		{params: box, likelihood: "gauss", args: []string{"--seed", "2"}, cause: "seed"},
		{params: box, likelihood: "gauss", args: []string{"--method", "multinest"}, cause: "method"},
		{params: box, likelihood: "gauss", extra: "multinest: {live_points: 77}", cause: "live_points"},
	} {
		s.describe(test.params, test.likelihood, test.extra, "target: {ess: 9000}")
		s.run(test.args...).exits(2).says(test.cause, "Nothing was changed")
		if s.read("run.out/run.db")+s.read("run.out/result.json") != before {
			t.Fatalf("a changed %s altered the stored run", test.cause)
		}
	}
}

func TestFullDiskHarmsNothing(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	want := s.run("--parallel", "16", "--out", "roomy").exits(0).result()
	s.describe(box, "gauss", "max_calls: 500")
	s.run("--parallel", "16").exits(3)

	s.describe(box, "gauss")
	blocks := strconv.Itoa(len(s.read("run.out/run.db"))/512 + 16)
	s.startProgram("sh", "-c", "ulimit -f "+blocks+" && exec nestling run run.yaml --parallel 16").exits(1).says("cannot write", "run.db", "full")
	if stored := s.stored(); stored < 500 {
		t.Errorf("%d of 500 answers are left", stored)
	}
	sameFigures(t, s.run("--parallel", "16").exits(0).result(), want)
}

func TestTruncatedStoreIsReportedAndLeftAlone(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss", "max_calls: 2000")
	s.run().exits(3)
	whole := s.read("run.out/run.db")
	for _, size := range []int{len(whole) - 1000, len(whole) / 2, 0} {
		s.must(os.Truncate(s.path("run.out/run.db"), int64(size)))
		s.run().exits(1).says("run.db is damaged")
		s.start("show", "run.out").exits(1).says("run.db is damaged")
		if s.read("run.out/run.db") != whole[:size] {
			t.Errorf("a store cut to %d bytes was changed", size)
		}
	}
}

func TestRunningRunAdmitsReadersAndNoSecondWriter(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	want := s.run("--parallel", "8", "--out", "alone").exits(0).result()

	// Its worker is paused part of the way, so that the run stays running.
	s.describe(box, "-gate gate gauss")
	s.allow(want.Calls / 2)
	p := s.run("--parallel", "8", "--workers", "1")
	s.until("the answers to be stored", func() bool { return s.stored() > want.Calls/2-20 })

	s.run().exits(1).says("another nestling process")
	if got := s.start("show", "run.yaml", "--json").exits(0).result(); got.Status != "running" || len(got.Parameters) != 2 {
		t.Errorf("show gave:\n%s", got.Text())
	}
	s.start("plot", "run.out", "--params", "y", "--out", "y.svg").exits(0)
	s.start("export", "run.out", "--format", "csv", "--out", "now.csv").exits(0)
	if !strings.Contains(s.read("y.svg"), "<svg") || len(s.lines("now.csv")) < 100 {
		t.Error("the plot or the samples are missing")
	}
	s.allow(2 * want.Calls)
	sameFigures(t, p.exits(0).result(), want)
}

func TestResumeSeesANewModeInEditedCode(t *testing.T) {
	s := newSite(t)
	const model = "import sys\nfor line in sys.stdin:\n    x, y = map(float, line.split())\n" +
		"    print('@lnL', max(-(x*x + y*y) / 0.02, %s), flush=True)\n"
	s.write("run.yaml", box+"likelihood:\n  command: python3 model.py\n")
	s.write("model.py", fmt.Sprintf(model, "-1e9"))
	s.runRepeatably().exits(0)
	if said := s.runRepeatably().exits(0).stderr.String(); strings.Contains(said, "has changed") {
		t.Errorf("the same code was taken for another:\n%s", said)
	}
	s.write("model.py", fmt.Sprintf(model, "9 - ((x-3)**2 + (y-3)**2) / 0.0002"))
	s.runRepeatably().exits(2).says("code or command has changed", "Nothing was changed")
}
