package lineproto

import (
	"errors"
	"io"
	"testing"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// longAgo is an exchange of two points with a timeout of a second, which began an hour ago.
func longAgo() *exchange {
	began := time.Now().Add(-time.Hour)
	x := &exchange{process: &process{}, group: &Group{}, request: &pb.EvaluateRequest{TimeoutSeconds: 1}, asked: began, begun: began}
	x.log, x.batch, x.expected, x.progress = io.Discard, &pb.EvaluateResponse{}, 2, began
	return x
}

func TestTimeoutIsForOneCallNotOneBatch(t *testing.T) {
	x, before := longAgo(), time.Now()
	x.consume([]byte("@lnL -1\n"))
	if deadline, reason := x.deadline(); deadline.Before(before.Add(time.Second)) || deadline.After(time.Now().Add(time.Second)) || !errors.Is(reason, errTimeout) {
		t.Errorf("the second call has until %v (%v), want a second from the first answer at %v", deadline, reason, before)
	}
}

func TestFirstCallMayCompileUnlessTheProgramWasReady(t *testing.T) {
	for ready, want := range map[bool]time.Duration{false: time.Second + firstCallLeeway, true: time.Second} {
		x := longAgo()
		x.ready = ready
		if deadline, _ := x.deadline(); deadline.Sub(x.begun) != want {
			t.Errorf("ready = %v: the first call has %v, want %v", ready, deadline.Sub(x.begun), want)
		}
	}
}
