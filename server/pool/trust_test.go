package pool

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func shifted(shift float64) func(context.Context, *pb.EvaluateRequest, float64) float64 {
	return func(_ context.Context, _ *pb.EvaluateRequest, x float64) float64 { return truth(x, testY) + shift }
}

func storedProbe() *Probe { return &Probe{Point: []float64{0, testY}, LogLike: truth(0, testY)} }

func TestWrongWorkerIsTurnedAwayFromAResumedRun(t *testing.T) {
	for want, wrong := range map[string]struct {
		description *pb.DescribeResponse
		shift       float64
	}{
		"but the run has":         {&pb.DescribeResponse{}, 0.01},
		"returned -Inf":           {&pb.DescribeResponse{}, math.Inf(-1)},
		"returned NaN":            {&pb.DescribeResponse{}, math.NaN()},
		`its identity is "v2"`:    {&pb.DescribeResponse{Identity: "v2"}, 0},
		"its parameters are x, z": {&pb.DescribeResponse{Parameters: []string{"x", "z"}}, 0},
	} {
		onFakeClock(t, func(t *testing.T, p *Pool) {
			addFunc(t, p, &pb.DescribeResponse{Identity: "v1"}, taking(20*time.Millisecond, new(atomic.Int64)))
			d := open(t, p, Run{Probe: storedProbe()})
			d.compute(5)
			addFunc(t, p, wrong.description, shifted(wrong.shift))
			d.compute(50)
			wantText(t, d.notices, "turned away", want)
			if stats := d.Stats(); stats.Workers != 1 || stats.Slots != 1 || len(stats.TurnedAway) != 1 {
				t.Errorf("stats = %+v, want one worker left", stats)
			}
		})
	}
}

func TestAnswersFromBeforeTheProbeAreHeld(t *testing.T) {
	for _, wrong := range []struct {
		shift float64
		takes time.Duration
	}{{1, 11 * time.Second}, {math.Inf(-1), time.Millisecond}} {
		onFakeClock(t, func(t *testing.T, p *Pool) {
			addFunc(t, p, &pb.DescribeResponse{}, taking(10*time.Second, new(atomic.Int64)))
			addFunc(t, p, &pb.DescribeResponse{}, func(_ context.Context, _ *pb.EvaluateRequest, x float64) float64 {
				time.Sleep(wrong.takes)
				return truth(x, testY) + wrong.shift
			})
			d := open(t, p, Run{})
			d.submit(4)
			wantError(t, d.collect(), "the workers disagree")
			for number, logLike := range d.logLikes {
				if logLike != truth(float64(number), testY) {
					t.Errorf("point %d has ln L = %v", number, logLike)
				}
			}
		})
	}
}

func TestWrongWorkerWhoseAnswersWereUsedEndsTheRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		addFunc(t, p, &pb.DescribeResponse{}, func(context.Context, *pb.EvaluateRequest, float64) float64 {
			time.Sleep(20 * time.Millisecond)
			return math.Inf(-1)
		})
		d := open(t, p, Run{})
		d.submit(5)
		must(t, d.collect())
		addFunc(t, p, &pb.DescribeResponse{}, taking(20*time.Millisecond, new(atomic.Int64)))
		d.submit(100)
		wantError(t, d.collect(), "has used its answers")
	})
}

func TestSlowCallsAreProbedOnceAnIdentity(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		for range 10 {
			addFunc(t, p, &pb.DescribeResponse{Identity: "v1"}, taking(5*time.Second, new(atomic.Int64)))
		}
		d := open(t, p, Run{})
		d.compute(30)
		resumed := open(t, p, Run{Probe: d.Stats().Probe})
		must(t, resumed.Verify(t.Context()))
		resumed.compute(30)
		if first, second := d.Stats().RepeatedCalls, resumed.Stats().RepeatedCalls; first != 0 || second != 1 {
			t.Errorf("%d probes in a new run and %d on resume, want 0 and 1", first, second)
		}
	})
}

func TestProbeMovesToHighLikelihood(t *testing.T) {
	p := testPool(t, calm)
	addFunc(t, p, &pb.DescribeResponse{}, func(_ context.Context, _ *pb.EvaluateRequest, x float64) float64 { return -(x - 50) * (x - 50) })
	d := open(t, p, Run{})
	d.submit(100)
	must(t, d.collect())
	if probe := d.Stats().Probe; probe.LogLike < -probeBand || probe.LogLike != d.logLikes[uint64(probe.Point[0])] {
		t.Errorf("probe = %+v, want a point near x = 50 with its own value", probe)
	}
}

func TestResumeRefusesAChangedLikelihood(t *testing.T) {
	for _, test := range []struct {
		before, after string
		same          bool
	}{
		{"", "shift=0.0005", true},
		{"", "shift=0.01", false},
		{"id=v1", "id=v2", false},
		{"", "at=all&do=crash", false},
		{"noise=0.5", "noise=0.5&seed=1", true},
		{"noise=0.5", "noise=0.5&shift=1000", false},
	} {
		d := local(t, program(2, test.before), Run{})
		d.submit(300)
		must(t, d.collect())
		err := local(t, program(2, test.after), Run{Probe: d.Stats().Probe}).Verify(t.Context())
		if test.same && err != nil || !test.same && !errors.Is(err, ErrMismatch) {
			t.Errorf("from %q to %q: error = %v", test.before, test.after, err)
		}
	}
}

func TestJudgeAllowsForNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	refusals := func(trials int, shift float64) (refused int) {
		for range trials {
			want := 0.5 * random.NormFloat64()
			var values []float64
			for same, sure := false, false; !sure; {
				values = append(values, shift+0.5*random.NormFloat64())
				if same, sure = judge(want, values); sure && !same {
					refused++
				}
			}
		}
		return refused
	}
	// At two in a million, two refusals in 100,000 have a chance of 2%, and three of 0.1%.
	if refused := refusals(100_000, 0); refused > 2 {
		t.Errorf("the same noisy likelihood was refused %d times in 100,000", refused)
	}
	if refused := refusals(1000, 5); refused < 980 {
		t.Errorf("a shift of ten times the noise was refused only %d times in 1,000", refused)
	}
}

func TestWorkerThatAlwaysCrashesFailsNoPoint(t *testing.T) {
	p := testPool(t, calm)
	must(t, p.StartCommand(program(1, "startup=0.5")))
	must(t, p.StartCommand(program(1, "at=all&do=crash")))
	d := open(t, p, Run{})
	d.compute(2)
	eventually(t, "the refusal", func() bool { return len(d.Stats().TurnedAway) == 1 })
	d.compute(20)
}
