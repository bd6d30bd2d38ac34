// Package launch starts the likelihood that a run file names, on this host.
package launch

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/emulated"
	"github.com/nestling/nestling/worker/lineproto"
	"github.com/nestling/nestling/worker/program"
)

// Options say how to run it.
type Options struct {
	Copies int
	// A command's own output goes to a file for each copy in LogDir, or else to Log.
	LogDir string
	Log    io.Writer
	// Scratch holds the folders of a program's calls. If it is empty, they are temporary.
	Scratch string
}

// Likelihood is one that has been started.
type Likelihood struct {
	Evaluator worker.Evaluator
	// Broken gives the reason if a command is found to be hopeless.
	Broken <-chan error
	Close  func()
}

// IsLocal reports whether Open can start a run file's likelihood, or a term of it.
func IsLocal(file *runfile.File) bool {
	l := file.Likelihood
	return len(l.Command) > 0 || l.Program != nil || l.OnEmulator()
}

// Open starts a command, a program or a saved emulator.
func Open(file *runfile.File, options Options) (Likelihood, error) {
	switch l := file.Likelihood; {
	case len(l.Command) > 0:
		group, err := lineproto.Start(lineproto.Command{
			Args: l.Command, Dir: file.Folder, Copies: options.Copies, StartupTimeout: time.Duration(l.StartupTimeout),
			LogDir: options.LogDir, Log: options.Log,
		})
		if err != nil {
			return Likelihood{}, err
		}
		return Likelihood{group, group.Broken(), group.Close}, nil
	case l.Program != nil:
		runner, err := program.New(file, options.Copies, options.Scratch)
		if err != nil {
			return Likelihood{}, err
		}
		return Likelihood{Evaluator: runner, Close: runner.Close}, nil
	}
	path := file.Path(file.Likelihood.Emulator)
	e, err := emulated.Open(path)
	if err != nil {
		return Likelihood{}, err
	}
	binding, err := e.Under(file.Params)
	if err = cmp.Or(err, e.CheckConstraints(file.Constraints)); err != nil {
		return Likelihood{}, fmt.Errorf("cannot use the emulator %s: %w", path, err)
	}
	return Likelihood{Evaluator: binding.Evaluator(options.Copies), Close: func() {}}, nil
}
