// Package chains writes samples as CSV and in the formats of GetDist and MultiNest, which
// anesthetic and PyMultiNest also read. It reads those, and the chains of Cobaya and emcee.
package chains

import (
	"bufio"
	"encoding/csv"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
)

// minWeight is MultiNest's cut: samples this light are left out.
const minWeight = 1e-99

// textWriter writes rows of numbers in fixed columns. Write errors stay in the
// bufio.Writer, whose owner finds them on flushing.
type textWriter struct {
	*bufio.Writer
	source *posterior.Source
	row    []float64
	digits []byte
}

func tableFile(path string, source *posterior.Source, fill func(*textWriter)) owned.File {
	return owned.File{Path: path, Fill: func(w *bufio.Writer) error {
		fill(&textWriter{Writer: w, source: source, row: make([]float64, len(source.Columns))})
		return nil
	}}
}

func (t *textWriter) text(s string) { _, _ = t.WriteString(s) }

// reals writes each value as %28.17E. That has the width of Fortran's E28.18,
// but keeps the E of a three-digit exponent, and reads back to the same bits.
func (t *textWriter) reals(values ...float64) {
	const padding = "                            "
	for _, value := range values {
		t.digits = strconv.AppendFloat(t.digits[:0], value, 'E', 17, 64)
		t.text(padding[len(t.digits):])
		_, _ = t.Write(t.digits)
	}
}

// integer writes n in at least the given width, and always after a space.
func (t *textWriter) integer(n, width int) {
	digits := strconv.Itoa(n)
	t.text(strings.Repeat(" ", max(width-len(digits), 1)))
	t.text(digits)
}

// point loads a point's row, which is valid until the next call.
func (t *textWriter) point(number int) []float64 {
	t.source.Row(t.row, number)
	return t.row
}

// eachSample calls visit with the weight, number and row of each sample that
// belongs in a chain. The weights sum to one.
//
// A single NaN spoils a column's mean in the readers, however light its row. So
// rows with undefined values are left out if together they weigh next to nothing.
func eachSample(source *posterior.Source, samples []sampler.Sample, visit func(weight float64, number int, row []float64)) {
	weights, row := posterior.Weights(samples), make([]float64, len(source.Columns))
	undefined := undefinedShares(source, samples, weights)
samples:
	for i, sample := range samples {
		if weights[i] <= minWeight {
			continue
		}
		source.Row(row, sample.Number)
		for j, value := range row {
			if !posterior.Finite(value) && undefined[j] <= posterior.NegligibleShare {
				continue samples
			}
		}
		visit(weights[i], sample.Number, row)
	}
}

// undefinedShares returns, for each column, the weight of the samples that have
// no finite value in it.
func undefinedShares(source *posterior.Source, samples []sampler.Sample, weights []float64) []float64 {
	shares, row := make([]float64, len(source.Columns)), make([]float64, len(source.Columns))
	if !slices.ContainsFunc(source.Columns, func(c posterior.Column) bool { return c.Derived || c.Mapped }) {
		return shares
	}
	for i, sample := range samples {
		source.Row(row, sample.Number)
		for j, value := range row {
			if !posterior.Finite(value) {
				shares[j] += weights[i]
			}
		}
	}
	return shares
}

// CSV has a header, and then each sample's weight, log-likelihood,
// log prior density, mode and parameters. An emulated likelihood's column says so.
func CSV(path string, source *posterior.Source) owned.File {
	header := []string{"weight", "log_likelihood", "log_prior", "mode"}
	if source.Emulated {
		header[1] = "emulated_log_likelihood"
	}
	for _, column := range source.Columns {
		name := column.Name
		if strings.IndexAny(name, "=+-@\t\r") == 0 {
			name = "'" + name // A spreadsheet would run it as a formula.
		}
		for slices.Contains(header, name) {
			name += "_"
		}
		header = append(header, name)
	}
	return owned.File{Path: path, Fill: func(w *bufio.Writer) error {
		out, row := csv.NewWriter(w), make([]float64, len(source.Columns))
		if err := out.Write(header); err != nil {
			return err
		}
		var record []string
		for _, sample := range source.Result.Samples {
			weight := math.Exp(sample.LogWeight)
			if weight <= minWeight {
				continue
			}
			source.Row(row, sample.Number)
			record = append(record[:0], shortest(weight), shortest(source.LogLikes[sample.Number]),
				shortest(source.LogPrior(row)), strconv.Itoa(sample.Mode+1))
			for _, value := range row {
				record = append(record, shortest(value))
			}
			if err := out.Write(record); err != nil {
				return err
			}
		}
		out.Flush()
		return out.Error()
	}}
}

func shortest(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
