package service

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

// holder has a claim, which it closes when it is evicted.
func holder(t *testing.T, b *budget, reader bool, share float64) (*claim, context.Context) {
	ctx, cancel := context.WithCancelCause(t.Context())
	c := b.open(reader, cancel)
	context.AfterFunc(ctx, c.close)
	must(t, c.resize(ctx, part(b, share), reader))
	return c, ctx
}

func part(b *budget, share float64) int64 { return int64(share * float64(b.capacity())) }

func TestReadersAndThenTheLargestRunGiveWay(t *testing.T) {
	b, ctx := newBudget(1e9), t.Context()
	_, large := holder(t, b, false, 0.5)
	_, middling := holder(t, b, false, 0.2)
	_, reader := holder(t, b, true, 0.15)
	small, _ := holder(t, b, false, 0.1)

	if err := b.open(true, nil).borrow(ctx, part(b, 0.3)); !errors.Is(err, errShort) {
		t.Errorf("a reader that needs a run's memory got %v", err)
	}
	must(t, small.keep(ctx, part(b, 0.25)))
	if reader.Err() == nil || large.Err() != nil {
		t.Errorf("the reader has %v, and the large run %v", reader.Err(), large.Err())
	}
	if err := small.keep(ctx, part(b, 0.6)); !errors.Is(err, errShort) || large.Err() != nil {
		t.Errorf("a run that would be the largest got %v, and the large run %v", err, large.Err())
	}
	must(t, small.keep(ctx, part(b, 0.4)))
	if !errors.Is(context.Cause(large), errShort) || middling.Err() != nil {
		t.Errorf("the large run has %v, and the middling one %v", large.Err(), middling.Err())
	}
}

func TestResultsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(1e9)
		first, _ := holder(t, b, false, 0.1)
		second, ctx := holder(t, b, false, 0.1)
		must(t, first.borrow(ctx, part(b, 0.7)))
		granted := make(chan error, 1)
		go func() { granted <- second.borrow(ctx, part(b, 0.6)) }()
		if synctest.Wait(); len(granted) > 0 {
			t.Fatalf("the second did not wait: %v", <-granted)
		}
		first.close()
		must(t, <-granted)
	})
}
