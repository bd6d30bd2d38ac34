package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/store"
)

// mostCrashes in a row, with no progress between, mark a run as their likely cause.
const mostCrashes = 3

var errCrashes = fmt.Errorf("the run is held, since the service crashed %d times in a row while it was the largest active run and "+
	"made no progress; its calls are stored, and resuming it tries again", mostCrashes)

// returning is a run that was running when the service last ended.
type returning struct {
	*run
	size      store.Size
	blamed    bool // For the crash that this start follows.
	execution *execution
}

// takeUp goes on with the runs from before a restart. One that is damaged fails alone.
//
// A crash counts against one run, the largest that was active, as it is the likely
// cause of a kill for memory. When crashes repeat, runs go on one by one from the
// smallest. The largest active one is then the last to have begun, so a small run
// that brings the service down is found too.
func (s *Service) takeUp(ids []string) {
	runs := s.loadAll(ids)
	for _, r := range slices.Backward(runs) {
		if r.record.Active {
			r.blamed = true
			r.record.Crashes++
			break
		}
	}
	for _, r := range runs {
		if r.record.Active {
			r.record.Active = false
			r.keepOrLog(r.record)
		}
	}
	runs = slices.DeleteFunc(runs, func(r *returning) bool {
		err := s.reopen(r)
		if err != nil {
			r.setAside(err)
		}
		return err != nil
	})
	oneByOne := slices.ContainsFunc(runs, func(r *returning) bool { return r.record.Crashes > 1 })
	for i, r := range runs {
		r.record.Active = r.record.Bound
		if oneByOne && i > 0 {
			r.record.Active, r.execution.after = false, runs[i-1].execution
			r.execution.trial = min(5*time.Second, time.Minute/time.Duration(len(runs)))
		}
		next := r.execution.begin(r.record)
		r.keepOrLog(next)
		s.launch(r.run, next, r.execution)
	}
}

// loadAll reads every record, and gives the unfinished runs from the smallest up.
func (s *Service) loadAll(ids []string) (runs []*returning) {
	for _, id := range ids {
		r := s.newRun(id)
		err := r.load()
		if errors.Is(err, fs.ErrNotExist) {
			continue // A folder of the operator's, or of a run that was never accepted.
		}
		s.runs[id] = r
		if err != nil {
			r.fail(err)
		} else if r.record.State == Running {
			size, _ := store.Measure(s.ctx, r.dir) // Opening the store says what is wrong with it.
			runs = append(runs, &returning{run: r, size: size})
		}
	}
	slices.SortStableFunc(runs, func(a, b *returning) int {
		return cmp.Compare(server.StoredMemory(a.size), server.StoredMemory(b.size))
	})
	return runs
}

// reopen reads a run's store, unless the run has to be held.
func (s *Service) reopen(r *returning) (err error) {
	c := &r.record
	if c.Crashes > mostCrashes {
		return errCrashes
	}
	c.Active = true // Reading the store may be what brings the service down.
	if err := r.keep(*c); err != nil {
		return err
	}
	if r.execution, err = s.prepare(r.run, c, s.reserve.Spend); err != nil {
		return err
	}
	if r.execution.driver.StoredAnswers() > c.Answers {
		c.Crashes = 0
		if r.blamed {
			c.Crashes = 1
		}
	}
	if c.Crashes >= mostCrashes {
		return errors.Join(errCrashes, r.execution.abandon())
	}
	return nil
}

// setAside holds or fails a run that cannot go on.
func (r *returning) setAside(err error) {
	c := &r.record
	c.Active, c.Calls = false, max(c.Calls, r.size.Tally.Calls())
	if !errors.Is(err, errCrashes) && !errors.Is(err, errShort) {
		r.keepOrLog(*c) // The next start tries again.
		r.fail(err)
		return
	}
	c.State, c.Error, c.Ended = Held, err.Error(), time.Now().UTC()
	r.log.Error("held", "error", c.Error)
	r.keepOrLog(*c)
}

func (r *run) fail(err error) {
	r.record.State, r.record.Error, r.record.Ended = Failed, status.Convert(err).Message(), time.Now().UTC()
	r.log.Error("cannot take up the run", "error", r.record.Error)
}

// awaitTurn waits until the run before has made progress, or has had time to.
func (current *execution) awaitTurn(ctx context.Context) {
	before := current.after
	if before == nil {
		return
	}
	current.after = nil // It would keep that run in memory.
	select {
	case <-before.begun:
	case <-ctx.Done():
	}
	for end := time.Now().Add(current.trial); time.Now().Before(end) && before.driver.Progress().Calls <= before.storedCalls; {
		select {
		case <-time.After(watchInterval):
		case <-before.ended:
			return
		case <-ctx.Done():
			return
		}
	}
}
