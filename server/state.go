package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/server/store"
)

// runState is a sampler with all that it has been told.
type runState struct {
	sampler  sampler.Sampler
	history  *sampler.History
	window   int
	messages store.Messages
	failed   int
	excluded int
	cuts     cuts
	// errorKnown is errorHolds of the latest result, whose evidence is that of the sampler's progress.
	errorKnown bool
}

// CheckSettings reports whether a sampler can be made from the file's settings. It makes none.
func CheckSettings(file *runfile.File) error {
	_, err := configure(file)
	return err
}

func configure(file *runfile.File) (method.Config, error) {
	config := file.MethodConfig()
	err := addGuide(&config, file)
	if err = cmp.Or(err, config.Check()); err != nil {
		return config, refusal{err}
	}
	return config, nil
}

func newRunState(dir string, file *runfile.File, known *sampler.History, warmStart *WarmStart) (*runState, error) {
	history := store.NewHistory(dir, shapeOf(file))
	history.Allows = file.Allows()
	config, err := configure(file)
	if err != nil {
		return nil, err
	}
	config.GP.Known = known
	if warmStart != nil {
		config.Start = &warmStart.Start
	}
	s, err := method.New(config, history)
	if err != nil {
		return nil, refusal{err}
	}
	return &runState{sampler: s, history: history, cuts: cuts{allows: history.Allows, history: history}}, nil
}

func restore(run *store.Run, file *runfile.File) (c *runState, err error) {
	c = stateAtSnapshot(run, file)
	if c.sampler, err = method.Restore(run.Snapshot.State, c.history); err != nil {
		return nil, fmt.Errorf("the stored sampler cannot be restored: %w", err)
	}
	return c, nil
}

// stateAtSnapshot is a run as it was at its snapshot, as yet without a sampler.
func stateAtSnapshot(run *store.Run, file *runfile.File) *runState {
	run.History.Allows = file.Allows()
	c := &runState{history: run.History, window: run.Snapshot.Window, messages: run.Messages}
	c.cuts = cuts{allows: c.history.Allows, history: c.history}
	for _, logLike := range c.history.LogLikes {
		if math.IsNaN(logLike) {
			c.failed++
		} else if math.IsInf(logLike, -1) {
			c.excluded++
		}
	}
	return c
}

// steps counts the asks and tells so far, and so names a moment in any run.
func (c *runState) steps() int { return c.history.Asked() + c.history.Told() }

func (c *runState) tell(logLike float64, derived []float64, x extra) {
	c.note(logLike, derived, x)
	c.sampler.Tell(logLike)
}

// note keeps what goes with the answer that is about to enter the history.
func (c *runState) note(logLike float64, derived []float64, x extra) {
	if math.IsNaN(logLike) {
		c.failed++
		c.messages.Keep(c.history.Told(), x.message)
	} else if logLike <= sampler.HighestPenalty {
		c.excluded++
	}
	c.history.Derived, c.history.Gradient = append(c.history.Derived, derived...), x.gradient
}

// onlyFailures reports whether every call that has been told has failed.
func (c *runState) onlyFailures() bool {
	return c.failed > 0 && c.failed+c.cuts.before(c.history.Told()) == c.history.Told()
}

// tellStored tells the oldest pending point, if ahead has its answer.
func (c *runState) tellStored(ahead map[int]store.Evaluation) bool {
	number := c.history.Told()
	e, ok := ahead[number]
	if !ok || c.history.Pending() == 0 || !sameBits(e.Point, c.history.Point(number)) {
		return false
	}
	delete(ahead, number)
	c.tell(e.Answer(), e.Derived, extra{e.Message, e.Gradient})
	return true
}

// replay repeats the asks and tells that followed the snapshot, up to the last
// point that was sent, and takes the answers that it uses out of run.Ahead. It
// returns the first number at which the sampler left the stored path, as it may
// on another processor or build; that is run.Tally.Sent if it never did.
func (c *runState) replay(ctx context.Context, run *store.Run) (agreed int, err error) {
	windows := run.Windows
	for c.history.Asked() < run.Tally.Sent {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		for ; len(windows) > 0 && windows[0].Step <= c.steps(); windows = windows[1:] {
			c.window, c.history.Slots = windows[0].Size, windows[0].Slots
		}
		number := c.history.Asked()
		if c.history.Pending() < c.window && c.sampler.Ask() {
			if e, ok := run.Ahead[number]; ok && !sameBits(e.Point, c.history.Point(number)) {
				return number, nil
			}
		} else if !c.tellStored(run.Ahead) {
			return number, nil
		}
	}
	return run.Tally.Sent, nil
}

// repair gives a failed point the outcome of a new call. The sampler learns of
// it at its next Reconsider.
func (c *runState) repair(e store.Evaluation) {
	if !math.IsNaN(c.history.LogLikes[e.Number]) || !sameBits(e.Point, c.history.Point(e.Number)) {
		return
	}
	if e.Failed() {
		c.messages.Keep(e.Number, e.Message)
		return
	}
	c.failed--
	c.messages.Keep(e.Number, "")
	c.history.SetAnswer(e.Number, e.Answer())
	copy(c.history.DerivedAt(e.Number), e.Derived)
}

// failures lists the numbers of the first failed points.
func (c *runState) failures(most int) []int {
	var numbers []int
	for number := 0; len(numbers) < min(most, c.failed); number++ {
		if math.IsNaN(c.history.LogLikes[number]) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (c *runState) snapshot() (store.Snapshot, error) {
	state, err := c.sampler.Snapshot()
	if err != nil {
		return store.Snapshot{}, fmt.Errorf("cannot take a snapshot of the sampler: %w", err)
	}
	told := c.history.Told()
	return store.Snapshot{State: state, Told: told, Pending: c.history.Points[told*c.history.Dimensions:], Window: c.window}, nil
}

func sameBits(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
}
