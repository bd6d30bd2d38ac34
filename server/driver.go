// Package server holds the one driver, which runs any sampler on a pool of
// workers and keeps every call in a store.
//
// The driver has one rule: ask while fewer points are pending than the window allows, and otherwise tell
// the oldest answer. The sequence of asks and tells thus depends on the window alone, and not on when answers
// arrive. Unless it is given, the window follows the pool. A deep one keeps workers busy when call times scatter,
// but a point that is chosen early is of less use, so the sampler says how deep it can afford to go.
//
// A run has two goroutines. The loop owns the sampler, which may compute for
// seconds at a time. The collector stores answers as they arrive and watches for
// reasons to stop, so neither depends on the sampler being at hand.
//
// Each change of the window is logged with the answers, so a resume can restore the last snapshot and repeat the
// asks and tells that followed. It uses a stored answer only if the sampler asks for that very point, bit for bit.
// Another build or processor may ask for slightly different ones. The run then goes on from there, and the
// answers that it leaves unused still count as calls.
package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nestling/nestling/internal/version"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/server/disk"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

// MaxParallel is the largest window that can be asked for.
const MaxParallel = 1_000_000

// Options are the settings of a run that may differ each time it is resumed.
type Options struct {
	// Parallel is the most points asked for and not yet told. 0 follows the pool.
	Parallel int
	// RetryFailed calls the failed points again before going on.
	RetryFailed bool
	// Deadline, if set, stops the run with no call started that is unlikely to
	// finish by then.
	Deadline time.Time
	// Drain, when closed, stops the run once the calls under way have finished.
	Drain <-chan struct{}
	// Notice, if set, is given messages for the user, from any goroutine.
	Notice func(message string)
	// Running, if set, is given each running estimate that has samples. The run waits for it, and it may keep nothing.
	Running func(report.Run)
	// Observer, if set, is told of the run's calls, apart from those of RetryFailed.
	Observer pool.Observer
	// Memory, if set, stops the run with ErrMemory once it needs more bytes.
	Memory int64
	// Claim, if set, is told the bytes that the run is about to need, whenever they
	// have changed by much. Its error stops the run.
	Claim func(bytes int64) error
	// Reserve, if set, makes the run wait when the disk is full, where it would fail.
	Reserve *disk.Reserve
	// Fingerprint, if known, changes whenever the likelihood's code does. A resume
	// under a new one checks far more of the stored calls.
	Fingerprint string
}

// Driver is one run, which has its folder to itself until Close.
type Driver struct {
	dir       string
	id        string
	file      *runfile.File // With the run's seed.
	store     *store.Store
	stored    *store.Run   // Nil for a new run.
	reused    *ReusedCalls // Set for a new run that reuses an earlier one.
	warmStart *WarmStart   // Set for a new run that starts from an earlier posterior.
	// replaced is the id of a tainted run in the folder, which is set aside.
	replaced string
	// lateGuesses means that the run file's guesses are not those that the stored sampler has.
	lateGuesses bool
	inbox       *inbox
	notice      func(string)
	gauge       gauge
	// provisional is closed when the last provisional result has been written.
	provisional atomic.Pointer[chan struct{}]

	mu       sync.Mutex
	manifest manifest
}

// Open prepares the run that file describes: the one stored in dir, or a new
// one. It changes no stored call.
func Open(ctx context.Context, dir string, file *runfile.File) (*Driver, error) {
	return OpenFrom(ctx, dir, file, nil)
}

// OpenFrom is Open with what start_from names already read, unless origin is nil.
func OpenFrom(ctx context.Context, dir string, file *runfile.File, warmStart *WarmStart) (*Driver, error) {
	writer, err := store.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	config := *file
	d := &Driver{dir: dir, file: &config, store: writer, inbox: newInbox(shapeOf(file))}
	if err := d.open(ctx, warmStart); err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return d, nil
}

func (d *Driver) open(ctx context.Context, warmStart *WarmStart) error {
	if err := d.load(ctx); err != nil {
		return err
	}
	if d.stored != nil {
		d.id, d.file.Seed = d.manifest.ID, d.manifest.Config.Seed
		if first := d.manifest.Config.Guesses; method.CanRestore(d.stored.Snapshot.State) {
			d.lateGuesses, d.file.Guesses = !reflect.DeepEqual(d.file.Guesses, first), first
		}
		return d.claimOutputs(ctx)
	}
	if d.file.Seed == nil {
		d.file.Seed = new(uint64(mathrand.Uint32())) // Short enough to type, and exact in any JSON reader.
	}
	d.id = strings.ToLower(rand.Text())
	d.manifest = manifest{ID: d.id, Version: version.String(), Config: d.file, Folder: d.file.Folder}
	if err := d.claimOutputs(ctx); err != nil {
		return err
	}
	return d.prepare(ctx, warmStart)
}

// prepare reads and computes what a new run needs only once.
func (d *Driver) prepare(ctx context.Context, warmStart *WarmStart) (err error) {
	d.warmStart = warmStart
	if warmStart != nil {
		d.manifest.Inherited = warmStart.Inherited
	} else if d.warmStart, err = ReadWarmStart(ctx, d.file); err != nil {
		return err
	}
	if d.reused, err = ReadReusedCalls(ctx, d.file); err != nil {
		return err
	} else if d.reused != nil {
		d.manifest.Probe, d.manifest.Fingerprint = d.reused.probe, d.reused.fingerprint
	}
	d.manifest.Allowed, err = AllowedFraction(ctx, d.file)
	return err
}

