package pool

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// addChanged joins a worker whose calls take a while, and whose ln L is off by change(x).
func addChanged(t *testing.T, p *Pool, identity string, takes time.Duration, change func(x float64) float64) {
	addFunc(t, p, &pb.DescribeResponse{Identity: identity}, func(ctx context.Context, _ *pb.EvaluateRequest, x float64) float64 {
		sleep(ctx, takes)
		return truth(x, testY) + change(x)
	})
}

func by(shift float64) func(float64) float64 { return func(float64) float64 { return shift } }

// between changes the likelihood only for x from low to high.
func between(low, high, shift float64) func(float64) float64 {
	return func(x float64) float64 {
		if x >= low && x <= high {
			return shift
		}
		return 0
	}
}

func (d *driver) wantDispute() {
	d.t.Helper()
	err := d.collect()
	if wantError(d.t, err, "the workers disagree"); !errors.Is(err, ErrMismatch) {
		d.t.Errorf("%v is no ErrMismatch", err)
	}
}

func TestDisagreementLeavesNothingWhoeverIsFirst(t *testing.T) {
	for name, stale := range map[string]struct {
		identity string
		change   func(float64) float64
	}{
		"value": {"", by(1)}, "identity": {"v0", by(0)}, "cut": {"", between(1, 20, math.Inf(-1))}, "away from the probe": {"", between(1, 20, -50)},
	} {
		for _, takes := range []time.Duration{time.Millisecond, 9 * time.Millisecond} {
			t.Run(name, func(t *testing.T) {
				onFakeClock(t, func(t *testing.T, p *Pool) {
					addChanged(t, p, "v1", 3*time.Millisecond, by(0))
					addChanged(t, p, stale.identity, takes, stale.change)
					d := open(t, p, Run{})
					d.submit(500)
					if d.wantDispute(); len(d.logLikes) > 0 || d.Stats().Probe != nil {
						t.Errorf("%d answers and the probe %v were given out", len(d.logLikes), d.Stats().Probe)
					}
				})
			})
		}
	}
}

func TestDisputeNamesBothWorkers(t *testing.T) {
	patient := calm
	patient.embargo = time.Hour
	p := testPool(t, patient)
	good, _ := listen(t, anyPort, group(t, 1, ""))
	stale, _ := listen(t, anyPort, group(t, 2, "shift=1"))
	must(t, p.Dial(t.Context(), []string{good, stale}, auth.Options{}))
	d := open(t, p, Run{})
	d.submit(1)
	wantError(t, d.collect(), good, stale)
}

func TestLateWorkerStopsTheRunUntilTheWorkersAgree(t *testing.T) {
	for _, change := range []func(float64) float64{by(1), between(3, 9, -2)} {
		var probe *Probe
		onFakeClock(t, func(t *testing.T, p *Pool) {
			addChanged(t, p, "", time.Millisecond, by(0))
			d := open(t, p, Run{})
			d.compute(200)
			addChanged(t, p, "", time.Millisecond, change)
			d.submit(500)
			d.wantDispute()
			if probe = d.Stats().Probe; !probe.Disputed || probe.Tainted {
				t.Fatalf("probe = %+v, want one that is disputed, with good answers", probe)
			}
		})
		for _, takes := range []time.Duration{time.Millisecond, 9 * time.Millisecond} {
			onFakeClock(t, func(t *testing.T, p *Pool) {
				addChanged(t, p, "", 3*time.Millisecond, by(0))
				addChanged(t, p, "", takes, change)
				d := open(t, p, Run{Probe: probe})
				d.submit(100)
				d.wantDispute()
			})
		}
		onFakeClock(t, func(t *testing.T, p *Pool) {
			addChanged(t, p, "", time.Millisecond, by(0))
			open(t, p, Run{Probe: probe}).compute(100)
		})
	}
}

func TestDifferenceFoundLateTaintsTheRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		addChanged(t, p, "", time.Millisecond, by(0))
		addChanged(t, p, "", time.Millisecond, between(2000, 3000, -2))
		d := open(t, p, Run{})
		d.submit(5000)
		d.wantDispute()
		if _, err := p.Open(Run{Inputs: []string{"x", "y"}, Probe: d.Stats().Probe}); !errors.Is(err, ErrMismatch) {
			t.Errorf("resuming gives the error %v, want ErrMismatch", err)
		}
	})
}

func TestChanceIsNoDisagreement(t *testing.T) {
	for name, change := range map[string]func(*rand.Rand) float64{
		"noise":      func(random *rand.Rand) float64 { return random.NormFloat64() },
		"exclusions": func(random *rand.Rand) float64 { return math.Log(float64(min(1, random.IntN(10)))) },
		"failures":   func(random *rand.Rand) float64 { return 0 / float64(random.IntN(10)) },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, p *Pool) {
				for seed := range uint64(3) {
					random := rand.New(rand.NewPCG(1, seed))
					addChanged(t, p, "", time.Millisecond+time.Duration(seed), func(float64) float64 { return change(random) })
				}
				d := open(t, p, Run{})
				d.submit(5000)
				must(t, d.collect())
			})
		})
	}
}

func TestComparingWorkersCostsLittle(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		const points = 20_000
		var calls atomic.Int64
		for range 4 {
			addFunc(t, p, &pb.DescribeResponse{}, taking(50*time.Millisecond, &calls))
		}
		d := open(t, p, Run{})
		d.submit(points)
		time.Sleep(time.Hour)
		d.compute(0)
		// Each worker has a probe, and its first credit is five calls.
		if repeated := int(calls.Load()) - points; repeated != d.Stats().RepeatedCalls || repeated > points/creditShare+4*6 {
			t.Errorf("%d calls were repeated, and %d counted", repeated, d.Stats().RepeatedCalls)
		}
	})
}
