// Package table reads and writes tables: delimited or whitespace-separated text
// as people save it, and NumPy's .npy. Where a file is ambiguous it gives an error.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/nestling/nestling/internal/linalg"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 2 << 30

// Header says whether a text table's first row names the columns.
type Header string

// The choices of Header.
const (
	HeaderAuto Header = "auto"
	HeaderYes  Header = "yes"
	HeaderNo   Header = "no"
)

// Table is a file's cells, which are checked only as columns are asked for.
type Table struct {
	Source string // The file's name, for messages.
	Rows   int
	// Names are the columns' numbers, from one, unless the file Named them.
	Names []string
	Named bool
	// Indexed means that the first column alone has no name, as pandas and R write the rows' labels.
	Indexed bool
	Shape   []int // Of a .npy array; nil for text.
	cells
}

type cells interface {
	text(row, column int) string
	// number may be NaN or infinite.
	number(row, column int) (float64, error)
	// label is the text, with one spelling for each number.
	label(row, column int) string
	place(row int) string
}

var errNotNumber = errors.New("is not a number; write it with no unit or symbol, or leave its column out with --ignore")

// Read reads a file, or for "-" standard input.
func Read(path string, header Header) (*Table, error) {
	file := os.Stdin
	if path == "-" {
		path = "standard input"
	} else {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	var data bytes.Buffer
	tooLarge := fmt.Errorf("%s is larger than the limit of %d GiB; give a part of its rows", path, MaxBytes>>30)
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, tooLarge
	} else if err == nil {
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	if size, err := data.ReadFrom(io.LimitReader(file, MaxBytes+1)); err != nil {
		return nil, err
	} else if size > MaxBytes {
		return nil, tooLarge
	}
	return Parse(path, data.Bytes(), header)
}

// Parse is Read for a file's contents.
func Parse(source string, data []byte, header Header) (t *Table, err error) {
	if bytes.HasPrefix(data, []byte(npyMagic)) {
		t, err = parseNumPy(data)
	} else {
		t, err = parseText(data, header)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	t.Source = source
	for j, name := range t.Names {
		t.Names[j] = tidy(name)
		if t.Names[j] == "" {
			t.Names[j] = strconv.Itoa(j + 1)
		}
	}
	return t, nil
}

// tidy gives one spelling to texts that look the same.
func tidy(text string) string { return norm.NFC.String(strings.Join(strings.Fields(text), " ")) }

// Find returns the column of a name, in any letter case unless that makes it
// ambiguous. It is -1 if there is none.
func (t *Table) Find(name string) (int, error) {
	name = tidy(name)
	for _, same := range []func(string) bool{
		func(s string) bool { return s == name },
		func(s string) bool { return strings.EqualFold(s, name) },
	} {
		if first := slices.IndexFunc(t.Names, same); first >= 0 {
			if next := slices.IndexFunc(t.Names[first+1:], same); next >= 0 {
				return 0, fmt.Errorf("%s: columns %d and %d are both named %.60q; rename one", t.Source, first+1, first+next+2, name)
			}
			return first, nil
		}
	}
	return -1, nil
}

// Select returns the columns that a user means by names, numbers from one, and ranges of either, as FIRST:LAST.
func (t *Table) Select(choices []string) ([]int, error) {
	var columns []int
	for _, choice := range choices {
		column, err := t.one(choice)
		first, last, isRange := strings.Cut(choice, ":")
		if err == nil {
			columns = append(columns, column)
			continue
		} else if !isRange {
			return nil, err
		}
		from, err := t.one(first)
		if err != nil {
			return nil, err
		}
		to, err := t.one(last)
		if err != nil {
			return nil, err
		}
		if from > to {
			return nil, fmt.Errorf("%s: the columns %.60q run backward; put the leftmost first", t.Source, choice)
		}
		for j := from; j <= to; j++ {
			columns = append(columns, j)
		}
	}
	return columns, nil
}

func (t *Table) one(choice string) (int, error) {
	if column, err := t.Find(choice); err != nil || column >= 0 {
		return column, err
	}
	if number, err := strconv.Atoi(strings.TrimSpace(choice)); err == nil && number >= 1 && number <= len(t.Names) {
		return number - 1, nil
	}
	if !t.Named {
		return 0, fmt.Errorf("%s has no column %.60q; it has no header, so give a number from 1 to %d", t.Source, choice, len(t.Names))
	}
	return 0, fmt.Errorf("%s has no column %.60q; its columns are %s", t.Source, choice, List(t.Names))
}

// List joins names for a message, leaving out the middle of a long list.
func List(names []string) string {
	if len(names) > 12 {
		return fmt.Sprintf("%s, … %s (%d in all)", List(names[:6]), names[len(names)-1], len(names))
	}
	return strings.Join(names, ", ")
}

// Numbers returns the given columns, all of whose cells must be finite numbers.
func (t *Table) Numbers(columns []int) (linalg.Matrix, error) {
	m := linalg.NewMatrix(t.Rows, len(columns))
	for i := range t.Rows {
		for k, j := range columns {
			x, err := t.number(i, j)
			if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
				switch text := t.text(i, j); {
				case isMissing(text):
					return m, t.missing(i, j)
				case err != nil:
					return m, t.CellError(i, j, fmt.Errorf("%.40q %w", text, err))
				default:
					return m, t.CellError(i, j, fmt.Errorf("%.40q is not finite; correct it, or remove its row", text))
				}
			}
			m.Row(i)[k] = x
		}
	}
	return m, nil
}

// Exponentials undoes a column of logs, among which may be -inf. The largest result is 1.
func (t *Table) Exponentials(column int) ([]float64, error) {
	values, largest := make([]float64, t.Rows), -math.MaxFloat64
	for i := range values {
		x, err := t.number(i, column)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 1) {
			return nil, t.CellError(i, column, fmt.Errorf("%.40q is neither a finite number nor -inf; correct it, or remove its row", t.text(i, column)))
		}
		values[i], largest = x, max(largest, x)
	}
	for i, x := range values {
		values[i] = math.Exp(x - largest)
	}
	return values, nil
}

// Labels returns a column as text, in which no cell may be missing.
func (t *Table) Labels(column int) ([]string, error) {
	labels := make([]string, t.Rows)
	for i := range labels {
		labels[i] = tidy(t.label(i, column))
		if isMissing(labels[i]) {
			return nil, t.missing(i, column)
		}
	}
	return labels, nil
}

// IsText reports whether most of a column's cells that are present are not numbers.
func (t *Table) IsText(column int) bool {
	lead := 0
	for i := range t.Rows {
		if _, err := t.number(i, column); !errors.Is(err, errNotNumber) {
			lead--
		} else if !isMissing(t.text(i, column)) {
			lead++
		}
	}
	return lead > 0
}

var missingMarks = []string{"", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "?"}

func isMissing(text string) bool {
	return slices.ContainsFunc(missingMarks, func(mark string) bool { return strings.EqualFold(mark, text) })
}

func (t *Table) missing(row, column int) error {
	shown := ""
	if text := t.text(row, column); text != "" {
		shown = " (" + text + ")"
	}
	return t.CellError(row, column, fmt.Errorf("the value is missing%s; fill it in, or remove its row", shown))
}

// CellError says where in the file a fault is.
func (t *Table) CellError(row, column int, fault error) error {
	name := ""
	if t.Named {
		name = fmt.Sprintf(" (%.60s)", t.Names[column])
	}
	return fmt.Errorf("%s: %s, column %d%s: %w", t.Source, t.place(row), column+1, name, fault)
}
