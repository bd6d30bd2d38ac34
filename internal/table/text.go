package table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// textCells are the records under the header.
type textCells struct {
	records []record
	marks   marks
	// guessed means that the first record was taken for data without being told so.
	guessed bool
}

func (r record) field(column int) string {
	if column < len(r.fields) {
		return r.fields[column]
	}
	return ""
}

func (c *textCells) text(row, column int) string { return c.records[row].field(column) }

// place counts rows as an editor or a spreadsheet does.
func (c *textCells) place(row int) string { return fmt.Sprint("row ", c.records[row].line) }

func (c *textCells) number(row, column int) (float64, error) {
	x, err := c.marks.parse(c.text(row, column))
	if err != nil && row == 0 && c.guessed {
		err = fmt.Errorf("%w, or say --header yes if this row names the columns", err)
	}
	return x, err
}

func (c *textCells) label(row, column int) string {
	text := c.text(row, column)
	if x, err := c.marks.parse(text); err == nil && strings.ContainsAny(text, ".,") { // Codes such as 007 stay.
		return spell(x)
	}
	return text
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x1a", "")

func parseText(data []byte, header Header) (*Table, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || slices.Contains(data, 0) {
		return nil, errors.New("it is neither UTF-8 text nor a .npy array; save it as CSV in UTF-8, with no compression")
	}
	records, comments, separator, err := splitText(lineEnds.Replace(string(data)))
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, errors.New("it has no rows")
	}
	shape := newShape(records)
	above := slices.DeleteFunc(slices.Clone(comments), func(r record) bool { return r.line > records[0].line })
	names, records, err := shape.cutHeader(records, above, header)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(comments, shape.mayBeLabeled); i >= 0 {
		return nil, fmt.Errorf("row %d starts with # but may be data; put quotes round its first cell, or remove the row", comments[i].line)
	}
	if len(records) == 0 {
		return nil, errors.New("it has names but no rows of data; a row that starts with # is a comment, unless that cell is in quotes")
	}
	width, wanted := shape.width, "most have"
	if names != nil {
		width, wanted = len(names), "the header has"
	}
	used := filled(names)
	cells := &textCells{records: records, guessed: names == nil && header != HeaderNo}
	for _, r := range records {
		// A short row is as ambiguous as a long one, unless its separators show which cells are empty.
		if count := filled(r.fields); count > width || len(r.fields) < filled(names) || names == nil && len(r.fields) < shape.width {
			advice := "give each row a value in every column"
			if count > width && separator == blanks {
				advice = "put quotes round any text with spaces in it"
			} else if count > width {
				advice = "name every column, and put quotes round any text that holds the separator"
			}
			return nil, fmt.Errorf("row %d has %d cells, and %s %d, so column %d is missing or extra; %s",
				r.line, len(r.fields), wanted, width, min(len(r.fields), width)+1, advice)
		}
		used = max(used, filled(r.fields))
		for j, field := range r.fields {
			if j < len(shape.numeric) && shape.numeric[j] {
				cells.marks.notice(field)
			}
		}
	}
	t := &Table{Rows: len(records), Names: make([]string, used), Named: names != nil, cells: cells}
	copy(t.Names, names)
	t.Indexed = t.Named && used > 1 && (names[0] == "" || names[0] == "Unnamed: 0") && names[1] != ""
	t.dropEmptyColumns(records)
	return t, nil
}

// dropEmptyColumns removes those with neither a name nor a value, such as a sheet's margin.
func (t *Table) dropEmptyColumns(records []record) {
	for j := len(t.Names) - 1; j >= 0; j-- {
		if t.Names[j] != "" || slices.ContainsFunc(records, func(r record) bool { return r.field(j) != "" }) {
			continue
		}
		t.Names, t.Indexed = slices.Delete(t.Names, j, j+1), t.Indexed && j > 0
		for i, r := range records {
			if j < len(r.fields) {
				records[i].fields = slices.Delete(r.fields, j, j+1)
			}
		}
	}
}

