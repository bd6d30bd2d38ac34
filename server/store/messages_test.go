package store

import (
	"fmt"
	"testing"
)

func TestLateMessagesKeepTheirKind(t *testing.T) {
	var m Messages
	for number := range wholeMessages + 5 {
		m.Keep(number, fmt.Sprintf("no root at %d", number))
	}
	m.Keep(2*wholeMessages, "singular at 0.5")
	if early, late, novel := m.Of(7), m.Of(wholeMessages+4), m.Of(2*wholeMessages); early != "no root at 7" || late != "no root at #" || novel != "singular at 0.5" {
		t.Errorf("the messages are %q, %q and %q", early, late, novel)
	}
}
