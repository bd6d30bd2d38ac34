package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/emulator/nn/dataset"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/internal/table"
)

func newNetCommand() *cobra.Command {
	net := &cobra.Command{
		Use:   "net",
		Short: "Train and use neural networks on tables",
		Long: `Train and use neural networks for regression, classification and autoencoding.

A table is CSV, text separated by whitespace, or a .npy array; - is standard input.`,
		Example: `  nestling net train data.csv --outputs y
  nestling net predict data.net new.csv`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	var gradient bool
	predict := newApplyCommand("predict", "Predict values with error bars, classes with probabilities, or reconstructions",
		func(f *nn.File, inputs linalg.Matrix) table.Output { return predictTable(f, inputs, gradient) })
	predict.Flags().BoolVar(&gradient, "gradient", false, "add the slope of each output along each input")
	net.AddCommand(newNetTrainCommand(), predict,
		newApplyCommand("encode", "Turn rows into an autoencoder's features", func(f *nn.File, inputs linalg.Matrix) table.Output {
			return table.Output{Names: featureNames(f), Values: f.Network.Encode(inputs)}
		}),
		newApplyCommand("decode", "Turn an autoencoder's features into rows", func(f *nn.File, features linalg.Matrix) table.Output {
			return reconstruction(f, f.Network.Decode(features))
		}),
		newNetShowCommand())
	return net
}

// netFailure marks an error as the program's, and not as one of usage.
func netFailure(err error) error {
	if err == nil || errors.Is(err, owned.ErrForeign) {
		return err
	}
	return exitError{exitFailure, err}
}

func openNetwork(path string) (*nn.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, nn.FileName)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	f, err := nn.Read(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return f, nil
}

func readTable(path, header string) (*table.Table, error) {
	choice := table.Header(strings.ToLower(header))
	if !slices.Contains([]table.Header{table.HeaderAuto, table.HeaderYes, table.HeaderNo}, choice) {
		return nil, fmt.Errorf("--header is yes, no or auto, not %.40q", header)
	}
	return table.Read(path, choice)
}

func addHeaderFlag(command *cobra.Command, header *string) {
	command.Flags().StringVar(header, "header", string(table.HeaderAuto), "whether the first row names the columns: yes, no or auto")
}

// dieOnSignals is for work that has nothing to save.
func dieOnSignals() { signal.Reset(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) }

func newApplyCommand(verb, short string, apply func(*nn.File, linalg.Matrix) table.Output) *cobra.Command {
	var out, header string
	var chosen []string
	command := &cobra.Command{
		Use:   verb + " NETWORK TABLE",
		Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("%s takes two arguments, a network and a table, and was given %d", verb, len(args))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			dieOnSignals()
			if slices.ContainsFunc([]string{args[0], filepath.Join(args[0], nn.FileName), args[1]}, func(path string) bool { return isSameFile(path, out) }) {
				return badInput(fmt.Errorf("--out would overwrite %s, which is being read; name another file", out))
			}
			f, err := openNetwork(args[0])
			if err != nil {
				return badInput(err)
			}
			if verb != "predict" && f.Network.Task != nn.Autoencoder {
				return badInput(fmt.Errorf("%s is a %s network, and only an autoencoder can %s; use predict", args[0], f.Network.Task, verb))
			}
			t, err := readTable(args[1], header)
			if err != nil {
				return badInput(err)
			}
			wanted := f
			if verb == "decode" {
				wanted = &nn.File{Inputs: featureNames(f), Named: slices.ContainsFunc(t.Names, func(name string) bool { return strings.EqualFold(name, "z1") })}
			}
			inputs, err := dataset.Inputs(wanted, t, chosen)
			if err != nil {
				return badInput(err)
			}
			if out != "" && out != "-" {
				return netFailure(owned.Derived("net", args[0]).Write(tableFile(out, apply(f, inputs))))
			}
			if err := apply(f, inputs).Write(os.Stdout, ""); !errors.Is(err, syscall.EPIPE) {
				return netFailure(err)
			}
			return nil
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "", "the `file` to write: .csv, .tsv or .npy (default: CSV on standard output)")
	command.Flags().StringSliceVar(&chosen, "inputs", nil, "the `columns` to read, in the network's order (default: those named as in training)")
	addHeaderFlag(command, &header)
	return command
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func tableFile(path string, output table.Output) owned.File {
	return owned.File{Path: path, Fill: func(w *bufio.Writer) error { return output.Write(w, path) }}
}

func featureNames(f *nn.File) []string {
	names := make([]string, f.Network.FeatureCount())
	for i := range names {
		names[i] = fmt.Sprint("z", i+1)
	}
	return names
}

// reconstruction has a header only if the training table had one.
func reconstruction(f *nn.File, values linalg.Matrix) table.Output {
	if !f.Named {
		return table.Output{Values: values}
	}
	return table.Output{Names: f.Outputs, Values: values}
}

func predictTable(f *nn.File, inputs linalg.Matrix, gradient bool) table.Output {
	net := f.Network
	// A header of bare numbers would be read back as data.
	titled := func(names []string, prefix string) []string {
		names = slices.Clone(names)
		for i := range names {
			names[i] = prefix + names[i]
		}
		return names
	}
	prefix := "column_"
	if f.Named {
		prefix = ""
	}
	outputs := titled(f.Outputs, prefix)
	var out table.Output
	var parts []linalg.Matrix
	switch net.Task {
	case nn.Regression:
		values, sds := net.PredictWithErrors(inputs)
		parts, out.Names = append(parts, values, sds), slices.Clone(outputs)
		for _, name := range outputs {
			out.Names = append(out.Names, name+"_error")
		}
	case nn.Classification:
		probabilities, classes := net.Predict(inputs), linalg.NewMatrix(inputs.Rows, 1)
		for i := range classes.Data {
			classes.Data[i] = float64(floats.MaxIdx(probabilities.Row(i)))
		}
		outputs = titled(f.Outputs, "p_")
		parts, out.Names, out.Labels = append(parts, classes, probabilities), append([]string{"class"}, outputs...), f.Outputs
	case nn.Autoencoder:
		if !gradient {
			return reconstruction(f, net.Predict(inputs))
		}
		parts, out.Names = append(parts, net.Predict(inputs)), slices.Clone(outputs)
	}
	for k := 0; gradient && k < len(outputs); k++ {
		out.Names = append(out.Names, titled(f.Inputs, "d_"+outputs[k]+"/d_"+prefix)...)
	}
	out.Values = linalg.NewMatrix(inputs.Rows, len(out.Names))
	linalg.InBlocks(inputs.Rows, func(start, end int) {
		for i := start; i < end; i++ {
			row := out.Values.Row(i)
			for _, part := range parts {
				row = row[copy(row, part.Row(i)):]
			}
			if gradient {
				copy(row, net.Gradient(inputs.Row(i)).Data)
			}
		}
	})
	return out
}

// networkSummary describes a saved network.
type networkSummary struct {
	Task    nn.Task   `json:"task"`
	Layers  []int     `json:"layers"`
	Weights int       `json:"weights"`
	Inputs  []string  `json:"inputs"`
	Outputs []string  `json:"outputs"`
	Named   bool      `json:"named"`
	Alpha   float64   `json:"alpha"`
	Sigma   []float64 `json:"sigma,omitempty"`
}

func summarizeNetwork(f *nn.File) networkSummary {
	n := f.Network
	return networkSummary{n.Task, n.Sizes, len(n.Weights), f.Inputs, f.Outputs, f.Named, n.Alpha, n.Sigma}
}

func (s networkSummary) String() string {
	layers := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Layers), "[]"), " ", "+")
	text := fmt.Sprintf("%s, %s, with %s weights\ninputs: %s\n", s.Task, layers, grouped(uint64(s.Weights)), table.List(s.Inputs))
	switch s.Task {
	case nn.Classification:
		return text + "classes: " + table.List(s.Outputs) + "\n"
	case nn.Regression:
		outputs := make([]string, len(s.Outputs))
		for k, name := range s.Outputs {
			outputs[k] = fmt.Sprintf("%s (noise σ = %.3g)", name, s.Sigma[k])
		}
		return text + "outputs: " + table.List(outputs) + "\n"
	}
	return text + fmt.Sprintf("features: %d\n", s.Layers[len(s.Layers)/2])
}

func printNetSummary(summary fmt.Stringer, asJSON bool) error {
	if asJSON {
		return netFailure(json.NewEncoder(os.Stdout).Encode(summary))
	}
	_, err := fmt.Print(printable(summary.String()))
	return netFailure(err)
}

func newNetShowCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "show NETWORK",
		Short: "Describe a saved network",
		Args:  oneArgument("a network's file or folder"),
		RunE: func(_ *cobra.Command, args []string) error {
			f, err := openNetwork(args[0])
			if err != nil {
				return badInput(err)
			}
			return printNetSummary(summarizeNetwork(f), asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
