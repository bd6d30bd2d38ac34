package failure

import "testing"

func TestKindsIgnoreNumbersAndStacks(t *testing.T) {
	seen := map[string]bool{}
	for _, group := range [][]string{
		{"Traceback:\n  File \"a.py\", line 3\nValueError: x = 0.25 is too low\n", "ValueError: x = -1.5e-07 is too low"},
		{"no root at [ 1.5 -2.  30. ]", "no root at [-0.25  4.5   1. ]"},
		{"panic: index 3\n\ngoroutine 7 [running]:\n\ta.go:1", "panic: index 12\n\ngoroutine 9 [running]:\n\tb.go:2"},
		{"no table for H2O"},
		{"no table for H3O"},
	} {
		kind := Kind(group[0])
		for _, message := range group {
			// The store may keep a gist or a kind in place of a message.
			for _, kept := range []string{message, Gist(message), Kind(message)} {
				if got := Kind(kept); got != kind {
					t.Errorf("%q is of the kind %q, want %q", kept, got, kind)
				}
			}
		}
		if seen[kind] {
			t.Errorf("two causes are of the kind %q", kind)
		}
		seen[kind] = true
	}
}
