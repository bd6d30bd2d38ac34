package cosmomc

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/number"
	"github.com/nestling/nestling/internal/textfile"
)

const maxCovmatBytes = 8 << 20

// Covmat is a covariance matrix of named parameters.
type Covmat struct {
	Params []string    `json:"params"`
	Matrix [][]float64 `json:"matrix"`
}

// ReadCovmat reads a .covmat file of CosmoMC, GetDist or Cobaya: the names in a
// comment, and then a row of the matrix on each line.
func ReadCovmat(path string) (Covmat, error) {
	var c Covmat
	text, err := textfile.Read(path, maxCovmatBytes)
	if err != nil {
		return c, err
	}
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) }
	var headers [][]string
	for i, line := range strings.Split(text, "\n") {
		line, comment, _ := strings.Cut(line, "#")
		fields := strings.FieldsFunc(line, separates)
		if len(fields) == 0 {
			if c.Matrix == nil {
				headers = append(headers, strings.FieldsFunc(comment, separates))
			}
			continue
		}
		row := make([]float64, len(fields))
		for j, field := range fields {
			var ok bool
			if row[j], ok = number.Parse(field); !ok {
				return c, fmt.Errorf("%s:%d: %.40q is not a number; only the matrix may stand outside a # comment", path, i+1, field)
			}
		}
		c.Matrix = append(c.Matrix, row)
	}
	for _, names := range headers {
		if len(names) > 0 && len(names) == len(c.Matrix) {
			c.Params = names
		}
	}
	if c.Params == nil {
		return c, fmt.Errorf("%s has %d rows, and no line above them with as many names; begin it with one such as: # omega_m hrd", path, len(c.Matrix))
	}
	if err := c.Check(); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Check says what keeps the matrix from being a covariance of its parameters. Rows
// of zeros, which CosmoMC writes for fixed parameters, are allowed.
func (c Covmat) Check() error {
	n := len(c.Params)
	if len(c.Matrix) != n {
		return fmt.Errorf("the matrix has %d rows for %d names; give one for each", len(c.Matrix), n)
	}
	for i, row := range c.Matrix {
		if len(row) != n {
			return fmt.Errorf("row %d has %d numbers for %d names; give one for each, with a point for decimals", i+1, len(row), n)
		}
		if slices.Index(c.Params, c.Params[i]) != i {
			return fmt.Errorf("%.40q is named twice; remove one", c.Params[i])
		}
	}
	flat := slices.Concat(c.Matrix...)
	for i, row := range c.Matrix {
		for j, value := range row {
			if !(math.Abs(value-c.Matrix[j][i]) <= 1e-4*math.Sqrt(math.Abs(row[i]*c.Matrix[j][j]))) {
				return fmt.Errorf("the matrix is not finite and symmetric at row %d, column %d; write it out in full", i+1, j+1)
			}
		}
		if slices.Max(row) == 0 && slices.Min(row) == 0 {
			flat[i*n+i] = 1
		}
	}
	if !linalg.Cholesky(flat, n) {
		return errors.New("the matrix is not positive definite; write it with more digits, or leave out derived parameters")
	}
	return nil
}

// Select keeps those of the names that have a variance, in the given order.
func (c Covmat) Select(names []string) (selected Covmat) {
	var kept []int
	for _, name := range names {
		if i := slices.Index(c.Params, name); i >= 0 && c.Matrix[i][i] > 0 {
			selected.Params, kept = append(selected.Params, name), append(kept, i)
		}
	}
	for _, i := range kept {
		row := make([]float64, len(kept))
		for k, j := range kept {
			row[k] = c.Matrix[i][j]
		}
		selected.Matrix = append(selected.Matrix, row)
	}
	return selected
}
