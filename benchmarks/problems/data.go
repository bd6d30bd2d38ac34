package problems

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ErrNoData means that a problem needs public data that are not on this machine.
var ErrNoData = errors.New("the public data are absent")

// DataFolder is where the public data are looked for: NESTLING_DATA if that is
// set, and otherwise ../shared/data from the repository's root.
func DataFolder() string {
	if folder := os.Getenv("NESTLING_DATA"); folder != "" {
		return folder
	}
	root, _ := filepath.Abs(".")
	for folder := root; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			root = folder
			break
		}
	}
	return filepath.Join(root, "..", "shared", "data")
}

// table is the rows of a data file. It keeps the first error met in reading it.
type table struct {
	path string
	rows [][]string
	err  error
}

func readTable(name string) *table {
	t := &table{path: filepath.Join(DataFolder(), name)}
	text, err := os.ReadFile(t.path)
	t.err = err
	if errors.Is(err, fs.ErrNotExist) {
		t.err = fmt.Errorf("%w: there is no %s; set NESTLING_DATA to the folder that examples/desi-w0wa/README.md describes", ErrNoData, t.path)
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 0 && !strings.HasPrefix(fields[0], "#") {
			t.rows = append(t.rows, fields)
		}
	}
	return t
}

func (t *table) field(row, column int) string {
	if row < len(t.rows) && column < len(t.rows[row]) {
		return t.rows[row][column]
	}
	if t.err == nil {
		t.err = fmt.Errorf("%s has no column %d in row %d", t.path, column+1, row+1)
	}
	return ""
}

func (t *table) number(row, column int) float64 {
	value, err := strconv.ParseFloat(t.field(row, column), 64)
	if err != nil && t.err == nil {
		t.err = fmt.Errorf("%s: %w", t.path, err)
	}
	return value
}
