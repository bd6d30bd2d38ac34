package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/pflag"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/internal/program"
	"github.com/nestling/nestling/internal/runfile"
	"github.com/nestling/nestling/internal/worker"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/pool"
)

// sourceFlags say how to reach the likelihood that a run file names.
type sourceFlags struct {
	workers  int
	listen   string
	security auth.Options
}

func (f *sourceFlags) add(flags *pflag.FlagSet) {
	flags.IntVar(&f.workers, "workers", f.workers, "how many `copies` of the likelihood's command or program to run at once")
	flags.StringVar(&f.listen, "listen", "", "let the workers of the run file's pool dial in at this `address`")
	f.security.DialFlags(flags)
	f.security.ServerFlags(flags)
}

// cores heeds the CPU affinity and the container limit that a batch system sets.
func cores() int { return runtime.GOMAXPROCS(0) }

func (f *sourceFlags) check(file *runfile.File) error {
	switch pool := file.Likelihood.Pool; {
	case f.workers < 1 || f.workers > worker.MaxSlots:
		return fmt.Errorf("--workers is %d; give a number from 1 to %d", f.workers, worker.MaxSlots)
	case pool == "" && f.listen != "":
		return errors.New("--listen is for a run file whose likelihood is a pool")
	case pool != "" && f.listen == "" && parent.calls == 0:
		return fmt.Errorf("the likelihood is the pool %q; give --server ADDRESS to run it on a nestling serve, "+
			"or --listen ADDRESS to have its workers dial in here", pool)
	}
	return nil
}

// source is a pool with whatever feeds it workers.
type source struct {
	*pool.Pool
	listener *auth.Server
	runner   *program.Runner
}

func (s *source) close() {
	s.Close()
	if s.listener != nil {
		s.listener.Close()
	}
	if s.runner != nil {
		s.runner.Close()
	}
}

// startProgram puts the scratch folders beside the logs, if there are any.
func (s *source) startProgram(file *runfile.File, slots int, logDir string) (err error) {
	var scratch string
	if logDir != "" {
		scratch = filepath.Join(filepath.Dir(logDir), "scratch")
	}
	if s.runner, err = program.New(file, slots, scratch); err != nil {
		return badInput(err)
	}
	return s.Attach(s.runner)
}

// open starts, dials or awaits the workers. A command's own output goes to the
// place that logs names.
func (f *sourceFlags) open(ctx context.Context, file *runfile.File, logs pool.Command, say func(string)) (*source, error) {
	s := &source{Pool: pool.New()}
	var err error
	switch likelihood := file.Likelihood; {
	case parent.calls != 0:
		err = attachParent(s.Pool, f.workers)
	case len(likelihood.Command) > 0:
		command := logs
		command.Args, command.Dir, command.Copies = likelihood.Command, file.Folder, f.workers
		command.StartupTimeout = time.Duration(likelihood.StartupTimeout)
		if err = s.StartCommand(command); err != nil {
			err = badInput(err)
		}
	case likelihood.Program != nil:
		err = s.startProgram(file, f.workers, logs.LogDir)
	case len(likelihood.Address) > 0:
		security := f.security
		security.Plaintext = security.Plaintext || likelihood.Plaintext
		if security.CAFile == "" {
			security.CAFile = file.Path(likelihood.CAFile)
		}
		err = s.Dial(ctx, likelihood.Address, security)
	case likelihood.OnEmulator():
		err = startEmulator(s.Pool, file, f.workers)
	default:
		err = f.admit(s, likelihood.Pool, say)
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

func (f *sourceFlags) admit(s *source, name string, say func(string)) (err error) {
	if s.listener, err = f.security.ListenService(f.listen); err != nil {
		return err
	}
	pb.RegisterWorkersServer(s.listener, pool.NewWorkersServer(func(asked string) (*pool.Pool, error) {
		if asked != name {
			return nil, fmt.Errorf("this run's pool is %q, not %q", name, asked)
		}
		return s.Pool, nil
	}))
	go func() {
		if err := s.listener.Run(context.Background()); err != nil {
			say(err.Error())
		}
	}()
	say(fmt.Sprintf("workers can join with: nestling worker --server %s --pool %s -- COMMAND", s.listener.Addr(), name))
	return nil
}
