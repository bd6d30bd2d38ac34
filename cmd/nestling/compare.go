package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/number"
	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/compare"
	"github.com/nestling/nestling/server/store"
)

type compareFlags struct {
	json            bool
	priorOdds, plot string
	nested          []string
	labels, params  []string
}

func newCompareCommand() *cobra.Command {
	var f compareFlags
	command := &cobra.Command{
		Use:   "compare FOLDER...",
		Short: "Weigh models by their Bayes factors, and overlay their posteriors",
		Example: `  nestling compare lcdm.out w0wa.out --plot both.png
  nestling compare lcdm.out w0wa.out --prior-odds 4:1
  nestling compare w0wa.out --savage-dickey w0=-1,wa=0`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case f.nested != nil && len(args) != 1:
				return fmt.Errorf("--savage-dickey takes the one run of the larger model, not %d runs", len(args))
			case f.nested == nil && len(args) < 2:
				return errors.New("name the output folders of two or more runs, or one with --savage-dickey")
			case f.labels != nil && len(f.labels) != len(args):
				return fmt.Errorf("there are %d labels for %d runs; give one for each", len(f.labels), len(args))
			case f.params != nil && f.plot == "":
				return errors.New("--params chooses what is plotted; give --plot FILE too")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return f.compare(command.Context(), args) },
	}
	flags := command.Flags()
	flags.BoolVar(&f.json, "json", false, "print the comparison as JSON")
	flags.StringVar(&f.priorOdds, "prior-odds", "", "the models' prior `odds`, in their order, as in 4:1 (default: even)")
	flags.StringSliceVar(&f.nested, "savage-dickey", nil, "compare one run with the model nested in it at these `values`, as in w0=-1,wa=0")
	flags.StringVar(&f.plot, "plot", "", "write the overlaid corner plot to this `file`, as .png, .pdf or .svg")
	flags.StringSliceVar(&f.params, "params", nil, "the `names` of the parameters or vectors to plot, separated by commas (default: the scalars)")
	flags.StringSliceVar(&f.labels, "labels", nil, "the runs' `names`, separated by commas (default: their folders)")
	return command
}

func (f *compareFlags) compare(ctx context.Context, args []string) error {
	odds, err := parseOdds(f.priorOdds)
	if err != nil {
		return badInput(err)
	}
	fixed, err := parseFixed(f.nested)
	if err != nil {
		return badInput(err)
	}
	dirs, runs, summaries := make([]string, len(args)), make([]report.Run, len(args)), make([]report.Summary, len(args))
	for k, arg := range args {
		dirs[k] = filepath.Clean(outputFolder(arg))
		if slices.Contains(dirs[:k], dirs[k]) {
			return badInput(fmt.Errorf("%s is named twice; name each run once", dirs[k]))
		}
		if runs[k], summaries[k], err = f.read(ctx, dirs[k]); err != nil {
			return err
		}
	}
	if f.labels == nil {
		f.labels = dirs
	}
	var comparison compare.Comparison
	if fixed != nil {
		comparison, err = compare.SavageDickey(f.labels[0], runs[0], fixed, odds)
	} else {
		comparison, err = compare.Runs(f.labels, summaries, odds)
	}
	if err != nil {
		return badInput(err)
	}
	if f.plot != "" {
		file, notes, err := report.PlotOverlay(f.plot, runs, f.labels, f.params)
		if err != nil {
			return badInput(err)
		}
		if err := owned.Derived("compare", dirs...).Write(file); err != nil {
			return err
		}
		for _, note := range notes {
			fmt.Fprintln(os.Stderr, "nestling:", printable(note))
		}
	}
	if f.json {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(comparison)
	}
	_, err = fmt.Print(printable(comparison.Text()))
	return err
}

// read gives a run's samples only where they are needed.
func (f *compareFlags) read(ctx context.Context, dir string) (run report.Run, summary report.Summary, err error) {
	if summary, err = summarize(ctx, dir); err != nil || f.plot == "" && f.nested == nil {
		return run, summary, err
	}
	run, err = inspect(ctx, dir)
	if errors.Is(err, store.ErrNoRun) {
		err = badInput(fmt.Errorf("%s has no %s, which --plot and --savage-dickey need; "+
			"if a service made the run, compare it in the service's data folder", dir, store.FileName))
	}
	return run, summary, err
}

func parseOdds(text string) (odds []float64, err error) {
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == ',' }) {
		value, ok := number.ParseTyped(strings.TrimSpace(field))
		if !ok {
			return nil, fmt.Errorf("--prior-odds has %q, which is not a number; write them as in 4:1", field)
		}
		odds = append(odds, value)
	}
	return odds, nil
}

func parseFixed(settings []string) (fixed []compare.Fixed, err error) {
	if settings != nil && len(settings) == 0 {
		return nil, errors.New("--savage-dickey is empty; give values, as in w0=-1,wa=0")
	}
	for _, setting := range settings {
		at := strings.LastIndex(setting, "=")
		value, ok := number.ParseTyped(strings.TrimSpace(setting[at+1:]))
		if at < 0 || !ok || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("--savage-dickey has %q, which is not NAME=NUMBER; write it as in w0=-1,wa=0", setting)
		}
		fixed = append(fixed, compare.Fixed{Name: strings.TrimSpace(setting[:at]), Value: value})
	}
	return fixed, nil
}
