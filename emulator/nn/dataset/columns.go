package dataset

import (
	"fmt"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/table"
)

// Inputs reads a network's inputs: by name if both it and the table have names, and otherwise by position.
func Inputs(f *nn.File, t *table.Table, chosen []string) (linalg.Matrix, error) {
	columns, err := t.Select(chosen)
	switch {
	case err != nil:
	case len(chosen) > 0:
		if len(columns) != len(f.Inputs) {
			err = fmt.Errorf("--inputs gives %d columns, and the network takes %d: %s", len(columns), len(f.Inputs), table.List(f.Inputs))
		}
	case f.Named && t.Named:
		if columns, err = columnsNamed(t, f.Inputs); err != nil {
			err = fmt.Errorf("%w; rename them, or choose them with --inputs", err)
		}
	case len(dataColumns(t)) == len(f.Inputs) && len(t.Names) != f.Columns:
		columns = dataColumns(t)
	case len(t.Names) == f.Columns:
		columns = f.Positions
	default:
		err = fmt.Errorf("%s has %d columns, and the network takes %d: %s; choose them with --inputs", t.Source, len(t.Names), len(f.Inputs), table.List(f.Inputs))
	}
	if err != nil {
		return linalg.Matrix{}, err
	}
	return t.Numbers(columns)
}

func columnsNamed(t *table.Table, names []string) ([]int, error) {
	columns, taken := make([]int, len(names)), map[int]bool{}
	for i, name := range names {
		var err error
		if columns[i], err = t.Find(name); err != nil {
			return nil, err
		} else if columns[i] < 0 || taken[columns[i]] {
			return nil, fmt.Errorf("%s has no column %.60q, which the network needs; its columns are %s", t.Source, name, table.List(t.Names))
		}
		taken[columns[i]] = true
	}
	return columns, nil
}

// dataColumns are all but the rows' labels.
func dataColumns(t *table.Table) (columns []int) {
	for j := range t.Names {
		if j > 0 || !t.Indexed {
			columns = append(columns, j)
		}
	}
	return columns
}
