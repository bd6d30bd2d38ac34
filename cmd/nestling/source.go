package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/launch"
	"github.com/nestling/nestling/worker/lineproto"
)

// sourceFlags say how to reach the likelihood that a run file names.
type sourceFlags struct {
	workers     int
	listen      string
	security    auth.Options
	reweighting *server.Reweighting // Nil but for nestling reweight.
}

func (f *sourceFlags) add(flags *pflag.FlagSet) {
	flags.IntVar(&f.workers, "workers", f.workers, "how many `copies` of the likelihood's command or program to run at once")
	flags.StringVar(&f.listen, "listen", "", "let the workers of the run file's pool dial in at this `address`")
	f.security.DialFlags(flags)
	f.security.ServerFlags(flags)
}

// cores heeds the CPU affinity and the container limit that a batch system sets.
func cores() int { return runtime.GOMAXPROCS(0) }

// poolsOf names the pools that a likelihood's workers have to dial in to.
func poolsOf(file *runfile.File) (names []string) {
	for _, part := range file.Parts() {
		if part.Likelihood.Pool != "" {
			names = append(names, part.Likelihood.Pool)
		}
	}
	return names
}

func (f *sourceFlags) check(file *runfile.File) error {
	switch pools := poolsOf(file); {
	case f.workers < 1 || f.workers > worker.MaxSlots:
		return fmt.Errorf("--workers is %d; give a number from 1 to %d", f.workers, worker.MaxSlots)
	case pools == nil && f.listen != "":
		return errors.New("--listen is for a run file whose likelihood is a pool")
	case len(slices.Compact(slices.Sorted(slices.Values(pools)))) < len(pools):
		return errors.New("two terms name one pool, whose workers can have only one likelihood; give each its own")
	case pools != nil && f.listen == "" && parent.calls == 0:
		return fmt.Errorf("the likelihood is the pool %q; give --server ADDRESS to run it on a nestling serve, "+
			"or --listen ADDRESS to have its workers dial in here", pools[0])
	}
	return nil
}

// source is a pool with whatever feeds it workers.
type source struct {
	*pool.Pool
	terms    []*pool.Pool
	open     map[string]*pool.Pool // Those that workers may dial in to, by name.
	listener *auth.Server
	started  []launch.Likelihood
}

func newSource() *source { return &source{Pool: pool.New(), open: map[string]*pool.Pool{}} }

func (s *source) close() {
	s.Close()
	for _, term := range s.terms {
		term.Close()
	}
	if s.listener != nil {
		s.listener.Close()
	}
	for _, likelihood := range s.started {
		likelihood.Close()
	}
}

// start gives a pool the likelihood that runs here.
func (s *source) start(workers *pool.Pool, file *runfile.File, options launch.Options) error {
	started, err := launch.Open(file, options)
	if err != nil {
		return badInput(err)
	}
	if group, ok := started.Evaluator.(*lineproto.Group); ok {
		return workers.AttachCommand(group)
	}
	s.started = append(s.started, started)
	return workers.Attach(started.Evaluator)
}

// inFolder keeps a likelihood's logs and scratch folders in a run's or a term's folder.
func (f *sourceFlags) inFolder(dir string) launch.Options {
	return launch.Options{Copies: f.workers, LogDir: filepath.Join(dir, "logs"), Scratch: filepath.Join(dir, "scratch")}
}

// open starts, dials or awaits the workers.
func (f *sourceFlags) open(ctx context.Context, file *runfile.File, options launch.Options, say func(string)) (s *source, err error) {
	s = newSource()
	if len(file.Likelihood.Terms) > 0 || f.reweighting != nil && f.reweighting.WarmStart.Draws != nil {
		var sum *pool.Sum
		if sum, err = f.openSum(ctx, s, file, options, say); err == nil {
			s.AttachSum(sum)
		}
	} else if err = f.feed(ctx, s, s.Pool, file, options); err == nil {
		err = f.admit(s, say)
	}
	if err != nil {
		s.close()
		if ctx.Err() != nil {
			err = exitError{status: exitStopped}
		}
		return nil, err
	}
	return s, nil
}

// feed gives a pool the workers of a likelihood that has one source.
func (f *sourceFlags) feed(ctx context.Context, s *source, workers *pool.Pool, file *runfile.File, options launch.Options) error {
	switch likelihood := file.Likelihood; {
	case parent.calls != 0:
		return attachParent(workers, f.workers)
	case launch.IsLocal(file):
		return s.start(workers, file, options)
	case len(likelihood.Address) > 0:
		security := f.security
		security.Plaintext = security.Plaintext || likelihood.Plaintext
		if security.CAFile == "" {
			security.CAFile = file.Path(likelihood.CAFile)
		}
		return workers.Dial(ctx, likelihood.Address, security)
	default:
		s.open[likelihood.Pool] = workers
	}
	return nil
}

// admit listens for workers that dial in, if any are to.
func (f *sourceFlags) admit(s *source, say func(string)) (err error) {
	if len(s.open) == 0 {
		return nil
	}
	if s.listener, err = f.security.ListenService(f.listen); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(s.open))
	pb.RegisterWorkersServer(s.listener, pool.NewWorkersServer(func(asked string) (*pool.Pool, error) {
		if s.open[asked] == nil {
			return nil, fmt.Errorf("this run's pool is %q, not %q", strings.Join(names, " or "), asked)
		}
		return s.open[asked], nil
	}))
	go func() {
		if err := s.listener.Run(context.Background()); err != nil {
			say(err.Error())
		}
	}()
	for _, name := range names {
		say(fmt.Sprintf("workers can join with: nestling worker --server %s --pool %s -- COMMAND", s.listener.Addr(), name))
	}
	return nil
}
