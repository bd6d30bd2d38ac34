package pool

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

func TestAFamilyStaysWithOneWorkerHoweverItArrives(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *Pool) {
		const families, size = 40, 10
		var misses atomic.Int64
		for _, quick := range []time.Duration{100 * time.Millisecond, 150 * time.Millisecond, 200 * time.Millisecond} {
			cached := -1.0
			addFunc(t, p, &pb.DescribeResponse{}, func(ctx context.Context, request *pb.EvaluateRequest, x float64) float64 {
				if sleep(ctx, quick); x != cached && !request.Probe {
					cached = x
					misses.Add(1)
					sleep(ctx, 50*quick)
				}
				return x
			})
		}
		s, err := p.Open(Run{Inputs: []string{"x", "y"}, Derived: 1, Slow: []int{0}})
		must(t, err)
		var answers Answers
		for sent, answered := 0, 0; answered < families*size; answered += len(answers.Numbers) {
			for ; sent < min(answered+45, families*size); sent++ {
				s.Submit([]uint64{uint64(sent)}, []float64{float64(sent / size), float64(sent)})
			}
			<-s.Ready()
			must(t, s.Take(&answers))
		}
		// Until the first answer, every worker takes what comes.
		if got := s.Stats().SlowCalls; got != int(misses.Load()) || got > families+families/10 {
			t.Errorf("%d slow calls were counted and %d made, for %d families", got, misses.Load(), families)
		}
	})
}

func TestSumAddsItsTermsAndNamesTheOneThatFails(t *testing.T) {
	first, second, p := testPool(t, calm), testPool(t, calm), testPool(t, calm)
	addFunc(t, first, &pb.DescribeResponse{Slots: 3}, func(_ context.Context, _ *pb.EvaluateRequest, x float64) float64 { return truth(x, testY) - 1 })
	addFunc(t, second, &pb.DescribeResponse{}, func(_ context.Context, _ *pb.EvaluateRequest, x float64) float64 {
		return (x - 77) / (x - 77)
	})
	run := Run{Inputs: []string{"x", "y"}, Derived: 1}
	sum, err := NewSum([]Term{
		{Name: "a", Pool: first, Run: run, Derived: []int{0}, ChiSquared: -1}, {Name: "b", Pool: second, Run: run, ChiSquared: -1},
	}, func(string) {})
	must(t, err)
	p.AttachSum(sum)
	d := open(t, p, Run{})
	d.compute(2000, 77)
	d.wantFailure(77, "term b: ", "NaN")
	if _, slots := p.Size(); slots != 3 {
		t.Errorf("the sum has %d slots, and its largest term 3", slots)
	}
}
