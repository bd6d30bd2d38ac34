package pool

import (
	"context"
	"math"
	"testing"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// wantPenalties asks for the points 0, 1, 2 and so on, one for each penalty.
func wantPenalties(t *testing.T, p *Pool, want ...float64) {
	t.Helper()
	d := open(t, p, Run{})
	d.submit(len(want))
	var answers Answers
	for answered := 0; answered < len(want); answered += len(answers.Numbers) {
		<-d.Ready()
		must(t, d.Take(&answers))
		for i, number := range answers.Numbers {
			got := 0.0
			if len(answers.Penalties) > 0 {
				got = answers.Penalties[i]
			}
			if got != want[number] || got != 0 && !math.IsInf(answers.LogLikes[i], -1) {
				t.Errorf("point %d has ln L = %v and the penalty %v, want the penalty %v", number, answers.LogLikes[i], got, want[number])
			}
		}
	}
}

func TestPenaltiesOfAProgramAreKept(t *testing.T) {
	p := testPool(t, calm)
	must(t, p.StartCommand(Command{Args: []string{"sh", "-c", `while read x y; do
		case $x in 1) echo @lnL -3e90;; 2) echo @lnL -inf;; 3) echo @lnL -1e30;; *) echo @lnL -1 0;; esac
	done`}}))
	wantPenalties(t, p, 0, -3e90, 0, -1e30, 0, 0)
}

func TestPenaltiesOfTermsAddUp(t *testing.T) {
	var terms []Term
	for _, values := range [][]float64{{-1, -1e40, -1e40, -1e40, -1}, {-1, -1, -1e40, math.Inf(-1), -1}} {
		p := testPool(t, calm)
		addFunc(t, p, &pb.DescribeResponse{}, func(_ context.Context, _ *pb.EvaluateRequest, x float64) float64 { return values[int(x)] })
		terms = append(terms, Term{Pool: p, Run: Run{Inputs: []string{"x", "y"}, Derived: 1}, ChiSquared: -1})
	}
	sum, err := NewSum(terms, func(string) {})
	must(t, err)
	p := testPool(t, calm)
	p.AttachSum(sum)
	wantPenalties(t, p, 0, -1e40, -2e40, 0, 0)
}
