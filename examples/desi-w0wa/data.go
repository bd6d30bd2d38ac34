package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

type measurement struct {
	z, value float64
	predict  func(m model, z float64) float64
}

type survey struct {
	measurements []measurement
	factor       [][]float64 // The Cholesky factor of the covariance.
}

// layout says where a survey's files are, and how they are arranged.
type layout struct {
	folder, table, covariance, source string
	zColumn, valueColumn              int
	header                            int // Numbers before the covariance.
	predictor                         func(row []string) func(model, float64) float64
}

var layouts = []layout{
	{
		folder: "desi-dr2", table: "desi_gaussian_bao_ALL_GCcomb_mean.txt", covariance: "desi_gaussian_bao_ALL_GCcomb_cov.txt",
		source: "https://github.com/CobayaSampler/bao_data, in desi_bao_dr2", zColumn: 0, valueColumn: 1,
		predictor: func(row []string) func(model, float64) float64 { return quantities[row[len(row)-1]] },
	},
	{
		folder: "union3", table: "lcparam_full.txt", covariance: "mag_covmat.txt",
		source: "https://github.com/CobayaSampler/sn_data, in Union3", zColumn: 1, valueColumn: 4, header: 1,
		predictor: func([]string) func(model, float64) float64 { return modulus },
	},
}

func readSurveys(data string) (surveys []survey, err error) {
	if data, err = filepath.Abs(data); err != nil {
		return nil, err
	}
	for _, l := range layouts {
		folder := filepath.Join(data, l.folder)
		s, err := l.read(folder)
		if err != nil {
			return nil, fmt.Errorf("cannot read the data: %w\nPut %s and %s in %s, or set NESTLING_DATA to the folder that holds %s/. They are at %s",
				err, l.table, l.covariance, folder, l.folder, l.source)
		}
		surveys = append(surveys, s)
	}
	return surveys, nil
}

func (l layout) read(folder string) (s survey, err error) {
	text, err := os.ReadFile(filepath.Join(folder, l.table))
	if err != nil {
		return s, err
	}
	for line := range strings.Lines(string(text)) {
		row := strings.Fields(line)
		if len(row) == 0 || strings.HasPrefix(row[0], "#") {
			continue
		}
		if len(row) <= l.valueColumn || l.predictor(row) == nil {
			return s, fmt.Errorf("%s: %q is not a measurement", l.table, strings.TrimSpace(line))
		}
		values, err := numbers([]string{row[l.zColumn], row[l.valueColumn]})
		if err != nil {
			return s, fmt.Errorf("%s: %w", l.table, err)
		}
		s.measurements = append(s.measurements, measurement{values[0], values[1], l.predictor(row)})
	}

	if text, err = os.ReadFile(filepath.Join(folder, l.covariance)); err != nil {
		return s, err
	}
	entries, err := numbers(strings.Fields(string(text)))
	if err != nil {
		return s, fmt.Errorf("%s: %w", l.covariance, err)
	}
	n := len(s.measurements)
	if n == 0 || len(entries) != l.header+n*n {
		return s, fmt.Errorf("%s has %d numbers, which does not fit %d measurements", l.covariance, len(entries), n)
	}
	for i := range n {
		row := entries[l.header+i*n:][:i+1]
		for k, above := range s.factor {
			row[k] = (row[k] - dot(row[:k], above)) / above[k]
		}
		row[i] = math.Sqrt(row[i] - dot(row[:i], row))
		if !(row[i] > 0) {
			return s, fmt.Errorf("%s is not positive definite", l.covariance)
		}
		s.factor = append(s.factor, row)
	}
	return s, nil
}

func numbers(fields []string) (values []float64, err error) {
	values = make([]float64, len(fields))
	for i, field := range fields {
		if values[i], err = strconv.ParseFloat(field, 64); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func dot(x, y []float64) (sum float64) {
	for i, value := range x {
		sum += value * y[i]
	}
	return sum
}
