package pool

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// These tests run on synctest's clock, so their times are exact and take none.

// taking is a worker whose calls take a given time, and are counted.
func taking(d time.Duration, calls *atomic.Int64) func(context.Context, *pb.EvaluateRequest, float64) float64 {
	return func(ctx context.Context, _ *pb.EvaluateRequest, x float64) float64 {
		calls.Add(1)
		sleep(ctx, d)
		return truth(x, testY)
	}
}

func onFakeClock(t *testing.T, test func(*testing.T, *Pool)) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		defer p.Close()
		test(t, p)
	})
}

func TestFasterWorkersGetMore(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		var quick, slow atomic.Int64
		addFunc(t, p, &pb.DescribeResponse{}, taking(20*time.Millisecond, &quick))
		addFunc(t, p, &pb.DescribeResponse{}, taking(80*time.Millisecond, &slow))
		d := open(t, p, Run{})
		d.compute(500)
		if quick.Load() < 395 || slow.Load() < 95 {
			t.Errorf("the workers made %d and %d calls, want about 400 and 100", quick.Load(), slow.Load())
		}
		if stats := d.Stats(); float64(stats.BusyTime) < 0.99*float64(stats.SlotTime) || stats.BatchSize != 1 || d.Depth() != 8 {
			t.Errorf("stats = %+v, depth = %d; want both busy with single points, and a depth of 8", stats, d.Depth())
		}
	})
}

func TestQuickCallsGoInBatchesThatAreShared(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		var mu sync.Mutex
		var sizes []int
		addFunc(t, p, &pb.DescribeResponse{Slots: 4}, func(_ context.Context, request *pb.EvaluateRequest, x float64) float64 {
			if x == request.Points[0] {
				mu.Lock()
				sizes = append(sizes, len(request.Numbers))
				mu.Unlock()
			}
			time.Sleep(50 * time.Microsecond)
			return truth(x, testY)
		})
		d := open(t, p, Run{})
		d.compute(5000)
		if largest := slices.Max(sizes); largest != 200 {
			t.Errorf("the largest batch had %d points, want the 200 that take 10 ms", largest)
		}
		synctest.Wait()
		sizes = nil
		d.compute(40)
		if !slices.Equal(sizes, []int{10, 10, 10, 10}) {
			t.Errorf("40 points went to 4 idle slots in batches of %v", sizes)
		}
	})
}

func TestStalledPointIsCopied(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		var hung atomic.Bool
		addFunc(t, p, &pb.DescribeResponse{Slots: 2, Identity: "v1"}, func(ctx context.Context, request *pb.EvaluateRequest, x float64) float64 {
			if x == 5 && !hung.Swap(true) {
				sleep(ctx, 40*time.Second)
				return 99
			}
			if x == 5 && !request.Fresh {
				t.Error("a copy could be answered by the call that hangs")
			}
			sleep(ctx, 2*time.Second)
			return truth(x, testY)
		})
		d := open(t, p, Run{})
		d.compute(8)
		time.Sleep(time.Minute) // The loser answers.
		d.compute(1)
		if repeated := d.Stats().RepeatedCalls; repeated != 1 {
			t.Errorf("%d calls were repeated, want the one copy", repeated)
		}
	})
}

func TestQuickRejectionsDoNotMakeExpensiveCallsBatchedOrCopied(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		addFunc(t, p, &pb.DescribeResponse{Slots: 2, Identity: "v1"}, func(ctx context.Context, request *pb.EvaluateRequest, x float64) float64 {
			if len(request.Numbers) > 1 {
				t.Errorf("a batch of %d", len(request.Numbers))
			}
			sleep(ctx, time.Millisecond)
			if x == 0 || x == 200 {
				sleep(ctx, 20*time.Second)
			}
			return truth(x, testY)
		})
		d := open(t, p, Run{Expensive: true, Cost: 10 * time.Second})
		d.compute(1)
		d.compute(200)
		if repeated := d.Stats().RepeatedCalls; repeated > 1 { // A probe.
			t.Errorf("%d calls were repeated", repeated)
		}
	})
}

