// Command nestling computes the Bayesian evidence and the posterior of a model
// whose likelihood is another program.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/internal/version"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/store"
)

// The exit statuses, which scripts rely on. 0 is success.
const (
	exitFailure  = 1
	exitBadInput = 2
	exitMissed   = 3 // Finished with a result that missed its target.
	exitStopped  = 4 // Stopped, and can be resumed.
)

// exitError ends the program with a status, and with a message if it has a cause.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

func badInput(cause error) error { return exitError{exitBadInput, cause} }

func main() { os.Exit(execute()) }

func execute() int {
	// A batch system's warning must not kill a run, even one that is just starting.
	signal.Notify(warnings, syscall.SIGUSR1)
	// Nor must a reader of the output that has gone away, as head does.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stops...)
	defer stop()

	root := newRootCommand()
	// Whatever fails before a command begins its work is a fault in its usage.
	began := false
	for _, command := range root.Commands() {
		if work := command.RunE; work != nil {
			command.RunE = func(command *cobra.Command, args []string) error {
				began = true
				return work(command, args)
			}
		}
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(os.Stderr, "nestling:", printable(message))
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	switch {
	case !began:
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", command.CommandPath())
		return exitBadInput
	case errors.Is(err, server.ErrRefused), errors.Is(err, store.ErrNoRun), errors.Is(err, owned.ErrForeign):
		return exitBadInput
	}
	return exitFailure
}

// warnings receives SIGUSR1.
var warnings = make(chan os.Signal, 1)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "nestling",
		Short: "Bayesian evidence and posteriors, from a likelihood in any language",
		Example: `  nestling validate run.yaml     # check the file and the likelihood
  nestling run run.yaml          # sample; the same command resumes
  nestling show run.out          # the best answer so far`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("nestling {{.Version}}\n")
	addParentFlags(root)
	addRelay(root)
	root.AddCommand(
		newRunCommand(), newReweightCommand(), newValidateCommand(), newShowCommand(), newExportCommand(), newPlotCommand(), newCompareCommand(), newPredictCommand(), newNetCommand(),
		withEnvironment(newServeCommand()), withEnvironment(newWorkerCommand()), withEnvironment(newHealthCommand()),
		newTokenCommand(), newCertificateCommand(), newBackupCommand(), newRestoreCommand(), newRunsCommand(), newWatchCommand(), newCancelCommand(),
		newResumeCommand(), newDeleteCommand(), newFilesCommand(),
		&cobra.Command{
			Use:   "version",
			Short: "Print the version",
			Args:  cobra.NoArgs,
			Run:   func(*cobra.Command, []string) { fmt.Println("nestling", version.String()) },
		},
	)
	return root
}

// oneArgument accepts a single argument, and names it if it is missing.
func oneArgument(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, %s, and was given %d", command.Name(), what, len(args))
		}
		return nil
	}
}
