package lineproto

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

// Command is a program that speaks the line protocol, and how to run it.
type Command struct {
	// Args is the program and its arguments. No shell is involved.
	Args []string
	// Dir is where it starts, and what a relative path to the program is from.
	Dir string
	// Env holds NAME=VALUE settings to add to nestling's own environment.
	Env []string
	// Copies is how many to run. Zero means one.
	Copies int
	// StartupTimeout should be zero unless the user set it. A program then has
	// DefaultStartupTimeout to print @ready or to begin reading. If it is set, a
	// program that prints no @ready is starting until its first answer.
	StartupTimeout time.Duration
	// LogDir gets worker-N.log, of bounded size, for each copy that prints anything
	// but answers. If it is empty, that output goes to Log, which has to be safe
	// for concurrent use, or nowhere.
	LogDir string
	Log    io.Writer
}

// DefaultStartupTimeout applies if the user sets none.
const DefaultStartupTimeout = 30 * time.Minute

// Group keeps the copies of a command running, one for each slot. It is a
// worker.Evaluator.
type Group struct {
	command  Command
	instance string
	copies   []*replica
	broken   chan error
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu        sync.Mutex
	params    []string      // The last @params seen, as a guess at the next.
	proven    bool          // Some process has answered more than once.
	firstCall time.Duration // The longest first call that was answered.
	saysReady bool
	habits    habits
}

// replica is one copy of the command, across its restarts.
type replica struct {
	requests []byte // Reused by the slot's one caller.

	// The group's mutex guards the rest.
	current  *process // Nil between starts.
	replaced chan struct{}
	failure  error // Why its last start came to nothing.
	failures int   // In a row.
	hopeless bool
}

// Start starts the copies, and does not wait for them to be ready.
func Start(command Command) (*Group, error) {
	if len(command.Args) == 0 || command.Args[0] == "" {
		return nil, errors.New("the likelihood's command is empty")
	}
	if command.Copies < 0 || command.Copies > worker.MaxSlots {
		return nil, fmt.Errorf("cannot start %d workers; the number has to be from 1 to %d", command.Copies, worker.MaxSlots)
	}
	ctx, stop := context.WithCancel(context.Background())
	g := &Group{command: command, instance: rand.Text(), broken: make(chan error, 1), stop: stop}
	for range max(1, command.Copies) {
		g.copies = append(g.copies, &replica{replaced: make(chan struct{})})
	}
	for i, r := range g.copies {
		log, closeLog := g.openLog(i)
		p, err := g.launch(r, g.instance, log)
		if err != nil {
			g.Close()
			return nil, err
		}
		g.running.Go(func() {
			defer closeLog()
			g.supervise(ctx, r, p, log)
		})
	}
	return g, nil
}

func (g *Group) openLog(index int) (log io.Writer, closeLog func()) {
	switch {
	case g.command.LogDir != "":
		file := &logFile{stem: filepath.Join(g.command.LogDir, fmt.Sprintf("worker-%d", index+1))}
		return file, file.close
	case g.command.Log != nil:
		return g.command.Log, func() {}
	}
	return io.Discard, func() {}
}

// Close ends every copy, with its children.
func (g *Group) Close() {
	g.stop()
	g.running.Wait()
}

// Broken receives the reason if every copy has failed in start-up and none has
// ever worked. A command that has worked is started again for ever.
func (g *Group) Broken() <-chan error { return g.broken }

// Describe leaves out @params and @id, which come with each response instead,
// since a restart may change them.
func (g *Group) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{Slots: uint32(len(g.copies)), Instance: g.instance, EnforcesTimeout: true}
}

func (g *Group) name() string { return fmt.Sprintf("%.200q", strings.Join(g.command.Args, " ")) }

func (g *Group) launch(r *replica, instance string, log io.Writer) (*process, error) {
	p, err := startProcess(g.command, instance, log)
	if err != nil {
		hint := ""
		switch program := g.command.Args[0]; {
		case errors.Is(err, exec.ErrNotFound), errors.Is(err, exec.ErrDot):
			hint = fmt.Sprintf("; install it, or give its path, such as ./%s", program)
		case errors.Is(err, fs.ErrPermission):
			hint = "; make it executable with chmod +x, or name its interpreter first"
		case errors.Is(err, fs.ErrNotExist):
			hint = "; check its path, and the #! line if it is a script"
		}
		return nil, fmt.Errorf("cannot start the likelihood %s: %w%s", g.name(), err, hint)
	}
	g.replace(r, p)
	return p, nil
}

func (g *Group) replace(r *replica, p *process) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r.current = p
	close(r.replaced)
	r.replaced = make(chan struct{})
}

// supervise starts a copy again whenever it ends.
func (g *Group) supervise(ctx context.Context, r *replica, p *process, log io.Writer) {
	var err error
	for {
		signalled := false
		if p != nil {
			select {
			case <-p.exited:
			case <-ctx.Done():
				p.finish()
				return
			}
			err, signalled = g.postMortem(p), p.preempted() || p.killedOutright()
		}
		pause := g.noteEnd(r, err, signalled)
		g.replace(r, nil)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		if ctx.Err() != nil {
			return
		}
		p, err = g.launch(r, rand.Text(), log)
	}
}

// postMortem is why a process that has ended never got to work, or nil if it did.
func (g *Group) postMortem(p *process) error {
	p.call.Lock() // The call under way has the last word.
	defer p.call.Unlock()
	words := p.lastWords()
	switch {
	case p.startupErr != nil:
		return fmt.Errorf("the likelihood %s %w%s", g.name(), p.startupErr, words)
	case p.excused || p.answers > 1:
		return nil
	case p.answers == 1:
		return fmt.Errorf("the likelihood %s %s after one answer; it has to go on reading lines until its input ends%s", g.name(), p.ending(), words)
	}
	return fmt.Errorf("the likelihood %s %s before it read a point%s", g.name(), p.ending(), words)
}

// noteEnd returns the pause before the next start.
func (g *Group) noteEnd(r *replica, err error, signalled bool) time.Duration {
	const mostSignals = 5 // A signal from outside says little about the program.
	g.mu.Lock()
	defer g.mu.Unlock()
	r.failure = err
	if err == nil {
		r.failures, r.hopeless = 0, false
		return 0
	}
	r.failures++
	r.hopeless = !signalled || r.failures >= mostSignals
	if !g.proven && !slices.ContainsFunc(g.copies, func(r *replica) bool { return !r.hopeless }) {
		select {
		case g.broken <- err:
		default:
		}
	}
	return min(10*time.Millisecond<<min(r.failures, 10), 10*time.Second)
}

// Evaluate sends a batch to the copy in the request's slot.
func (g *Group) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	r := g.copies[request.Slot]
	for {
		g.mu.Lock()
		p, replaced, failure, proven := r.current, r.replaced, r.failure, g.proven
		g.mu.Unlock()
		switch {
		case p != nil && !p.killed.Load() && !p.hasExited():
			if response := g.call(ctx, r, p, request); response != nil {
				return response
			}
		case p == nil && failure != nil && proven:
			return worker.Fault(pb.Fault_KIND_INTERRUPTED, "%v", failure)
		case p == nil && failure != nil:
			// If the other copies fail too, Broken will say so, once.
			return worker.Fault(pb.Fault_KIND_INTERRUPTED, "")
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return worker.Stopping()
		}
	}
}