// A shape is what most of the first records look like.
type shape struct {
	width   int
	numeric []bool
}

func newShape(records []record) shape {
	sample, counts := records[:min(len(records), sampleRows)], map[int]int{}
	var s shape
	for _, r := range sample {
		counts[len(r.fields)]++
		if counts[len(r.fields)] >= counts[s.width] {
			s.width = len(r.fields)
		}
	}
	s.numeric = make([]bool, s.width)
	for j := range s.numeric {
		lead := 0
		for _, r := range sample[len(sample)/2:] { // Titles and names are at the top.
			if field := r.field(j); isNumber(field) {
				lead++
			} else if !isMissing(field) {
				lead--
			}
		}
		s.numeric[j] = lead > 0
	}
	return s
}

// count says what a record holds in the numeric columns.
func (s shape) count(r record) (numbers, words, columns int) {
	for j, numeric := range s.numeric {
		if !numeric {
			continue
		}
		columns++
		if isNumber(r.field(j)) {
			numbers++
		} else if r.field(j) != "" {
			words++
		}
	}
	return numbers, words, columns
}

// mayBeLabeled reports whether a comment would pass for a row whose first cell is text, such as #ff0000.
func (s shape) mayBeLabeled(r record) bool {
	numbers, _, columns := s.count(r)
	return !s.numeric[0] && len(r.fields) == s.width && numbers == columns && columns > 0
}

// namesColumns reports whether a record has words, and only words, over the numbers.
func (s shape) namesColumns(r record) bool {
	numbers, words, columns := s.count(r)
	if !slices.ContainsFunc(r.fields, func(field string) bool { return !isMissing(field) }) {
		return false
	}
	return numbers == 0 && (words == columns || words == columns-1 && words > 0 && r.field(0) == "")
}

// maxTitleRows may stand above a header.
const maxTitleRows = 20

// cutHeader returns the names, if any, and the records of data.
func (s shape) cutHeader(records, comments []record, header Header) (names []string, data []record, err error) {
	switch header {
	case HeaderNo:
		return nil, records, nil
	case HeaderYes:
		return records[0].fields, records[1:], nil
	}
	// Of the rows above the first of data, a title may look like names, so the last that fits is taken.
	found := -1
	for i, r := range records[:min(len(records), maxTitleRows)] {
		if numbers, _, columns := s.count(r); len(r.fields) >= s.width && 2*numbers > columns && filled(r.fields) > min(1, s.width-1) {
			break
		}
		if s.namesColumns(r) && (found < 0 || len(records[found].fields) != s.width || filled(records[found].fields) < filled(r.fields)) {
			found = i
		}
	}
	if found >= 0 {
		return records[found].fields, records[found+1:], nil
	}
	for _, r := range slices.Backward(comments) { // As numpy.savetxt writes names.
		if filled(r.fields) == filled(records[0].fields) && s.namesColumns(r) && !slices.ContainsFunc(r.fields, isRule) {
			return r.fields, records, nil
		}
	}
	if s.countsColumns(records) {
		return nil, nil, fmt.Errorf("row %d numbers the columns from 0, as pandas does, but may be data; say --header yes or --header no", records[0].line)
	}
	return nil, records, nil
}

func isRule(field string) bool { return field != "" && strings.Trim(field, "-=") == "" }

// countsColumns reports whether the first record's numbers are 0, 1, 2 and so on, unlike what follows.
func (s shape) countsColumns(records []record) bool {
	next := 0
	for _, field := range records[0].fields {
		if field == strconv.Itoa(next) {
			next++
		} else if isNumber(field) {
			return false
		}
	}
	hasFraction := func(r record) bool {
		return slices.ContainsFunc(r.fields, func(field string) bool { return strings.ContainsAny(field, ".,") })
	}
	return next >= 4 || next >= 2 && slices.ContainsFunc(records[:min(len(records), sampleRows)], hasFraction)
}
