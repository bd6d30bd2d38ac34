// Package dataset turns the columns of a table into what a network learns from.
package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/table"
	"github.com/nestling/nestling/internal/version"
)

const (
	maxClasses = 1000
	// A column of at most so many whole numbers may well be meant as classes.
	fewClasses = 10
)

// Columns is what the user has said of a table's columns.
type Columns struct {
	Inputs, Outputs, Ignore []string
	Weights                 string
}

// TrainingSet is the part that each column of a training table plays.
type TrainingSet struct {
	Task                     nn.Task
	Table                    *table.Table
	inputs, outputs, weights []int
	classes                  []string
	Notices                  []string // For the user.
}

// New finds the columns, and the task if that is empty.
func New(t *table.Table, choice Columns, task nn.Task) (*TrainingSet, error) {
	s := &TrainingSet{Task: task, Table: t}
	var ignored []int
	parts := map[int]string{}
	for _, role := range []struct {
		flag    string
		choices []string
		columns *[]int
	}{
		{"--inputs", choice.Inputs, &s.inputs}, {"--outputs", choice.Outputs, &s.outputs}, {"--ignore", choice.Ignore, &ignored},
		{"--weights", slices.DeleteFunc([]string{choice.Weights}, func(name string) bool { return name == "" }), &s.weights},
	} {
		var err error
		if *role.columns, err = t.Select(role.choices); err != nil {
			return nil, fmt.Errorf("%s: %w", role.flag, err)
		}
		for _, j := range *role.columns {
			if parts[j] != "" {
				return nil, fmt.Errorf("the column %.60q is in %s and again in %s; name it once", t.Names[j], parts[j], role.flag)
			}
			parts[j] = role.flag
		}
	}
	rest := slices.DeleteFunc(dataColumns(t), func(j int) bool { return parts[j] != "" })
	if s.outputs == nil && task != nn.Autoencoder && len(rest) > 0 {
		s.outputs, rest = rest[len(rest)-1:], rest[:len(rest)-1]
	}
	if s.inputs == nil {
		s.inputs = rest
	}
	switch {
	case len(s.inputs) == 0 || len(s.outputs) == 0 && task != nn.Autoencoder:
		return nil, fmt.Errorf("%s has too few columns for both inputs and outputs: %s; separate them with commas, semicolons, tabs or spaces", t.Source, table.List(t.Names))
	case task == nn.Autoencoder && s.outputs != nil:
		return nil, errors.New("an autoencoder's outputs are its inputs; leave columns out with --ignore")
	case len(s.weights) > 1:
		return nil, errors.New("--weights takes one column")
	case task == nn.Classification && len(s.outputs) > 1:
		return nil, errors.New("classification takes one column of labels as --outputs")
	case task == "" && len(s.outputs) == 1 && t.IsText(s.outputs[0]):
		s.Task = nn.Classification
	case task == "":
		s.Task = nn.Regression
		if labels, _ := t.Labels(s.outputs[0]); len(s.outputs) == 1 && looksLikeClasses(labels) {
			s.Notices = append(s.Notices, fmt.Sprintf("fitting %.60q as a quantity; if its few whole numbers are classes, say --task classification", t.Names[s.outputs[0]]))
		}
	}
	// Later tables are matched by name, so the names must be distinct.
	if _, err := columnsNamed(t, s.names(slices.Concat(s.inputs, s.outputs))); err != nil {
		return nil, err
	}
	if s.Task == nn.Classification {
		return s, s.findClasses()
	}
	return s, nil
}

func distinct(labels []string) []string { return slices.Compact(slices.Sorted(slices.Values(labels))) }

func looksLikeClasses(labels []string) bool {
	kinds := distinct(labels)
	return len(kinds) > 1 && len(kinds) <= min(fewClasses, len(labels)/4) &&
		!slices.ContainsFunc(kinds, func(label string) bool { _, err := strconv.Atoi(label); return err != nil })
}

