package pool

import (
	"errors"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func TestCommandAnswersEveryPointAndLogsChatter(t *testing.T) {
	command := program(3, "id=v1&exact")
	command.LogDir = t.TempDir()
	d := local(t, command, Run{})
	d.compute(5000)
	if stats := d.Stats(); stats.Workers != 3 || stats.Probe.Identity != "v1" || stats.RepeatedCalls > 2 || d.notices != "" {
		t.Errorf("stats = %+v, notices = %q; want 3 workers of identity v1, and at most a probe for two of them", stats, d.notices)
	}
	d.pool.Close()
	logs, _ := filepath.Glob(filepath.Join(command.LogDir, "worker-?.log"))
	if len(logs) == 0 {
		t.Fatal("no log was written")
	}
	if log, _ := os.ReadFile(logs[0]); !strings.Contains(string(log), "\n ...\n") || strings.Contains(string(log), "@lnL") {
		t.Errorf("the log begins %.80q, want the dots and no answers", log)
	}
}

func TestBadAnswerFailsItsOwnPointOnly(t *testing.T) {
	for answer, want := range map[string]string{
		"@lnL NaN 1":           "returned NaN",
		"@lnL +Infinity 1":     "returned +Inf",
		"@error out of memory": "out of memory",
		"@lnL ***** 1":         `"*****" is not a number`,
		"@lnL -1":              "0 derived values",
		"@lnL -1 2 3":          "2 derived values",
		"@lnL":                 "no value",
		"crash":                "ZeroDivisionError",
		"flood":                "line of more than",
	} {
		t.Run(answer, func(t *testing.T) {
			t.Parallel()
			d := local(t, program(1, "at=40&do="+url.QueryEscape(answer)), Run{})
			d.compute(100, 40)
			d.wantFailure(40, want)
		})
	}
}

func TestLateSurplusDoesNotShiftTheNextBatch(t *testing.T) {
	t.Parallel()
	for size := 1; size <= 3; size++ {
		copies := group(t, 1, "at=0&do=afterthought&sleep=0.02")
		for _, points := range [][]float64{{0, testY}, {1, testY, 2, testY, 3, testY}} {
			count := min(size, len(points)/2)
			response := copies.Evaluate(t.Context(), &pb.EvaluateRequest{
				Parameters: []string{"x", "y"}, DerivedCount: 1, Numbers: make([]uint64, count), Points: points[:2*count],
			})
			if response.Fault == nil && response.LogLikes[0] != truth(points[0], testY) {
				t.Errorf("a batch of %d was answered with %v", count, response.LogLikes)
			}
		}
	}
}

func TestVeryLowValuesExclude(t *testing.T) {
	for _, answer := range []string{"@lnL -inf", "@lnL -1.0D+30 0", "@lnL -0.1+301"} {
		d := local(t, program(1, "at=0&do="+url.QueryEscape(answer)), Run{})
		d.compute(5, 0)
		if !math.IsInf(d.logLikes[0], -1) || len(d.failures) > 0 {
			t.Errorf("%q gives ln L = %v and failures %v, want -Inf and none", answer, d.logLikes[0], d.failures)
		}
	}
}

func TestErrorComesWithTheProgramsOutput(t *testing.T) {
	d := local(t, program(1, "at=0&do=explain"), Run{})
	d.compute(3, 0)
	d.wantFailure(0, "no convergence", "solver.py, line 3")
}

func TestPointFailsOnItsThirdCrashAlone(t *testing.T) {
	for times, fails := range map[int]bool{2: false, 3: true} {
		tally := filepath.Join(t.TempDir(), "tally")
		d := local(t, program(1, "exact&at=1&do=crash&tally="+tally+"&times="+strconv.Itoa(times)), Run{})
		d.compute(1)
		d.compute(1, 1)
		if _, failed := d.failures[1]; failed != fails || len(readFields(tally)) != 3 {
			t.Errorf("after %d crashes: failed = %v after %d calls, want %v after 3", times, failed, len(readFields(tally)), fails)
		}
		wantText(t, d.notices, "x=1 y=-0.5", "status 1", "Traceback")
	}
}

func TestPreemptionNeverCounts(t *testing.T) {
	d := local(t, program(1, "at=0&do=preempt&times=5&tally="+filepath.Join(t.TempDir(), "tally")), Run{})
	d.compute(1)
	wantText(t, d.notices, "SIGTERM")
}

func TestHungWorkerIsKilledWithItsChildren(t *testing.T) {
	for _, fault := range []string{"hang", "silent"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			pids := filepath.Join(t.TempDir(), "pids")
			d := local(t, program(1, "at=20&do="+fault+"&pids="+pids), Run{Timeout: 500 * time.Millisecond})
			d.compute(50, 20)
			d.wantFailure(20, "timeout of 500ms")
			wantDead(t, readFields(pids)[:6])
		})
	}
}

