package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/failure"
)

// The text is a digest; result.json has everything.
const (
	shownKinds        = 10
	shownTracebacks   = 3
	shownMessageLines = 12
)

// FailureKind is an example of the failed calls that have one cause, with their count.
type FailureKind struct {
	Count int `json:"count"`
	FailedCall
}

// Kinds is FailureKinds. For a stored summary that lacks them, it has those of the listed Failures.
func (s Summary) Kinds() []FailureKind {
	if len(s.FailureKinds) > 0 {
		return s.FailureKinds
	}
	var kinds []FailureKind
	for _, call := range s.Failures {
		if i := slices.IndexFunc(kinds, func(k FailureKind) bool { return failure.Kind(k.Message) == failure.Kind(call.Message) }); i >= 0 {
			kinds[i].Count++
		} else {
			kinds = append(kinds, FailureKind{1, call})
		}
	}
	return kinds
}

func (s Summary) failures() string {
	var text strings.Builder
	kinds, others := s.Kinds(), s.FailedCalls
	for i, kind := range kinds[:min(len(kinds), shownKinds)] {
		others -= kind.Count
		if kind.Count > 1 {
			fmt.Fprintf(&text, "%d calls failed alike. ", kind.Count)
		}
		fmt.Fprintf(&text, "Call %d failed at %s\n", kind.Number, s.Where(kind.FailedCall))
		if i >= shownTracebacks {
			kind.Message = failure.Gist(kind.Message)
		}
		lines := splitLines(kind.Message)
		// Some languages put the cause before the traceback, and some after it.
		if len(lines) > shownMessageLines {
			lines = slices.Replace(lines, shownMessageLines/2, len(lines)-shownMessageLines/2, "...")
		}
		text.WriteString("    " + strings.Join(lines, "\n    ") + "\n")
	}
	if others > 0 && len(kinds) > 0 {
		fmt.Fprintf(&text, "Other failed calls: %d\n", others)
	}
	return text.String()
}
