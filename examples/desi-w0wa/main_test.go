package main

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
)

func TestSpotValues(t *testing.T) {
	surveys, err := readSurveys(problems.DataFolder())
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	for m, want := range map[model]float64{
		{0.33, 97.4, -0.7, -1, -0.05, 0}:  -14.427944,
		{0.3, 101, -1, 0, -0.08, 0}:       -20.247732,
		{0.33, 97.4, -0.7, 0.7, -0.05, 0}: math.Inf(-1),
	} {
		if got := logLike(surveys, m); got != want && !(math.Abs(got-want) <= 1e-6) {
			t.Errorf("ln L at %v = %.7f, want %v", m, got, want)
		}
	}
}

func TestBadDataAreExplained(t *testing.T) {
	desi := layouts[0]
	for _, test := range []struct{ table, covariance, want string }{
		{"", "", "no such file"},
		{"<html>", "1", "not a measurement"},
		{"0.5 x DM_over_rs", "1", `"x"`},
		{"0.5 13 DM_over_rs", "1 0", "does not fit"},
		{"# z\r\n\r\n0.5 13 DM_over_rs\r\n", "-1\r\n", "not positive definite"},
	} {
		data := t.TempDir()
		if folder := filepath.Join(data, desi.folder); test.table != "" {
			if err := errors.Join(os.Mkdir(folder, 0o700),
				os.WriteFile(filepath.Join(folder, desi.table), []byte(test.table), 0o600),
				os.WriteFile(filepath.Join(folder, desi.covariance), []byte(test.covariance), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := readSurveys(data); err == nil || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), desi.source) {
			t.Errorf("error = %v, want one with %q and the source", err, test.want)
		}
	}
}
