package latent

import (
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
)

// A task asks for some calls, reads their answers, and may then ask for more. Positions are in
// normal coordinates, and are made one at a time, since a stencil of d points would take d² of memory.
type task interface {
	// calls is zero once the task has ended.
	calls(s *setting) int
	position(s *setting, index int) []float64
	read(s *setting, told []answer)
}

// setting is what tasks share.
type setting struct {
	Axes   []sampler.Axis
	Layout *layout
	Random *sampler.Random

	history *sampler.History
	climbs  []*climb
}

func (s *setting) normal() laplace.Coordinates { return laplace.New(s.Axes, s.history) }

// runner asks for the calls of some tasks. Each goes on as soon as its own are told.
type runner struct {
	Queue sampler.Queue[int] // A job's owner is its place among the tasks.
	Told  []answer           // Of the oldest job.
	First int                // The tasks' first point. Earlier ones may still be pending.

	tasks []task
}

func (r *runner) start(s *setting, tasks []task) {
	r.tasks, r.First = tasks, s.history.Asked()
	for owner := range tasks {
		r.schedule(s, owner)
	}
}

func (r *runner) schedule(s *setting, owner int) {
	if calls := r.tasks[owner].calls(s); calls > 0 {
		r.Queue.Promise(owner, calls)
	}
}

func (r *runner) idle() bool { return len(r.Queue.Jobs) == 0 }

func (r *runner) ask(s *setting) bool {
	if job, index, due := r.Queue.Due(s.history.Asked() - max(s.history.Told(), r.First)); due {
		normal := s.normal()
		r.Queue.Backlog, _ = normal.UnitCube(r.tasks[job.Owner].position(s, index))
	}
	return r.Queue.Ask(s.history)
}

// tell keeps the point's gradient only if asked to, since a long job's would fill the memory.
func (r *runner) tell(s *setting, number int, keepGradient bool) {
	normal := s.normal()
	a := answer{Number: number, LogLike: normal.LogLike(number), Height: normal.Height(number)}
	if keepGradient {
		a.Gradient = normal.Gradient(number)
	}
	r.Told = append(r.Told, a)
	if owner, _, whole := r.Queue.Tell(number); whole {
		r.tasks[owner].read(s, r.Told)
		r.Told = nil
		r.schedule(s, owner)
	}
}

// answer is a told point. Height is the log of likelihood times prior, and Gradient, if known and of use, is that of the Height.
type answer struct {
	Number          int
	LogLike, Height float64
	Gradient        []float64
}

func (a answer) allowed() bool { return a.Height > logspace.Zero }

func heights(told []answer) (all []float64) {
	for _, a := range told {
		all = append(all, a.Height)
	}
	return all
}

// probe measures the heights at some positions.
type probe struct {
	Positions [][]float64
	Heights   []float64
}

func (p *probe) calls(*setting) int { return len(p.Positions) - len(p.Heights) }

func (p *probe) position(_ *setting, index int) []float64 { return p.Positions[index] }

func (p *probe) read(_ *setting, told []answer) { p.Heights = heights(told) }

// draws owns the points of a trial, which are submitted whole and weighed from the history.
type draws struct{}

func (draws) calls(*setting) int               { return 0 }
func (draws) position(*setting, int) []float64 { return nil }
func (draws) read(*setting, []answer)          {}
