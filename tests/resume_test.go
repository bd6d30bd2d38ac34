package tests

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestKilledRunEndsWithTheSameBits(t *testing.T) {
	s := newSite(t)
	const kills, window, workers = 20, 16, 4
	args := []string{"--parallel", strconv.Itoa(window), "--workers", strconv.Itoa(workers)}
	s.describe(box, "gauss")
	want := s.run(append(args, "--out", "alone")...).exits(0).result()

	// Calls are slow enough that 20 lives of a second at most cannot finish the run.
	pace := 25 * time.Second * workers / time.Duration(want.Calls)
	s.describe(box, "-record calls -pids pids -sleep "+pace.String()+" gauss")
	random := rand.New(rand.NewPCG(1, 2))
	for range kills {
		p := s.run(args...)
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		p.kill()
		p.exits(-1)
	}
	s.until("the orphaned workers to end", func() bool { return len(s.livingWorkers()) == 0 })
	stored, made := s.stored(), len(s.lines("calls"))
	if stored == 0 {
		t.Fatal("nothing was stored before the kills")
	}
	s.describe(box, "-record calls gauss")
	sameFigures(t, s.run(args...).exits(0).result(), want)
	// Beyond the missing points, a worker may be probed, and a straggler copied.
	if again := len(s.lines("calls")) - made - (want.Calls - stored); again > want.Calls/100+probes {
		t.Errorf("%d calls were made beyond the %d that were missing", again, want.Calls-stored)
	}
	t.Logf("%d of %d calls were stored after %d kills; %d were repeated", stored, want.Calls, kills, s.repeats())
}

func TestOnlyTheLastSecondIsLost(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-record calls -sleep 5ms gauss")
	p := s.run("--workers", "2")
	s.awaitCalls(100)
	made := len(s.lines("calls"))
	time.Sleep(1500 * time.Millisecond) // A second, and time for the batch under way.
	p.kill()
	if stored := s.stored(); stored < made-4 { // Less the probes.
		t.Errorf("%d answers are stored, of %d that came over a second before the kill", stored, made)
	}
}

func TestWorkersDoNotChangeTheFigures(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	want := s.run("--parallel", "32", "--workers", "1", "--out", "one").exits(0).result()
	hasEvidence(t, want, boxEvidence)
	sameFigures(t, s.run("--parallel", "32", "--workers", "4", "--out", "four").exits(0).result(), want)

	s.describe(box, "-pids pids -record calls -sleep 200us gauss")
	p := s.run("--parallel", "32", "--workers", "4", "--out", "killed")
	const kills = 10
	for i := range kills {
		s.awaitCalls((i + 1) * want.Calls / (2 * kills))
		if living := s.livingWorkers(); len(living) > 0 {
			_ = syscall.Kill(living[rand.IntN(len(living))], syscall.SIGKILL) // It may just have ended.
		}
	}
	sameFigures(t, p.exits(0).result(), want)
	if started := len(s.lines("pids")); started <= 4 {
		t.Errorf("%d workers were started, so none was restarted", started)
	}
}

func TestSignalsSaveAndLeaveNoProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			// Some workers will be stuck in a call, where they cannot see their input close.
			s.describe(box, "-record calls -pids pids -sleep 2ms -hang 0.01 gauss")
			p := s.run("--workers", "8")
			s.awaitCalls(100)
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
			hasEvidence(t, s.run().exits(0).says("resuming").result(), boxEvidence)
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
				p = s.run("--workers", "3", "--max-time", "3")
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
	s.describe(box, "-record calls -sleep 1ms gauss")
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
	s.describe(box, "-record last gauss")
	got := s.run("--workers", "1", "--parallel", "40").exits(0).result()
	hasEvidence(t, got, boxEvidence)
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
	s.describe(box, "gauss")
	first := s.start("run", "run.yaml", "--json").exits(0).result() // It picks a seed, and keeps it.
	s.describe(box, "-record calls gauss")
	again := s.start("run", "run.yaml", "--json", "--workers", "1").exits(0).result()
	sameFigures(t, again, first)
	checked := len(s.lines("calls"))
	if checked < 2 || checked > probes || again.RepeatedCalls != first.RepeatedCalls+checked {
		t.Errorf("%d calls were made, want only probes, counted as repeated", checked)
	}

	ess := 3 * float64(first.ESS)
	s.describe(box, "-record calls gauss", "target: {ess: "+strconv.Itoa(int(ess))+"}")
	second := s.start("run", "run.yaml", "--json", "--workers", "1").exits(0).result()
	if made := len(s.lines("calls")) - checked - (second.RepeatedCalls - again.RepeatedCalls); float64(second.ESS) < ess-1 || made != second.Calls-first.Calls {
		t.Errorf("ESS = %v for a target of %v, with %d new calls and %d reported", second.ESS, ess, made, second.Calls-first.Calls)
	}
}

func TestChangedRunIsRefusedAndLeftAlone(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	s.run().exits(0)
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
	s.describe(box, "-pids pids -record calls -sleep 50us gauss")
	p := s.run("--parallel", "8", "--workers", "1")
	s.awaitCalls(want.Calls / 2)
	worker := s.livingWorkers()[0]
	s.must(syscall.Kill(worker, syscall.SIGSTOP))
	s.until("the answers to be stored", func() bool { return s.stored() > want.Calls/2-10 })

	s.run().exits(1).says("another nestling process")
	if got := s.start("show", "run.yaml", "--json").exits(0).result(); got.Status != "running" || len(got.Parameters) != 2 {
		t.Errorf("show gave:\n%s", got.Text())
	}
	s.start("plot", "run.out", "--params", "y", "--out", "y.svg").exits(0)
	s.start("export", "run.out", "--format", "csv", "--out", "now.csv").exits(0)
	if !strings.Contains(s.read("y.svg"), "<svg") || len(s.lines("now.csv")) < 100 {
		t.Error("the plot or the samples are missing")
	}
	s.must(syscall.Kill(worker, syscall.SIGCONT))
	sameFigures(t, p.exits(0).result(), want)
}
