package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/owned"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/store"
)

const folderArgument = "a run's output folder or its run file"

// outputFolder accepts the folder, the store in it, or the run file beside it.
func outputFolder(path string) string {
	switch info, err := os.Stat(path); {
	case err != nil || info.IsDir():
		return path
	case filepath.Base(path) == store.FileName || filepath.Base(path) == report.ResultFile:
		return filepath.Dir(path)
	}
	return defaultFolder(path)
}

func inspect(ctx context.Context, dir string) (report.Run, error) {
	dieOnSignals() // A reader has nothing to save.
	outcome, err := server.Inspect(ctx, dir)
	return outcome, explainMissing(dir, err)
}

// summarize also takes the folder of a run that a service made, which has its files here and its store there.
func summarize(ctx context.Context, dir string) (report.Summary, error) {
	dieOnSignals()
	summary, err := server.Summarize(ctx, dir)
	if errors.Is(err, store.ErrNoRun) {
		data, missing := os.ReadFile(filepath.Join(dir, report.ResultFile))
		if missing == nil && json.Unmarshal(data, &summary) == nil && summary.Status != "" {
			return summary, nil
		}
	}
	return summary, explainMissing(dir, err)
}

// explainMissing adds the remedy to the error of a folder that holds no run.
func explainMissing(dir string, err error) error {
	if _, missing := os.Stat(filepath.Join(dir, remoteIDFile)); missing == nil && errors.Is(err, store.ErrNoRun) {
		err = fmt.Errorf("%w; a service has this run's calls, so give its address with --server", err)
	} else if errors.Is(err, store.ErrNoRun) {
		err = fmt.Errorf("%w; name an output folder of nestling run, which holds a %s, or for a service's run give --server", err, store.FileName)
	}
	return err
}

func newShowCommand() *cobra.Command {
	var asJSON, all bool
	var remote fetchFlags
	command := &cobra.Command{
		Use:     "show FOLDER",
		Short:   "Print the best answer so far of a running, stopped or finished run",
		Example: "  nestling show run.out\n  nestling show run.out --json",
		Args:    oneArgument(folderArgument),
		RunE: func(command *cobra.Command, args []string) error {
			if remote.server != "" {
				return remote.show(command.Context(), args[0], asJSON, all)
			}
			summary, err := summarize(command.Context(), outputFolder(args[0]))
			if err != nil {
				return err
			}
			return printSummary(summary, asJSON, all)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	command.Flags().BoolVar(&all, "all", false, "list every mode, and every element of the long vectors")
	remote.add(command.Flags())
	return command
}

func newExportCommand() *cobra.Command {
	var format, out string
	var remote fetchFlags
	command := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Write a run's samples or its table, as they stand now",
		Example: `  nestling export run.out --format csv --out samples.csv
  nestling export run.out --format getdist --out chains`,
		Args: oneArgument(folderArgument),
		RunE: func(command *cobra.Command, args []string) error {
			format = strings.ToLower(format)
			if !slices.Contains(report.Formats(), format) {
				return badInput(fmt.Errorf("unknown format %q; choose one of %s", format, strings.Join(report.Formats(), ", ")))
			}
			if remote.server != "" {
				l, err := remote.open(command.Context(), args[0])
				if err != nil {
					return err
				}
				defer l.Close()
				return l.save(command.Context(), &pb.ExportRunRequest{Format: format}, cmp.Or(out, report.DefaultPath(l.dir, format)))
			}
			dir := outputFolder(args[0])
			outcome, err := inspect(command.Context(), dir)
			if err != nil {
				return err
			}
			out = cmp.Or(out, report.DefaultPath(dir, format))
			files, err := report.Export(format, out, outcome)
			if err != nil {
				return err
			}
			return announce(out, outcome.Status, writeExport(command.Context(), dir, out, files...))
		},
	}
	command.Flags().StringVar(&format, "format", "getdist", "one of "+strings.Join(report.Formats(), ", "))
	command.Flags().StringVar(&out, "out", "", "the `path` of the file, or of the chains' folder (default: in the run's folder)")
	remote.add(command.Flags())
	return command
}

func newPlotCommand() *cobra.Command {
	var names []string
	var out string
	var remote fetchFlags
	command := &cobra.Command{
		Use:     "plot FOLDER",
		Short:   "Draw a run's corner plot, as it stands now",
		Example: "  nestling plot run.out\n  nestling plot run.out --params omega_m,hrd --out figure.pdf",
		Args:    oneArgument(folderArgument),
		RunE: func(command *cobra.Command, args []string) error {
			if remote.server != "" {
				l, err := remote.open(command.Context(), args[0])
				if err != nil {
					return err
				}
				defer l.Close()
				out = cmp.Or(out, filepath.Join(l.dir, report.CornerFile))
				format, err := report.PlotFormat(out)
				if err != nil {
					return badInput(err)
				}
				return l.save(command.Context(), &pb.ExportRunRequest{Format: format, Parameters: names}, out)
			}
			dir := outputFolder(args[0])
			outcome, err := inspect(command.Context(), dir)
			if err != nil {
				return err
			}
			out = cmp.Or(out, filepath.Join(dir, report.CornerFile))
			file, notes, err := report.Plot(out, outcome, names)
			for _, note := range notes {
				fmt.Fprintln(os.Stderr, "nestling:", printable(note))
			}
			if errors.Is(err, report.ErrNoSamples) {
				return err
			} else if err != nil {
				return badInput(err)
			}
			return announce(out, outcome.Status, writeExport(command.Context(), dir, out, file))
		},
	}
	command.Flags().StringSliceVar(&names, "params", nil, "the `names` of the parameters or vectors to show, separated by commas (default: the scalars)")
	command.Flags().StringVar(&out, "out", "", "the `file` to write, as .png, .pdf or .svg (default: corner.png in the run's folder)")
	remote.add(command.Flags())
	return command
}

// writeExport writes files from the run in dir at or under the path out.
func writeExport(ctx context.Context, dir, out string, files ...owned.File) error {
	ledger, err := server.ExportLedger(ctx, dir, out)
	if err != nil {
		return err
	}
	return ledger.Write(files...)
}

// announce prints the path of what was written, if it was.
func announce(path, status string, err error) error {
	if err != nil {
		return err
	}
	if status != server.Converged {
		fmt.Fprintf(os.Stderr, "nestling: the run's status is %s, so this may not be its final answer\n", printable(status))
	}
	fmt.Println(path)
	return nil
}
