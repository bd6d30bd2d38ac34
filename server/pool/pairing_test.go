package pool

import (
	"math"
	"testing"
)

// script is a likelihood in the shell, alone and behind wrappers. Its ln L is -x-1.
func script(t *testing.T, body string, test func(*testing.T, *driver)) {
	for name, line := range map[string]string{
		"alone": `exec sh -c "$0"`, "input wrapped": `tee /dev/null | sh -c "$0"`, "both wrapped": `cat | sh -c "$0" | cat`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, local(t, Command{Args: []string{"sh", "-c", line, `answer() { echo "@lnL $((-$1-1)) $((2*$1))"; }; ` + body}}, Run{}))
		})
	}
}

// stream asks for points, so many at a time, until the session fails.
func (d *driver) stream(points, window int) (err error) {
	for err == nil && d.submitted < points {
		d.submit(window)
		err = d.collect()
	}
	return err
}

// wantPaired allows no answer but a point's own, and none with a value at bad.
func (d *driver) wantPaired(bad uint64) {
	d.t.Helper()
	for number, got := range d.logLikes {
		if want := -float64(number) - 1; got != want && (number != bad || allowed(got)) {
			d.t.Errorf("point %d has ln L = %v, want %v", number, got, want)
		}
	}
}

func TestSurplusAnswerIsNeverGivenOut(t *testing.T) {
	for first, cause := range map[string]string{"@error no root": `after an @error such as its last, "no root"`, "@lnL -inf": "also for an excluded point"} {
		for _, window := range []int{1, 100} {
			t.Run(first, func(t *testing.T) {
				t.Parallel()
				script(t, `while read x y; do if [ $x = 45 ]; then echo "`+first+`"; sleep 0.3; fi; answer $x; done`, func(t *testing.T, d *driver) {
					wantError(t, d.stream(200, window), "more answers than", cause)
					d.wantPaired(45)
				})
			})
		}
	}
}

func TestSurplusOfSlowOrNoisyCallsIsNeverGivenOut(t *testing.T) {
	const noisy = `n=0; answer() { n=$((n+1)); echo "@lnL $((-$1-1)).00$((n%7)) $((2*$1))"; }; `
	for name, start := range map[string]string{"slow": "", "noisy": noisy} {
		for _, surplus := range []string{"answer $x", "echo @error"} {
			t.Run(name+" "+surplus, func(t *testing.T) {
				t.Parallel()
				body := start + `while read x y; do sleep 0.03; if [ $x = 10 ]; then ` + surplus + `; sleep 0.03; fi; answer $x; done`
				script(t, body, func(t *testing.T, d *driver) {
					wantError(t, d.stream(12, 1), "more answers than")
					for number, got := range d.logLikes {
						d.logLikes[number] = math.Round(got)
					}
					d.wantPaired(10)
				})
			})
		}
	}
}

func TestAuditsOfSlowCallsAreSpreadOverBatches(t *testing.T) {
	script(t, `while read x y; do sleep 0.03; answer $x; done`, func(t *testing.T, d *driver) {
		must(t, d.stream(64, 64))
		// Trials take two calls each, and the first batches hold one point.
		if got, most := d.Stats().RepeatedCalls, 2*3+alwaysAudited+64/auditedBatch+1; got > most {
			t.Errorf("64 points took %d further calls, want at most %d", got, most)
		}
	})
}

func TestVerySlowCallShowsHowTheProgramReads(t *testing.T) {
	script(t, `while read x y; do [ $x = 0 ] && sleep 1.5; answer $x; done`, func(t *testing.T, d *driver) {
		must(t, d.stream(4, 1))
		d.wantPaired(4)
	})
}

func TestProgramThatReadsTooFewValuesIsStopped(t *testing.T) {
	// Like scanf, it takes one word at a time, whatever the line.
	const words = `word() { w=; while c=$(dd bs=1 count=1 2>/dev/null); [ -n "$c" ] && [ "$c" != " " ]; do w=$w$c; done; [ -n "$w" ]; }; `
	script(t, words+`while word; do case $w in -*) w=77;; esac; answer $w; done`, func(t *testing.T, d *driver) {
		wantError(t, d.stream(200, 1), "read all 2 values")
		if probe := d.Stats().Probe; probe != nil && !probe.Tainted {
			t.Error("the run can be resumed")
		}
	})
}

func TestSoundProgramPassesItsAudits(t *testing.T) {
	for name, special := range map[string]string{"error": `echo @error`, "exclusion": `echo @lnL -inf`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script(t, `while read x y; do if [ $x = 45 ]; then `+special+`; else answer $x; fi; done`, func(t *testing.T, d *driver) {
				must(t, d.stream(300, 30))
				d.wantPaired(45)
			})
		})
	}
}

func TestErrorStandsThoughTheProgramThenExits(t *testing.T) {
	d := local(t, Command{Args: []string{"sh", "-c", `while read x y; do [ $x = 3 ] && echo @error no root && exit; echo "@lnL $((-x-1)) $((2*x))"; done`}}, Run{})
	must(t, d.stream(10, 1))
	d.wantPaired(3)
	d.wantFailure(3, "no root")
}

func TestNoiseIsNoSurplus(t *testing.T) {
	script(t, `n=0; while read x y; do n=$((n+1)); echo "@lnL -0.000$((n%7+1)) $((2*x))"; done`, func(t *testing.T, d *driver) {
		must(t, d.stream(600, 30))
		for number, got := range d.logLikes {
			if !(math.Abs(got) < 1e-3) {
				t.Errorf("point %d has ln L = %v", number, got)
			}
		}
	})
}
