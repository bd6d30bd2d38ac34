package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/server"
)

func newReweightCommand() *cobra.Command {
	f := runFlags{sourceFlags: sourceFlags{workers: cores()}}
	command := &cobra.Command{
		Use:   "reweight RUN FILE",
		Short: "Apply a new prior or new likelihood terms to a finished run",
		Long: `Apply a new prior or new likelihood terms to a finished run.

FILE is a whole run file: the priors as they now are, and the old terms with the
new. The old terms keep their names, or come first if RUN had only one. Only the
new terms are called, at RUN's samples. If the new weights miss the target, or
there are new parameters, new samples are drawn, starting from the old posterior.

The result is a new run, and RUN is not changed. Exit statuses are those of run.`,
		Example: "  nestling reweight bao.out bao-sn.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("reweight takes two arguments, the finished run and the new run file, and was given %d", len(args))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			file, err := f.load(command, args[1])
			if err != nil {
				return badInput(err)
			}
			if file.StartFrom != "" {
				return badInput(errors.New("reweight starts from RUN; remove start_from from the run file"))
			}
			if file.StartFrom, err = filepath.Abs(outputFolder(args[0])); err != nil {
				return err
			}
			if err := server.CheckSettings(file); err != nil {
				return err
			}
			if _, missing := os.Stat(filepath.Join(file.StartFrom, remoteIDFile)); missing == nil {
				return badInput(errors.New("a service has that run's calls, so they cannot be reweighted here; use nestling run with start_from"))
			}
			if f.reweighting, err = server.PlanReweighting(command.Context(), file); err != nil {
				return explainMissing(file.StartFrom, err)
			}
			f.out = cmp.Or(f.out, defaultFolder(args[1]))
			return f.runLocally(command.Context(), file)
		},
	}
	f.addLocal(command.Flags())
	return command
}
