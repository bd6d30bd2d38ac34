package web

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/service"
	"github.com/nestling/nestling/server/store"
)

const (
	// Resting this many times as long as a preview took leaves runs nine tenths of a core.
	restFactor = 9
	previewAge = 5 * time.Second // No run's preview is drawn again sooner.
	// A preview is kept fresh for watchLife after it was last asked for, and kept for previewLife.
	watchLife   = 10 * time.Second
	previewLife = 2 * time.Minute
	// largestStore bounds the cost of a preview, which reads a copy of the run.
	largestStore = 256 << 20
)

// preview is the best answer so far of a run that has not finished. It never changes.
type preview struct {
	drawn time.Time
	calls int // The run's count just before.
	// lagged means that the store may have lacked the last second of those calls.
	lagged  bool
	summary *digest
	plots   map[string][]byte
	problem string
}

// previews are drawn from the stores, one at a time and only for runs that somebody
// is looking at. So no sampler waits for one, and more viewers cost no more.
type previews struct {
	mu      sync.Mutex
	watched map[string]*watch
}

type watch struct {
	run     service.RunView
	askedAt time.Time
	latest  *preview
}

// ask gives the latest preview at once, or nil, and has the next one drawn.
func (p *previews) ask(run service.RunView) *preview {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watched == nil {
		p.watched = map[string]*watch{}
	}
	w := p.watched[keyOf(run)]
	if w == nil {
		w = &watch{}
		p.watched[keyOf(run)] = w
	}
	w.run, w.askedAt = run, time.Now()
	return w.latest
}

func (w *watch) drawnAt() time.Time {
	if w.latest == nil {
		return time.Time{}
	}
	return w.latest.drawn
}

// due picks the watched run whose preview is the most out of date, if any is.
func (p *previews) due() (stalest *watch, run service.RunView) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.watched, func(_ string, w *watch) bool { return time.Since(w.askedAt) > previewLife })
	for _, w := range p.watched {
		calls := w.run.Progress.Calls
		fresh := w.latest != nil && w.latest.calls == calls && !w.latest.lagged || time.Since(w.drawnAt()) < previewAge
		if calls > 0 && !fresh && time.Since(w.askedAt) < watchLife && (stalest == nil || w.drawnAt().Before(stalest.drawnAt())) {
			stalest, run = w, w.run
		}
	}
	return stalest, run
}

func (p *previews) draw(ctx context.Context, runs *service.Service) {
	for rest := time.Duration(0); pause(ctx, max(rest, 250*time.Millisecond)); {
		w, run := p.due()
		rest = 0
		if w == nil {
			continue
		}
		start, next := time.Now(), &preview{calls: run.Progress.Calls}
		if err := next.fill(ctx, runs, run); err != nil {
			next.problem = "There is no corner plot: " + status.Convert(err).Message()
		}
		next.drawn, rest = time.Now(), restFactor*time.Since(start)
		p.mu.Lock()
		next.lagged = run.State == service.Running && (w.latest == nil || w.latest.calls != next.calls)
		w.latest = next
		p.mu.Unlock()
	}
}

func (p *preview) fill(ctx context.Context, runs *service.Service, run service.RunView) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in nestling stopped the drawing: %v", cause)
		}
	}()
	if info, err := os.Stat(filepath.Join(run.Folder, store.FileName)); err == nil && info.Size() > largestStore {
		return errors.New("the run is too large to draw again and again; nestling plot and nestling show give its best answer so far")
	}
	// As its owner, in case the run has been deleted and another has taken its id.
	owner := auth.Principal{Role: auth.User, Owner: run.Owner}
	return runs.Inspect(ctx, owner, run.ID, true, func(_ context.Context, outcome report.Run) (err error) {
		summary := report.Summarize(outcome)
		p.summary = abridge(summary)
		if outcome.Status == server.Running {
			p.summary.Calls = outcome.History.Told()
		}
		if p.plots, err = report.PlotsPNG(outcome, summary); errors.Is(err, report.ErrNoSamples) {
			return nil
		}
		return err
	})
}
