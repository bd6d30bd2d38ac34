package method

import (
	"fmt"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/classic"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
)

// classical runs one of the classic methods, and goes on by nested sampling if
// that proves unsuited to the problem.
type classical struct {
	Seed     uint64
	Classic  *classic.Run
	Nested   *run // Nil unless the method was given up.
	Fallback nested.Settings
	// Auto means that the user chose no method, so giving this one up needs no word.
	Auto bool

	history   *sampler.History
	inProcess func(unitCube []float64) float64
}

func newClassical(config Config, fallback nested.Settings, history *sampler.History) *classical {
	settings := classic.Settings{Method: config.Method, Axes: config.Axes, Metropolis: config.Metropolis}
	c := &classical{Seed: config.Seed, Fallback: fallback, Auto: config.Method == "auto", history: history, inProcess: config.InProcess}
	if c.Auto {
		settings.Method = classic.Laplace
	}
	c.Classic = classic.New(settings, config.Goal, sampler.NewRandom(config.Seed, 0), history)
	c.fallBack()
	return c
}

func (c *classical) attach(history *sampler.History) {
	c.history = history
	if c.Classic.Attach(history); c.Nested != nil {
		c.Nested.attach(history)
	}
}

func (c *classical) Snapshot() ([]byte, error) { return snapshot{Classical: c}.encode() }

func (c *classical) fallBack() {
	if c.Classic.Unsuited != "" {
		c.Nested = &run{Seed: c.Seed, Goal: c.Classic.Goal, history: c.history, inProcess: c.inProcess}
		c.Nested.explore(c.Fallback)
	}
}

func (c *classical) notice() string {
	return fmt.Sprintf("method %s does not suit this problem: %s. Nested sampling has taken over", c.Classic.Method, c.Classic.Unsuited)
}

func (c *classical) Ask() bool {
	if c.Nested != nil {
		return c.Nested.Ask()
	}
	return c.Classic.Ask()
}

func (c *classical) Tell(logLike float64) {
	if c.Nested != nil {
		c.Nested.Tell(logLike)
		return
	}
	c.Classic.Tell(record(c.history, logLike))
	c.fallBack()
}

func (c *classical) Done() bool {
	if c.Nested != nil {
		return c.Nested.Done()
	}
	return c.Classic.Done()
}

func (c *classical) Err() error {
	if c.Nested != nil {
		return c.Nested.Err()
	}
	return nil
}

func (c *classical) Depth(slots int) int {
	if c.Nested != nil {
		return c.Nested.Depth(slots)
	}
	return importance.Depth // No point that it offers can go stale.
}

func (c *classical) Progress() sampler.Progress {
	if c.Nested == nil {
		return c.Classic.Progress()
	}
	progress := c.Nested.Progress()
	if !c.Auto {
		progress.Notice = c.notice()
	}
	return progress
}

func (c *classical) Result() *sampler.Result {
	if c.Nested == nil {
		return c.Classic.Result()
	}
	result := c.Nested.Result()
	if result != nil && c.Auto {
		return result
	} else if result != nil {
		c.Classic.Describe(result)
	} else if result = c.Classic.Result(); result == nil {
		return nil
	}
	result.Warnings = append(result.Warnings, c.notice())
	return result
}

func (c *classical) Reconsider(goal sampler.Goal) {
	if c.Nested != nil {
		c.Nested.Reconsider(goal)
		return
	}
	c.Classic.Reconsider(goal)
	c.fallBack()
}