func (s *TrainingSet) findClasses() error {
	labels, err := s.Table.Labels(s.outputs[0])
	if err != nil {
		return err
	}
	s.classes = distinct(labels)
	if count := len(s.classes); count > maxClasses || count > max(fewClasses, len(labels)/2) {
		return fmt.Errorf("%s: the column %.60q has %d different values in %d rows, too many to be classes (the limit is %d); choose another with --outputs",
			s.Table.Source, s.Table.Names[s.outputs[0]], count, len(labels), maxClasses)
	}
	value := func(label string) float64 {
		if x, err := strconv.ParseFloat(label, 64); err == nil {
			return x
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(s.classes, func(a, b string) int { return cmp.Compare(value(a), value(b)) })
	spellings := map[string]string{}
	for _, class := range s.classes {
		if other, seen := spellings[strings.ToLower(class)]; seen {
			s.Notices = append(s.Notices, fmt.Sprintf("%.40q and %.40q differ only in letter case, and are taken as two classes", other, class))
		}
		spellings[strings.ToLower(class)] = class
	}
	return nil
}

func (s *TrainingSet) names(columns []int) []string {
	names := make([]string, len(columns))
	for i, j := range columns {
		names[i] = s.Table.Names[j]
	}
	return names
}

// Follow puts the columns and classes in the order that an earlier network has them.
func (s *TrainingSet) Follow(earlier *nn.File) (err error) {
	if earlier.Named && s.Table.Named {
		if s.inputs, err = columnsNamed(s.Table, earlier.Inputs); err == nil && s.Task == nn.Regression {
			s.outputs, err = columnsNamed(s.Table, earlier.Outputs)
		}
	}
	if s.Task == nn.Classification {
		s.classes = earlier.Outputs
	}
	return err
}

// On returns the same set on another table of the same columns.
func (s TrainingSet) On(t *table.Table) (*TrainingSet, error) {
	if s.Table.Named && t.Named {
		for _, columns := range []*[]int{&s.inputs, &s.outputs, &s.weights} {
			var err error
			if *columns, err = columnsNamed(t, s.names(*columns)); err != nil {
				return nil, err
			}
		}
	} else if len(t.Names) != len(s.Table.Names) {
		return nil, fmt.Errorf("%s has %d columns, and %s has %d; give them the same", t.Source, len(t.Names), s.Table.Source, len(s.Table.Names))
	}
	s.Table = t
	return &s, nil
}

func (s *TrainingSet) numbers(columns []int, allowed func(float64) bool, rule string) (linalg.Matrix, error) {
	m, err := s.Table.Numbers(columns)
	if i := slices.IndexFunc(m.Data, func(x float64) bool { return !allowed(x) }); err == nil && i >= 0 {
		err = s.Table.CellError(i/m.Cols, columns[i%m.Cols], fmt.Errorf("%g is %s; correct it, or remove its row", m.Data[i], rule))
	}
	return m, err
}

// Data reads the numbers.
func (s *TrainingSet) Data() (d nn.Data, err error) {
	moderate := func(x float64) bool { return math.Abs(x) <= nn.MaxValue }
	if d.Inputs, err = s.numbers(s.inputs, moderate, "too large"); err != nil {
		return d, err
	}
	if len(s.weights) > 0 {
		weights, err := s.numbers(s.weights, func(x float64) bool { return x > 0 }, "not a positive weight")
		if err != nil {
			return d, err
		}
		d.Weights = weights.Data
	}
	if s.Task != nn.Classification {
		d.Targets, err = s.numbers(s.outputs, moderate, "too large")
		return d, err
	}
	labels, err := s.Table.Labels(s.outputs[0])
	for i, label := range labels {
		class := slices.Index(s.classes, label)
		if class < 0 {
			return d, s.Table.CellError(i, s.outputs[0], fmt.Errorf("%.40q is not one of the network's classes: %s", label, table.List(s.classes)))
		}
		d.Classes = append(d.Classes, class)
	}
	return d, err
}

// File names the inputs and outputs of a network that was trained on the set.
func (s *TrainingSet) File(net *nn.Network) *nn.File {
	f := &nn.File{
		Version: version.String(), Network: net, Inputs: s.names(s.inputs), Outputs: s.names(s.outputs),
		Named: s.Table.Named, Positions: s.inputs, Columns: len(s.Table.Names),
	}
	switch s.Task {
	case nn.Classification:
		f.Outputs = s.classes
	case nn.Autoencoder:
		f.Outputs = f.Inputs
	}
	return f
}