func shapeOf(file *runfile.File) store.Shape {
	return store.Shape{Dimensions: file.Params.Dimensions(), Derived: len(file.Params.DerivedNames())}
}

func (d *Driver) load(ctx context.Context) error {
	run, err := d.store.Read(ctx)
	if errors.Is(err, store.ErrNoRun) {
		return nil
	} else if err != nil {
		return err
	}
	if d.manifest, err = decodeManifest(run.Manifest); err != nil {
		return fmt.Errorf("%s: %w", d.dir, err)
	}
	if d.manifest.tainted() {
		d.replaced = d.manifest.ID
		return nil
	}
	conflicts := d.manifest.conflicts(d.file)
	if !run.Answered && (len(conflicts) > 0 || run.Snapshot.Told+len(run.Ahead) > 0 && mildestPenalties(run) == nil) {
		// With no allowed point there is no probe to tell whether the likelihood
		// has been corrected, so its failures and exclusions cannot be trusted. Penalties that slope can tell.
		return nil
	}
	if len(conflicts) > 0 {
		return d.refuse(errors.New("it was made with other settings:\n  - " + strings.Join(conflicts, "\n  - ")))
	}
	d.stored = run
	return nil
}

func (d *Driver) refuse(cause error) error {
	return refusal{fmt.Errorf("cannot resume the run in %s: %w\nNothing was changed. Undo the difference, "+
		"or start afresh in another output folder", d.dir, cause)}
}

// Seed is the run's seed, whether given, stored or picked.
func (d *Driver) Seed() uint64 { return *d.file.Seed }

// StoredCalls is how many points earlier executions of the run sent. Call it before Run.
func (d *Driver) StoredCalls() int {
	if d.stored == nil {
		return 0
	}
	return d.stored.Tally.Calls()
}

// StoredAnswers is how many of those calls have an answer. Call it before Run.
func (d *Driver) StoredAnswers() int {
	if d.stored == nil {
		return 0
	}
	return d.stored.Snapshot.Told + len(d.stored.Ahead) + d.stored.Tally.Abandoned
}

// Close gives up the folder.
func (d *Driver) Close() error {
	d.awaitProvisional()
	return d.store.Close()
}

// Run samples until the run is done, out of calls or stopped. It may be called
// once. When ctx ends it stores what has arrived and returns within a second or
// so, with the status Cancelled. The outcome has no Result if the sampler was
// too busy to give its best answer in that time.
func (d *Driver) Run(ctx context.Context, workers *pool.Pool, options Options) (report.Run, error) {
	d.notice = func(string) {}
	if options.Notice != nil {
		d.notice = options.Notice
	}
	if options.Reserve != nil {
		d.store.OutlastFullDisk(ctx, options.Reserve)
	}
	l := &loop{Driver: d, workers: workers, options: options, emulating: d.file.MethodConfig().Emulates() || d.manifest.Emulates}
	if d.file.GP.Reuse != "" && !l.emulating {
		d.notice("gp.reuse is ignored, since this run does not use gp")
	}
	if d.lateGuesses {
		d.notice("the guesses have changed, but a resumed run keeps those that it began with; to use the new ones, start in another output folder")
	} else {
		for _, notice := range d.file.IgnoredGuesses() {
			d.notice(notice)
		}
	}
	if d.replaced != "" {
		path, err := d.store.SetAside("run.tainted-" + d.replaced + ".db")
		if err != nil {
			return report.Run{}, err
		}
		d.notice(errTainted.Error() + ", so the run begins again; its old store is now " + path)
	}
	if d.warmStart != nil {
		d.notice(d.warmStart.String())
	}
	if d.stored != nil {
		l.tally = d.stored.Tally
	} else if d.reused == nil {
		d.manifest.Fingerprint = options.Fingerprint
	}
	d.gauge.start(l.tally, d.manifest.Allowed)
	var err error
	if l.session, err = d.openSession(workers, "", options.Deadline, options.Observer); err == nil {
		defer l.session.Close()
		var outcome report.Run
		if outcome, err = d.collect(ctx, l); err == nil {
			outcome.Warnings = append(outcome.Warnings, l.session.Stats().TurnedAway...)
			return outcome, nil
		}
	}
	if errors.Is(err, pool.ErrMismatch) {
		if d.reused != nil {
			return report.Run{}, d.reused.refuse(err)
		}
		if d.stored == nil || d.manifest.Probe == nil {
			return report.Run{}, refusal{err}
		}
		return report.Run{}, d.refuse(err)
	}
	return report.Run{}, err
}

func (d *Driver) openSession(workers *pool.Pool, suffix string, deadline time.Time, observer pool.Observer) (*pool.Session, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	config := d.file.MethodConfig()
	_, family := sampler.QuickAxes(config.Axes)
	session, err := workers.Open(pool.Run{
		ID: d.manifest.ID + suffix, Inputs: d.file.Params.InputNames(), Derived: d.inbox.shape.Derived,
		Timeout: time.Duration(d.file.Likelihood.Timeout), Probe: d.manifest.Probe, Slow: d.file.Params.SlowInputs(), Family: family,
		Gradients: config.UsesGradients(), Expensive: config.Emulates(), Cost: time.Duration(d.file.Likelihood.Cost), Observer: observer,
	})
	if err == nil && !deadline.IsZero() {
		session.Drain(deadline)
	}
	return session, err
}

// amend changes the manifest, and returns its stored form.
func (d *Driver) amend(change func(*manifest)) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.manifest)
	return json.Marshal(d.manifest)
}
