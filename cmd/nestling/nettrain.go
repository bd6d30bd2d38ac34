package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/emulator/nn/dataset"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report/learning"
)

// netTraining is the flags of 'net train'.
type netTraining struct {
	nn.Config
	columns                               dataset.Columns
	out, header, hidden, validation, from string
	asJSON                                bool
}

func newNetTrainCommand() *cobra.Command {
	var t netTraining
	command := &cobra.Command{
		Use:   "train TABLE",
		Short: "Train a network on a table",
		Long: `Train a network on a table.

By default the last column is the output and the rest are inputs. Numbers are
fitted by regression, and text is taken as classes. A column is given by its
name, its number from 1, or a range such as 2:5.`,
		Example: `  nestling net train sinc.csv --hidden 13
  nestling net train iris.csv --outputs species --ignore id
  nestling net train images.npy --task autoencoder --features 10`,
		Args: oneArgument("a table"),
		RunE: func(command *cobra.Command, args []string) error {
			for _, name := range []string{"holdout", "patience", "iterations", "batch"} {
				if command.Flags().Lookup(name).Value.String() == "0" {
					return badInput(fmt.Errorf("--%s must be above zero", name))
				}
			}
			for _, name := range []string{"task", "hidden", "features", "activation"} {
				if t.from != "" && command.Flags().Changed(name) {
					return badInput(fmt.Errorf("--from takes the task and the layers from its network; leave out --%s", name))
				}
			}
			return t.run(command.Context(), args[0])
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&t.out, "out", "o", "", "the `folder` to write (default: the table's name, ending in .net)")
	flags.StringVar((*string)(&t.Task), "task", "", "regression, classification or autoencoder (default: to suit the outputs)")
	flags.StringSliceVar(&t.columns.Outputs, "outputs", nil, "the `columns` to predict (default: the last)")
	flags.StringSliceVar(&t.columns.Inputs, "inputs", nil, "the `columns` to predict from (default: all the others)")
	flags.StringSliceVar(&t.columns.Ignore, "ignore", nil, "`columns` to leave out")
	flags.StringVar(&t.columns.Weights, "weights", "", "the `column` of each row's weight, such as its inverse variance")
	addHeaderFlag(command, &t.header)
	flags.StringVar(&t.hidden, "hidden", "", "the hidden layers' `sizes`, as in 20,20, or none; for an autoencoder, those before the features (default: to suit the data)")
	flags.IntVar(&t.Features, "features", 0, "the size of an autoencoder's middle layer (default: to suit the data)")
	flags.StringVar((*string)(&t.Activation), "activation", string(nn.Tanh), "tanh, sigmoid, relu or linear")
	flags.StringVar((*string)(&t.Scaling), "whiten", "", "scale the inputs in common, by columns, or in full (default: to suit the data)")
	flags.IntVar(&t.Pretrain, "pretrain", 0, "pre-train each layer for so many `sweeps`, as a restricted Boltzmann machine")
	flags.StringVar(&t.from, "from", "", "go on from this `network`")
	flags.Float64Var(&t.Holdout, "holdout", nn.DefaultHoldout, "the `share` of the rows kept for validation")
	flags.StringVar(&t.validation, "validation", "", "validate on this `table`, and hold out no rows")
	flags.StringVar((*string)(&t.StopBy), "stop-by", string(nn.SquaredError), "the validation `measure`: error, correlation, likelihood or posterior")
	flags.IntVar(&t.Patience, "patience", nn.DefaultPatience, "stop after so many iterations with no gain")
	flags.IntVar(&t.Iterations, "iterations", nn.DefaultIterations, "the most iterations from one start")
	flags.IntVar(&t.Starts, "starts", 0, "the number of random starts (default: up to 5 if they are cheap)")
	flags.IntVar(&t.Batch, "batch", nn.DefaultBatch, "the most `rows` that one iteration looks at")
	flags.Uint64Var(&t.Seed, "seed", 1, "the seed of the split and the starting weights")
	flags.BoolVar(&t.asJSON, "json", false, "print the summary as JSON")
	return command
}

// configure reads the flags that need no table.
func (t *netTraining) configure() (earlier *nn.File, err error) {
	for _, word := range []*string{(*string)(&t.Task), (*string)(&t.Activation), (*string)(&t.Scaling), (*string)(&t.StopBy), &t.hidden} {
		*word = strings.ToLower(*word)
	}
	if t.Features != 0 {
		t.Task = cmp.Or(t.Task, nn.Autoencoder)
	}
	for _, field := range strings.FieldsFunc(t.hidden, func(r rune) bool { return strings.ContainsRune(",+ ", r) }) {
		if size, err := strconv.Atoi(field); err == nil {
			t.Hidden = append(t.Hidden, size)
		} else if t.Hidden = []int{}; t.hidden != "none" {
			return nil, fmt.Errorf("--hidden takes sizes, as in 20,20, or none, and not %.40q", t.hidden)
		}
	}
	if t.from != "" {
		if earlier, err = openNetwork(t.from); err != nil {
			return nil, err
		}
		t.Start, t.Task = earlier.Network, earlier.Network.Task
	}
	return earlier, t.Check()
}

func (t *netTraining) load(path string) (l *dataset.TrainingSet, data nn.Data, err error) {
	earlier, err := t.configure()
	if err != nil {
		return nil, data, err
	}
	rows, err := readTable(path, t.header)
	if err != nil {
		return nil, data, err
	}
	if earlier != nil && earlier.Named && rows.Named && t.columns.Inputs == nil && t.Task == nn.Regression && t.columns.Outputs == nil {
		t.columns.Outputs = earlier.Outputs
	}
	if l, err = dataset.New(rows, t.columns, t.Task); err == nil && earlier != nil {
		err = l.Follow(earlier)
	}
	if err != nil {
		return nil, data, err
	}
	t.Task = l.Task
	if data, err = l.Data(); err != nil || t.validation == "" {
		return l, data, err
	}
	if rows, err = readTable(t.validation, t.header); err != nil {
		return nil, data, err
	}
	other, err := l.On(rows)
	if err != nil {
		return nil, data, err
	}
	validation, err := other.Data()
	t.Validation = &validation
	return l, data, err
}

func (t *netTraining) run(ctx context.Context, path string) error {
	var training atomic.Bool
	defer context.AfterFunc(ctx, func() {
		dieOnSignals() // An iteration can be long, so a second signal does not wait for it.
		if !training.Load() {
			os.Exit(exitStopped) // Nothing is lost, and a read of standard input might never end.
		}
	})()
	l, data, err := t.load(path)
	if err != nil {
		return badInput(err)
	}
	if t.out == "" {
		t.out = strings.TrimSuffix(path, filepath.Ext(path)) + ".net"
		if path == "-" {
			t.out = "network.net"
		}
	}
	if err := prepareFolder(t.out); errors.Is(err, owned.ErrForeign) {
		return err
	} else if err != nil {
		return badInput(fmt.Errorf("cannot write to %s: %w; choose another folder with --out", t.out, err))
	}
	for _, notice := range l.Notices {
		if parent.pid != 0 {
			tellParent("notice", printable(notice))
		} else {
			fmt.Fprintln(os.Stderr, "nestling:", printable(notice))
		}
	}
	training.Store(true)
	show, finish := newTrainingDisplay(t.Iterations, t.Pretrain)
	t.Progress = func(step nn.Step) bool {
		show(step)
		return ctx.Err() == nil
	}
	net, report, err := nn.Train(data, t.Config)
	finish()
	if err != nil {
		_ = os.Remove(t.out) // Only if it is empty.
		return badInput(fmt.Errorf("cannot train on %s: %w", l.Table.Source, err))
	}
	file := l.File(net)
	summary := t.summarize(file, report, data)
	if err := summary.save(file, report); err != nil {
		return netFailure(err)
	}
	if err := printNetSummary(summary, t.asJSON); err != nil || !report.Stopped {
		return err
	}
	return exitError{exitStopped, fmt.Errorf("stopped, and saved the best weights so far; go on with --from %s", t.out)}
}

// prepareFolder finds out before training whether the result can be saved.
func prepareFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	paths := make([]string, len(trainingFiles))
	for i, name := range trainingFiles {
		paths[i] = filepath.Join(folder, name)
	}
	// A network that was saved without a ledger owns the files beside it.
	if _, err := openNetwork(folder); err == nil {
		if err := trainingLedger(folder).Start(paths...); err != nil {
			return err
		}
	}
	if err := trainingLedger(folder).Check(owned.Absent(paths...)...); err != nil {
		return err
	}
	probe, err := os.CreateTemp(folder, ".probe")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// newTrainingDisplay draws a bar on a terminal, and elsewhere prints occasional lines.
func newTrainingDisplay(iterations, sweeps int) (show func(nn.Step), finish func()) {
	onTerminal := parent.pid == 0 && term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
	bar := progressbar.NewOptions(iterations+1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(onTerminal),
		progressbar.OptionSetWidth(15), progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(redrawInterval), progressbar.OptionClearOnFinish())
	started, shownAt := time.Now(), time.Now()
	return func(step nn.Step) {
		done := step.Iteration
		text := fmt.Sprintf("start %d, iteration %d: validation RMS %.4g", step.Start+1, step.Iteration, step.Validation.RMS)
		if step.Pretraining > 0 {
			done, text = iterations*step.Iteration/sweeps, fmt.Sprintf("pre-training layer %d, sweep %d", step.Pretraining, step.Iteration)
		}
		switch {
		case onTerminal:
			bar.Describe(text)
			_ = bar.Set(done) // A bar that cannot be drawn is no reason to stop.
		case parent.pid != 0 && time.Since(shownAt) >= redrawInterval:
			tellParent("progress", []string{text})
			shownAt = time.Now()
		case parent.pid == 0 && time.Since(shownAt) >= min(max(firstLineInterval, time.Since(started)/4), lastLineInterval):
			fmt.Fprintf(os.Stderr, "%s, %s\n", text, formatTime(time.Since(started)))
			shownAt = time.Now()
		}
	}, func() { _ = bar.Finish() }
}

// trainingSummary is what 'net train' prints, and saves as training.json.
type trainingSummary struct {
	networkSummary
	Folder         string      `json:"folder"`
	Seed           uint64      `json:"seed"`
	TrainingRows   int         `json:"training_rows"`
	ValidationRows int         `json:"validation_rows"`
	Iteration      int         `json:"iteration"`
	AtLimit        bool        `json:"at_iteration_limit"`
	Stopped        bool        `json:"stopped"`
	Determined     float64     `json:"determined_weights"`
	Training       nn.Measures `json:"training"`
	Validation     nn.Measures `json:"validation"`
	// The rest are on the validation rows too.
	PCASquaredError *float64           `json:"pca_squared_error,omitempty"`
	Accuracy        *float64           `json:"accuracy,omitempty"`
	Confusion       learning.Confusion `json:"confusion,omitempty"`
}

func (t *netTraining) summarize(f *nn.File, report *nn.Report, data nn.Data) trainingSummary {
	best, heldOut := report.Best, t.Validation
	if heldOut == nil {
		heldOut = &nn.Data{Inputs: linalg.NewMatrix(len(report.HeldOut), data.Inputs.Cols)}
		for i, row := range report.HeldOut {
			copy(heldOut.Inputs.Row(i), data.Inputs.Row(row))
			if data.Classes != nil {
				heldOut.Classes = append(heldOut.Classes, data.Classes[row])
			}
		}
	}
	s := trainingSummary{
		networkSummary: summarizeNetwork(f), Folder: t.out, Seed: t.Seed,
		TrainingRows: data.Inputs.Rows - len(report.HeldOut), ValidationRows: heldOut.Inputs.Rows,
		Iteration: best.Iteration, AtLimit: best.Iteration == t.Iterations, Stopped: report.Stopped,
		Determined: best.Determined, Training: best.Training, Validation: best.Validation,
	}
	switch t.Task {
	case nn.Classification:
		s.Confusion = learning.NewConfusion(f.Network.Predict(heldOut.Inputs), heldOut.Classes)
		s.Accuracy = new(s.Confusion.Accuracy())
	case nn.Autoencoder:
		s.PCASquaredError = &report.LinearError
	}
	return s
}

// maxShownClasses fit across a terminal.
const maxShownClasses = 20

func (s trainingSummary) String() string {
	text := s.networkSummary.String() + fmt.Sprintf("trained on %s rows and validated on %s; kept iteration %d",
		grouped(uint64(s.TrainingRows)), grouped(uint64(s.ValidationRows)), s.Iteration)
	if s.AtLimit {
		text += ", the last that --iterations allows"
	}
	if s.Accuracy != nil {
		text += fmt.Sprintf("\nvalidation accuracy: %.1f%%\n", 100**s.Accuracy)
		if len(s.Outputs) <= maxShownClasses {
			text += "\n" + s.Confusion.Text(s.Outputs) + "\n"
		}
	} else {
		text += fmt.Sprintf("\nRMS error: %.4g in validation, %.4g in training\nvalidation correlation: %.6f\n", s.Validation.RMS, s.Training.RMS, s.Validation.Correlation)
	}
	if s.PCASquaredError != nil {
		text += fmt.Sprintf("variance left unexplained: %.3g%%, against %.3g%% by as many principal components\n", 100*s.Validation.SquaredError, 100**s.PCASquaredError)
	}
	return text + "saved in " + s.Folder + "\n"
}

// trainingFiles are what a training may write in its folder.
var trainingFiles = []string{nn.FileName, "previous.nestling", "confusion.csv", "training.json", "learning.csv", "learning.png"}

// trainingLedger is shared by the trainings in a folder, since each goes on from the last.
func trainingLedger(folder string) owned.Ledger { return owned.In(folder, "net train") }

// save keeps the network that it replaces, and writes the new one before its reports.
func (s trainingSummary) save(f *nn.File, report *nn.Report) error {
	in := func(name string) string { return filepath.Join(s.Folder, name) }
	ledger := trainingLedger(s.Folder)
	if _, err := os.Stat(in(nn.FileName)); err == nil {
		if err := ledger.Write(owned.Copy(in("previous.nestling"), in(nn.FileName))); err != nil {
			return err
		}
	}
	if err := ledger.Write(owned.File{Path: in(nn.FileName), Fill: func(w *bufio.Writer) error { return f.Write(w) }}); err != nil {
		return err
	}
	confusion := owned.File{Path: in("confusion.csv")}
	if s.Confusion != nil {
		confusion = tableFile(confusion.Path, s.Confusion.Table(s.Outputs))
	}
	return ledger.Write(confusion,
		owned.File{Path: in("training.json"), Fill: func(w *bufio.Writer) error { return json.NewEncoder(w).Encode(s) }},
		tableFile(in("learning.csv"), learning.Table(report)),
		owned.File{Path: in("learning.png"), Fill: func(w *bufio.Writer) error { return learning.Plot(w, report) }})
}
