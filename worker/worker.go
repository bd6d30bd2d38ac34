// Package worker puts a likelihood on the network, as a server that nestling
// calls or as a client that dials in. Either way it remembers its recent work,
// so that a lost connection costs no call.
package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

const (
	// MaxSlots is the most calls that one worker may have under way.
	MaxSlots = 4096
	// MaxMessageBytes is how much of a failure's message is kept.
	MaxMessageBytes = 8 << 10
	// mostDerivedValues bounds the size of a response.
	mostDerivedValues = 1 << 22
)

// Evaluator is a likelihood with one or more slots.
type Evaluator interface {
	Describe() *pb.DescribeResponse
	// Evaluate answers a request that has passed CheckRequest, and has one caller
	// at a time for each slot. It returns soon after ctx ends.
	Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse
}

// CheckRequest finds whether the parts of a request fit together.
func CheckRequest(request *pb.EvaluateRequest, slots int) error {
	count, width := len(request.Numbers), len(request.Parameters)
	switch {
	case count == 0 || width == 0:
		return errors.New("a request needs the numbers of its points and the names of their parameters")
	case len(request.Points) != count*width:
		return fmt.Errorf("%d values do not make %d points of %d parameters", len(request.Points), count, width)
	case count*int(request.DerivedCount) > mostDerivedValues:
		return fmt.Errorf("a batch may ask for at most %d derived values", mostDerivedValues)
	case int(request.Slot) >= slots:
		return fmt.Errorf("there is no slot %d, since the worker has %d", request.Slot, slots)
	}
	return nil
}

// Timeout is the limit of one call, or 0 if there is none.
func Timeout(request *pb.EvaluateRequest) time.Duration {
	if seconds := request.TimeoutSeconds; seconds > 0 && seconds < math.MaxInt32 {
		return time.Duration(math.Round(seconds * float64(time.Second)))
	}
	return 0
}

// Fault is the response to a batch that has no answer.
func Fault(kind pb.Fault_Kind, format string, args ...any) *pb.EvaluateResponse {
	return &pb.EvaluateResponse{Fault: &pb.Fault{Kind: kind, Message: Printable(fmt.Sprintf(format, args...))}}
}

// Stopping is the response of a worker that is shutting down.
func Stopping() *pb.EvaluateResponse {
	return Fault(pb.Fault_KIND_INTERRUPTED, "the worker is stopping")
}

// TimedOut is the response to a batch in which a call hung.
func TimedOut(request *pb.EvaluateRequest) *pb.EvaluateResponse {
	return Fault(pb.Fault_KIND_CRASHED, "the call took longer than the timeout of %v", Timeout(request))
}

// MatchNames gives the place in have of each name in want. It gives nil if want
// is empty or in the same order.
func MatchNames(have, want []string) ([]int, error) {
	if len(want) == 0 || slices.Equal(have, want) {
		return nil, nil
	}
	places := make(map[string]int, len(have))
	for i, name := range have {
		places[name] = i
	}
	order := make([]int, 0, len(want))
	for _, name := range want {
		if place, ok := places[name]; ok {
			order = append(order, place)
			delete(places, name)
		}
	}
	if len(order) != len(want) || len(order) != len(have) {
		return nil, fmt.Errorf("its parameters are %.500s, but the run's sampled and fixed parameters are %.500s",
			Printable(strings.Join(want, ", ")), Printable(strings.Join(have, ", ")))
	}
	return order, nil
}

// AppendInOrder appends a point in an order that MatchNames gave.
func AppendInOrder(dst, point []float64, order []int) []float64 {
	if order == nil {
		return append(dst, point...)
	}
	for _, place := range order {
		dst = append(dst, point[place])
	}
	return dst
}

// RestoreOrder undoes AppendInOrder, in place, for the values of one point.
func RestoreOrder(values []float64, order []int) {
	for i, value := range slices.Clone(values[:len(order)]) {
		values[order[i]] = value
	}
}

// GradientAt is the place of one point's gradient in a response to so many points. The first call makes
// room for them all, as unknown, so that a likelihood without gradients pays nothing.
func GradientAt(response *pb.EvaluateResponse, index, count, width int) []float64 {
	if response.Gradients == nil {
		response.Gradients = slices.Repeat([]float64{math.NaN()}, count*width)
	}
	return response.Gradients[index*width:][:width:width]
}

// Printable makes a likelihood's words safe for a terminal and a protobuf string.
// Of a long text it keeps both ends, since a traceback may have its cause at either.
func Printable(text string) string {
	const gap = "\n[...]\n"
	if keep := (MaxMessageBytes - len(gap)) / 2; len(text) > MaxMessageBytes {
		text = text[:keep] + gap + text[len(text)-keep:]
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, "?")))
}
