package pool

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func TestRunsGetEqualTimeHoweverSlowTheirCalls(t *testing.T) {
	const runs = 20
	for _, slots := range []int{1, 7, 100} {
		synctest.Test(t, func(t *testing.T) {
			p := testPool(t, calm)
			callTimes := map[string]time.Duration{}
			var sessions []*driver
			for i := range runs {
				id := fmt.Sprint(i)
				callTimes[id] = []time.Duration{1, 5, 30}[i%3] * 100 * time.Millisecond
				sessions = append(sessions, open(t, p, Run{ID: id}))
				sessions[i].submit(5000)
			}
			addFunc(t, p, &pb.DescribeResponse{Slots: uint32(slots)}, func(ctx context.Context, request *pb.EvaluateRequest, x float64) float64 {
				sleep(ctx, callTimes[request.RunId])
				return truth(x, testY)
			})
			const fair = 30 * time.Second // Ten of the slowest calls.
			time.Sleep(fair * runs / time.Duration(slots))
			for i, d := range sessions {
				if got := d.Stats().BusyTime; got < fair*8/10 {
					t.Errorf("with %d slots, run %d had %v of its %v", slots, i, got, fair)
				}
			}
			if got, want := sessions[0].Stats().Portion, ceilDiv(slots, runs); got != want {
				t.Errorf("portion of %d slots = %d, want %d", slots, got, want)
			}
		})
	}
}

func TestRunHasTheSlotsThatOthersLeave(t *testing.T) {
	p := testPool(t, calm)
	addFunc(t, p, &pb.DescribeResponse{Slots: 12}, exact)
	d := open(t, p, Run{})
	open(t, p, Run{ID: "idle"})
	if got := d.Stats().Portion; got != 12 {
		t.Errorf("portion = %d, want all 12", got)
	}
}

type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(what string, count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[what] += count
}

func (c *tally) Answered(outcome Outcome, points int) { c.add(string(outcome), points) }
func (c *tally) Timed(_ time.Duration, calls int)     { c.add("timed", calls) }
func (c *tally) Repeated(_ Repeat, calls int)         { c.add("repeated", calls) }

func TestObserverAndStatusCountEachPointOnce(t *testing.T) {
	seen := &tally{counts: map[string]int{}}
	d := local(t, program(2, "at=30&do=crash"), Run{Observer: seen})
	d.compute(100, 30)
	d.Close()
	if c := seen.counts; c["ok"] != 99 || c["failed"] != 1 || c["timed"] < 99 || c["repeated"] != d.Stats().RepeatedCalls {
		t.Errorf("counts = %v, with %d repeated calls", c, d.Stats().RepeatedCalls)
	}
	if status := d.pool.Status(); status.Slots != 2 || status.Workers[0].Calls != 100 || status.Workers[0].FailedCalls != 1 {
		t.Errorf("status = %+v", status)
	}
}
