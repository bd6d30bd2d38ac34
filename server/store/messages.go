package store

import "github.com/nestling/nestling/internal/failure"

// These limits bound the memory that failed calls take.
const (
	wholeMessages = 10_000
	mostMessages  = 1_000_000
	mostKinds     = 1000
)

// Messages say why calls failed. The zero value has none.
type Messages struct {
	byNumber map[int]string
	kinds    map[string]string // Each gives itself, so that its calls share one string.
}

// Keep takes a call's message in place of any earlier one. Of very many, it keeps
// only the kind, unless that is new.
func (m *Messages) Keep(number int, message string) {
	if delete(m.byNumber, number); message == "" || len(m.byNumber) >= mostMessages {
		return
	}
	if m.byNumber == nil {
		m.byNumber, m.kinds = map[int]string{}, map[string]string{}
	}
	if len(m.byNumber) >= wholeMessages {
		kind := failure.Kind(message)
		if shared, known := m.kinds[kind]; known {
			message = shared
		} else if len(m.kinds) < mostKinds {
			m.kinds[kind] = kind
		} else {
			return
		}
	}
	m.byNumber[number] = message
}

// Of gives the message of a failed call.
func (m *Messages) Of(number int) string {
	if message, kept := m.byNumber[number]; kept {
		return message
	}
	return "(no message was kept)"
}
