package main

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

// columnChoice is what the user has said of a table's columns.
type columnChoice struct {
	inputs, outputs, ignore []string
	weights                 string
}

// A lesson is the part that each column of a training table plays.
type lesson struct {
	task                     nn.Task
	table                    *table.Table
	inputs, outputs, weights []int
	classes                  []string
	notices                  []string
}

// newLesson finds the columns, and the task if that is empty.
func newLesson(t *table.Table, choice columnChoice, task nn.Task) (*lesson, error) {
	l := &lesson{task: task, table: t}
	var ignored []int
	parts := map[int]string{}
	for _, role := range []struct {
		flag    string
		choices []string
		columns *[]int
	}{
		{"--inputs", choice.inputs, &l.inputs}, {"--outputs", choice.outputs, &l.outputs}, {"--ignore", choice.ignore, &ignored},
		{"--weights", slices.DeleteFunc([]string{choice.weights}, func(name string) bool { return name == "" }), &l.weights},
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
	if l.outputs == nil && task != nn.Autoencoder && len(rest) > 0 {
		l.outputs, rest = rest[len(rest)-1:], rest[:len(rest)-1]
	}
	if l.inputs == nil {
		l.inputs = rest
	}
	switch {
	case len(l.inputs) == 0 || len(l.outputs) == 0 && task != nn.Autoencoder:
		return nil, fmt.Errorf("%s has too few columns for both inputs and outputs: %s; separate them with commas, semicolons, tabs or spaces", t.Source, table.List(t.Names))
	case task == nn.Autoencoder && l.outputs != nil:
		return nil, errors.New("an autoencoder's outputs are its inputs; leave columns out with --ignore")
	case len(l.weights) > 1:
		return nil, errors.New("--weights takes one column")
	case task == nn.Classification && len(l.outputs) > 1:
		return nil, errors.New("classification takes one column of labels as --outputs")
	case task == "" && len(l.outputs) == 1 && t.IsText(l.outputs[0]):
		l.task = nn.Classification
	case task == "":
		l.task = nn.Regression
		if labels, _ := t.Labels(l.outputs[0]); len(l.outputs) == 1 && looksLikeClasses(labels) {
			l.notices = append(l.notices, fmt.Sprintf("fitting %.60q as a quantity; if its few whole numbers are classes, say --task classification", t.Names[l.outputs[0]]))
		}
	}
	// Later tables are matched by name, so the names must be distinct.
	if _, err := columnsNamed(t, l.names(slices.Concat(l.inputs, l.outputs))); err != nil {
		return nil, err
	}
	if l.task == nn.Classification {
		return l, l.findClasses()
	}
	return l, nil
}

func distinct(labels []string) []string { return slices.Compact(slices.Sorted(slices.Values(labels))) }

func looksLikeClasses(labels []string) bool {
	kinds := distinct(labels)
	return len(kinds) > 1 && len(kinds) <= min(fewClasses, len(labels)/4) &&
		!slices.ContainsFunc(kinds, func(label string) bool { _, err := strconv.Atoi(label); return err != nil })
}

func (l *lesson) findClasses() error {
	labels, err := l.table.Labels(l.outputs[0])
	if err != nil {
		return err
	}
	l.classes = distinct(labels)
	if count := len(l.classes); count > maxClasses || count > max(fewClasses, len(labels)/2) {
		return fmt.Errorf("%s: the column %.60q has %d different values in %d rows, too many to be classes (the limit is %d); choose another with --outputs",
			l.table.Source, l.table.Names[l.outputs[0]], count, len(labels), maxClasses)
	}
	value := func(label string) float64 {
		if x, err := strconv.ParseFloat(label, 64); err == nil {
			return x
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(l.classes, func(a, b string) int { return cmp.Compare(value(a), value(b)) })
	spellings := map[string]string{}
	for _, class := range l.classes {
		if other, seen := spellings[strings.ToLower(class)]; seen {
			l.notices = append(l.notices, fmt.Sprintf("%.40q and %.40q differ only in letter case, and are taken as two classes", other, class))
		}
		spellings[strings.ToLower(class)] = class
	}
	return nil
}

func (l *lesson) names(columns []int) []string {
	names := make([]string, len(columns))
	for i, j := range columns {
		names[i] = l.table.Names[j]
	}
	return names
}

// follow puts the columns and classes in the order that an earlier network has them.
func (l *lesson) follow(earlier *nn.File) (err error) {
	if earlier.Named && l.table.Named {
		if l.inputs, err = columnsNamed(l.table, earlier.Inputs); err == nil && l.task == nn.Regression {
			l.outputs, err = columnsNamed(l.table, earlier.Outputs)
		}
	}
	if l.task == nn.Classification {
		l.classes = earlier.Outputs
	}
	return err
}

// on returns the same lesson on another table of the same columns.
func (l lesson) on(t *table.Table) (*lesson, error) {
	if l.table.Named && t.Named {
		for _, columns := range []*[]int{&l.inputs, &l.outputs, &l.weights} {
			var err error
			if *columns, err = columnsNamed(t, l.names(*columns)); err != nil {
				return nil, err
			}
		}
	} else if len(t.Names) != len(l.table.Names) {
		return nil, fmt.Errorf("%s has %d columns, and %s has %d; give them the same", t.Source, len(t.Names), l.table.Source, len(l.table.Names))
	}
	l.table = t
	return &l, nil
}

func (l *lesson) numbers(columns []int, allowed func(float64) bool, rule string) (linalg.Matrix, error) {
	m, err := l.table.Numbers(columns)
	if i := slices.IndexFunc(m.Data, func(x float64) bool { return !allowed(x) }); err == nil && i >= 0 {
		err = l.table.CellError(i/m.Cols, columns[i%m.Cols], fmt.Errorf("%g is %s; correct it, or remove its row", m.Data[i], rule))
	}
	return m, err
}

func (l *lesson) data() (d nn.Data, err error) {
	moderate := func(x float64) bool { return math.Abs(x) <= nn.MaxValue }
	if d.Inputs, err = l.numbers(l.inputs, moderate, "too large"); err != nil {
		return d, err
	}
	if len(l.weights) > 0 {
		weights, err := l.numbers(l.weights, func(x float64) bool { return x > 0 }, "not a positive weight")
		if err != nil {
			return d, err
		}
		d.Weights = weights.Data
	}
	if l.task != nn.Classification {
		d.Targets, err = l.numbers(l.outputs, moderate, "too large")
		return d, err
	}
	labels, err := l.table.Labels(l.outputs[0])
	for i, label := range labels {
		class := slices.Index(l.classes, label)
		if class < 0 {
			return d, l.table.CellError(i, l.outputs[0], fmt.Errorf("%.40q is not one of the network's classes: %s", label, table.List(l.classes)))
		}
		d.Classes = append(d.Classes, class)
	}
	return d, err
}

func (l *lesson) file(net *nn.Network) *nn.File {
	f := &nn.File{
		Version: version.String(), Network: net, Inputs: l.names(l.inputs), Outputs: l.names(l.outputs),
		Named: l.table.Named, Positions: l.inputs, Columns: len(l.table.Names),
	}
	switch l.task {
	case nn.Classification:
		f.Outputs = l.classes
	case nn.Autoencoder:
		f.Outputs = f.Inputs
	}
	return f
}