// The call hangs, so the timeout is sure to come, and the test is of what came before it.
func TestStartUpDoesNotCountTowardTheTimeout(t *testing.T) {
	t.Parallel()
	started := filepath.Join(t.TempDir(), "started")
	d := local(t, program(1, "startup=0.5&ready&at=0&do=hang&started="+started), Run{Timeout: 10 * time.Millisecond})
	d.compute(1, 0)
	d.wantFailure(0, "timeout of 10ms")
	if got := len(readFields(started)); got < mostStrikes {
		t.Errorf("%d processes got through their start-up, want the %d that timed out", got, mostStrikes)
	}
}

func TestProgramThatCannotWorkEndsTheSession(t *testing.T) {
	for behaviour, want := range map[string][]string{
		"broken":       {"exited with status 1 before it read a point", "no module named [31mcamb"},
		"startup=3600": {"still starting after 1s", "startup_timeout"},
		"buffered":     {"flush"},
		"oneshot":      {"after one answer"},
		"params=a+b":   {"its parameters are a, b", "are x, y"},
	} {
		t.Run(behaviour, func(t *testing.T) {
			t.Parallel()
			command := program(2, behaviour)
			if behaviour == "buffered" || behaviour == "startup=3600" {
				command.StartupTimeout = time.Second
			}
			d := local(t, command, Run{})
			d.submit(1000)
			wantError(t, d.collect(), want...)
			if len(d.failures) > 0 {
				t.Errorf("failures = %v, want none", d.failures)
			}
		})
	}
}

func TestProgramThatAlwaysCrashesEndsTheSession(t *testing.T) {
	hasty := calm
	hasty.patience = time.Millisecond
	p := testPool(t, hasty)
	must(t, p.StartCommand(program(1, "at=all&do=crash")))
	d := open(t, p, Run{})
	d.submit(100)
	wantError(t, d.collect(), "each of its first 10 points", "x=9", "ZeroDivisionError")
}

func TestMissingProgram(t *testing.T) {
	wantError(t, testPool(t, calm).StartCommand(Command{Args: []string{"no-such-likelihood"}}), "no-such-likelihood", "not found")
}

func TestSilenceBringsAHintAboutFlushing(t *testing.T) {
	hasty := calm
	hasty.patience = time.Millisecond
	p := testPool(t, hasty)
	must(t, p.StartCommand(program(1, "buffered")))
	d := open(t, p, Run{})
	d.submit(1)
	eventually(t, "the hint", func() bool { return d.take() == nil && d.notices != "" })
	wantText(t, d.notices, "flushes")
	wantText(t, d.Stats().Waiting, "first answer of worker 1")
}

func TestParamsAreMatchedByName(t *testing.T) {
	for _, behaviour := range []string{"params=x+y", "params=y+x", "params=y+x&late", "params=y+x&late&at=-0.5&do=crash"} {
		local(t, program(2, behaviour), Run{}).compute(200)
	}
}

func TestWorkersKilledAtRandomLoseNothing(t *testing.T) {
	pids := filepath.Join(t.TempDir(), "pids")
	d := local(t, program(2, "pids="+pids), Run{})
	for round := range 6 {
		d.submit(500)
		eventually(t, "a worker to kill", func() bool { return len(readFields(pids)) > 2*round })
		pid, _ := strconv.Atoi(readFields(pids)[2*round])
		must(t, syscall.Kill(pid, syscall.SIGKILL))
		d.compute(500)
	}
}

func TestRestartWithOtherDataIsCaught(t *testing.T) {
	data := filepath.Join(t.TempDir(), "data")
	d := local(t, program(1, "at=10&do=crash&data="+data), Run{})
	d.compute(10)
	must(t, os.WriteFile(data, []byte("0.01"), 0o600))
	d.submit(10)
	if err := d.collect(); !errors.Is(err, ErrMismatch) || len(d.logLikes) != 10 {
		t.Errorf("error = %v with %d answers, want a mismatch and the first 10", err, len(d.logLikes))
	}
}

func TestCloseLeavesNoProcess(t *testing.T) {
	pids := filepath.Join(t.TempDir(), "pids")
	d := local(t, program(2, "at=0&do=hang&pids="+pids), Run{})
	d.submit(1)
	eventually(t, "the workers", func() bool { return len(readFields(pids)) == 4 })
	d.pool.Close()
	wantDead(t, readFields(pids))
	if err := d.Err(); !errors.Is(err, ErrClosed) {
		t.Errorf("error = %v, want ErrClosed", err)
	}
}

func TestKillingTheHostLeavesNoProcess(t *testing.T) {
	pids := filepath.Join(t.TempDir(), "pids")
	command := program(1, "host&startup=600&pids="+pids)
	host := exec.Command(command.Args[0])
	host.Env = append(os.Environ(), command.Env...)
	must(t, host.Start())
	eventually(t, "the workers", func() bool { return len(readFields(pids)) == 4 })
	must(t, host.Process.Kill())
	_ = host.Wait()
	wantDead(t, readFields(pids))
}
