package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/nestling/nestling/internal/number"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/worker/emulated"
)

func openEmulator(path string) (*emulated.Emulator, error) {
	e, err := emulated.Open(path)
	if err != nil {
		return nil, badInput(err)
	}
	return e, nil
}

func newPredictCommand() *cobra.Command {
	var names []string
	var asJSON bool
	command := &cobra.Command{
		Use:   "predict FILE",
		Short: "Answer points on standard input with a saved emulator",
		Long: `Answer points on standard input with a saved emulator.

Each line holds one point: the sampled and fixed parameters of the run that
trained it, in order. The answers follow the line protocol, so this command can
stand wherever a likelihood program does.`,
		Example: `  echo 0.30 101.5 | nestling predict run.out/emulator.nestling
  nestling predict run.out --json --params hrd,omega_m < points.txt`,
		Args: oneArgument("an emulator's file or its run's output folder"),
		RunE: func(_ *cobra.Command, args []string) error {
			signal.Reset(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // There is nothing to save.
			e, err := openEmulator(args[0])
			if err != nil {
				return err
			}
			if len(names) == 0 {
				names = e.Space.InputNames()
			}
			p := predictor{names: names, asJSON: asJSON}
			if p.Binding, err = e.Bind(names, e.Derived); err != nil {
				return badInput(fmt.Errorf("--params: %w", err))
			}
			if !e.Checked {
				fmt.Fprintln(os.Stderr, "nestling: this emulator never passed its check against the true likelihood")
			}
			return p.serve(os.Stdin, os.Stdout)
		},
	}
	command.Flags().StringSliceVar(&names, "params", nil, "the `names` of each line's values, separated by commas (default: as in training)")
	command.Flags().BoolVar(&asJSON, "json", false, "answer each point with a line of JSON: the mean, sd, gradient and derived values")
	return command
}

// predictor answers each line before it reads the next.
type predictor struct {
	*emulated.Binding
	names  []string
	asJSON bool
}

func (p predictor) serve(in io.Reader, out io.Writer) error {
	if !p.asJSON {
		if _, err := fmt.Fprintf(out, "@params %s\n@id %s\n@ready\n", strings.Join(p.names, " "), p.WorkerIdentity()); err != nil {
			return err
		}
	}
	lines, refused := bufio.NewScanner(in), 0
	for lines.Scan() {
		line, _, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "\ufeff"), "#")
		fields := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == ',' })
		if len(fields) == 0 {
			continue
		}
		answer, err := p.answer(fields)
		if err != nil {
			refused++
			answer = "@error " + err.Error()
			if p.asJSON {
				answer = jsonLine(map[string]string{"error": err.Error()})
			}
		}
		if _, err := fmt.Fprintln(out, answer); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return badInput(fmt.Errorf("cannot read the points: %w; give one on each line", err))
	}
	if refused > 0 {
		return badInput(fmt.Errorf("%d of the lines were answered with an error", refused))
	}
	return nil
}

func (p predictor) answer(fields []string) (string, error) {
	if len(fields) != len(p.names) {
		return "", fmt.Errorf("the line has %d values, but needs %d: %s", len(fields), len(p.names), strings.Join(p.names, " "))
	}
	point := make([]float64, len(fields))
	for i, field := range fields {
		var ok bool
		if point[i], ok = number.Parse(field); !ok {
			return "", fmt.Errorf("%.40q is not a number", field)
		}
	}
	if p.asJSON {
		return p.describe(point)
	}
	if err := p.CheckPoints(point); err != nil {
		return "", err
	}
	logLikes, derived := p.LogLikes(point)
	return "@lnL " + strings.Trim(fmt.Sprint(append(logLikes, derived...)), "[]"), nil
}

func (p predictor) describe(point []float64) (string, error) {
	predictions, err := p.Predict(p.names, point)
	if err != nil {
		return "", err
	}
	byName := func(names []string, values []float64) map[string]summary.Number {
		named := map[string]summary.Number{}
		for i, name := range names {
			named[name] = summary.Number(values[i])
		}
		return named
	}
	got := predictions[0]
	return jsonLine(struct {
		LogLike  summary.Number            `json:"log_likelihood"`
		SD       summary.Number            `json:"sd"`
		Gradient map[string]summary.Number `json:"gradient"`
		Derived  map[string]summary.Number `json:"derived"`
	}{summary.Number(got.LogLike), summary.Number(got.SD), byName(p.names, got.Gradient), byName(p.Derived, got.Derived)}), nil
}

func jsonLine(value any) string {
	line, _ := json.Marshal(value) // Text and summary.Number always encode.
	return string(line)
}
