package table

import (
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/number"
)

// Output is a table to write.
type Output struct {
	Names  []string
	Values linalg.Matrix
	// Labels, if any, are what the whole numbers of the first column stand for.
	Labels []string
}

// Write takes the format from a file's extension: .npy, with neither names nor
// labels; tabs for .tsv, .txt and .dat; and otherwise CSV.
func (o Output) Write(w io.Writer, path string) error {
	writer := csv.NewWriter(w)
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		return o.writeNumPy(w)
	case ".tsv", ".txt", ".dat":
		writer.Comma = '\t'
	}
	fields := make([]string, o.Values.Cols)
	for j, name := range o.Names {
		fields[j] = inert(name)
	}
	if o.Names != nil {
		if err := writer.Write(fields); err != nil {
			return err
		}
	}
	for i := range o.Values.Rows {
		for j, x := range o.Values.Row(i) {
			fields[j] = strconv.FormatFloat(x, 'g', -1, 64)
		}
		if o.Labels != nil {
			fields[0] = inert(o.Labels[int(o.Values.Row(i)[0])])
		}
		if err := writer.Write(fields); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

// inert keeps a spreadsheet from running text as a formula.
func inert(text string) string {
	if _, isPlain := number.ParseTyped(text); len(text) > 1 && strings.ContainsRune("=+-@", rune(text[0])) && !isPlain {
		return "'" + text
	}
	return text
}

func (o Output) writeNumPy(w io.Writer) error {
	const headerBytes = 118 // The data then start at a multiple of 64.
	header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", o.Values.Rows, o.Values.Cols)
	_, err := fmt.Fprintf(w, "%s\x01\x00%c\x00%-*s\n", npyMagic, headerBytes, headerBytes-1, header)
	for i := 0; i < o.Values.Rows && err == nil; i++ {
		err = binary.Write(w, binary.LittleEndian, o.Values.Row(i))
	}
	return err
}
