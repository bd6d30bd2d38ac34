package report

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/failure"
	"github.com/nestling/nestling/report/summary"
)

// A summary keeps this many failed calls and kinds of them, and this many bytes of each message.
const (
	maxFailures     = 20
	maxFailureKinds = 100
	maxMessageBytes = 8 << 10
)

// Failure is a failed call.
type Failure struct {
	Number  int
	Message string
}

// FailureKind is an example of the failed calls that have one cause, with their count.
type FailureKind struct {
	Failure
	Count int
}

// GroupFailures gives the kinds of failed calls, the commonest first.
func GroupFailures(calls iter.Seq[Failure]) (kinds []FailureKind) {
	places := map[string]int{}
	for call := range calls {
		key := failure.Kind(call.Message)
		place, known := places[key]
		if !known {
			place, places[key] = len(kinds), len(kinds)
			kinds = append(kinds, FailureKind{Failure: call})
		}
		kind := &kinds[place]
		kind.Count++
		if strings.Contains(call.Message, "\n") && !strings.Contains(kind.Message, "\n") { // Only some keep their traceback.
			kind.Failure = call
		}
	}
	slices.SortStableFunc(kinds, func(a, b FailureKind) int { return cmp.Compare(b.Count, a.Count) })
	return kinds
}

func (run Run) addFailures(s *Summary) {
	for _, call := range run.Failures[:min(len(run.Failures), maxFailures)] {
		s.Failures = append(s.Failures, run.locate(call))
	}
	for _, kind := range run.FailureKinds[:min(len(run.FailureKinds), maxFailureKinds)] {
		s.FailureKinds = append(s.FailureKinds, summary.FailureKind{Count: kind.Count, FailedCall: run.locate(kind.Failure)})
	}
}

func (run Run) locate(failed Failure) summary.FailedCall {
	call := summary.FailedCall{Number: failed.Number, Message: shorten(failed.Message), Point: []summary.Number{}}
	if failed.Number < run.History.Asked() {
		for _, value := range run.Space.Columns(nil, run.History.Point(failed.Number), nil)[:run.Space.Dimensions()] {
			call.Point = append(call.Point, summary.Number(value))
		}
	}
	return call
}

// shorten keeps both ends of a long message, since either may name the cause.
func shorten(message string) string {
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes/2] + "\n...\n" + message[len(message)-maxMessageBytes/2:]
	}
	return strings.ToValidUTF8(message, "\uFFFD")
}