func TestSessionSaysWhatItWaitsFor(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		d := open(t, p, Run{})
		d.submit(3)
		wantText(t, d.Stats().Waiting, "waiting for a worker to join")
		addFunc(t, p, &pb.DescribeResponse{}, func(ctx context.Context, _ *pb.EvaluateRequest, x float64) float64 {
			sleep(ctx, time.Second+time.Duration(x)*time.Hour)
			return truth(x, testY)
		})
		time.Sleep(2 * time.Second)
		if waiting := d.Stats().Waiting; waiting != "" {
			t.Errorf("after a short call, it says %q", waiting)
		}
		time.Sleep(time.Minute)
		wantText(t, d.Stats().Waiting, "1m1s", "x=1 y=-0.5", "likelihood.timeout")
	})
}

func TestDrainStartsNoCallThatCannotFinish(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		var calls atomic.Int64
		addFunc(t, p, &pb.DescribeResponse{Slots: 2}, taking(10*time.Second, &calls))
		d := open(t, p, Run{})
		deadline := time.Now().Add(35 * time.Second)
		d.Drain(deadline)
		d.submit(10)
		for !d.Drained() {
			<-d.Ready()
		}
		must(t, d.take())
		if time.Now().After(deadline) || len(d.logLikes) != 6 || calls.Load() != 6 {
			t.Errorf("%d calls gave %d answers with %v left, want 6 and 6 in time", calls.Load(), len(d.logLikes), time.Until(deadline))
		}
		if unsent := d.Withdraw(); !slices.Equal(unsent, []uint64{6, 7, 8, 9}) {
			t.Errorf("withdrawn = %v, want 6 to 9", unsent)
		}
	})
}

func TestSessionsTakeTurns(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		first, second := open(t, p, Run{ID: "a"}), open(t, p, Run{ID: "b"})
		first.submit(100)
		second.submit(10)
		addFunc(t, p, &pb.DescribeResponse{}, taking(time.Second, new(atomic.Int64)))
		second.compute(0)
		must(t, first.take())
		if got := len(first.logLikes); got < 9 || got > 11 {
			t.Errorf("the first run got %d calls while the second got 10", got)
		}
		first.Close()
		second.Close()
		open(t, p, Run{ID: "c"}).compute(5)
	})
}

// The queue is checked against a plain list of what is waiting.
func TestQueueGivesOldestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := queue{width: 1}
		var waiting []int
		var calls [][]int
		endCall := func(t *rapid.T) []int {
			if len(calls) == 0 {
				t.Skip()
			}
			i := rapid.IntRange(0, len(calls)-1).Draw(t, "call")
			places := calls[i]
			calls = slices.Delete(calls, i, i+1)
			return places
		}
		t.Repeat(map[string]func(*rapid.T){
			"push": func(*rapid.T) { waiting = append(waiting, q.push([]uint64{0}, []float64{float64(q.end())})) },
			"take": func(t *rapid.T) {
				limit := rapid.IntRange(1, 4).Draw(t, "limit")
				got, want := q.take(nil, limit, false), waiting[:min(limit, len(waiting))]
				if !slices.Equal(got, want) || len(got) > 0 && q.point(got[0])[0] != float64(got[0]) {
					t.Fatalf("took %v, want %v", got, want)
				}
				waiting, calls = waiting[len(got):], append(calls, got)
			},
			"answer": func(t *rapid.T) {
				places := endCall(t)
				for _, place := range places {
					q.finish(q.open(place))
				}
				q.release(places)
			},
			"lose": func(t *rapid.T) {
				places := endCall(t)
				q.release(places)
				waiting = slices.Sorted(slices.Values(slices.Concat(waiting, places)))
			},
			"": func(t *rapid.T) {
				if q.waiting != len(waiting) || q.flying != len(slices.Concat(calls...)) {
					t.Fatalf("counts are %d and %d, with %v waiting and %v in flight", q.waiting, q.flying, waiting, calls)
				}
			},
		})
	})
}
