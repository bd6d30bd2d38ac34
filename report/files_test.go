package report_test

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/sampler"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// load reads a file of numbers, with as many on every line.
func load(t *testing.T, path ...string) (rows [][]float64) {
	t.Helper()
	for line := range strings.Lines(read(t, path...)) {
		var row []float64
		for field := range strings.FieldsSeq(line) {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				t.Fatal(err)
			}
			row = append(row, value)
		}
		if len(rows) > 0 && len(row) != len(rows[0]) {
			t.Fatalf("%v: a row has %d numbers, and the first %d", path, len(row), len(rows[0]))
		}
		rows = append(rows, row)
	}
	return rows
}

func exportTo(format, path string, run report.Run) error {
	files, err := report.Export(format, path, run)
	if err != nil {
		return err
	}
	return owned.In(filepath.Dir(path), run.ID).Write(files...)
}

func plotTo(path string, run report.Run, names []string) ([]string, error) {
	file, notes, err := report.Plot(path, run, names)
	if err != nil {
		return nil, err
	}
	return notes, owned.In(filepath.Dir(path), run.ID).Write(file)
}

func export(t *testing.T, format string, run report.Run) (path string) {
	t.Helper()
	path = report.DefaultPath(t.TempDir(), format)
	if err := exportTo(format, path, run); err != nil {
		t.Fatal(err)
	}
	return path
}

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != owned.LedgerName {
			names = append(names, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// withExcludedDraw gives a run a short nested record that starts at an excluded point.
func withExcludedDraw(run report.Run) report.Run {
	nan, excluded := math.NaN(), math.Inf(-1)
	run.Result.Nested = &sampler.NestedRecord{
		LivePoints: 2,
		Dead: []sampler.NestedPoint{
			{Number: addCall(&run, excluded, 0.9, 0.9), LogLike: excluded, Birth: nan, LogPriorMass: -1},
			{Number: 2, LogLike: -2, Birth: nan, LogPriorMass: -2},
		},
		Live: []sampler.NestedPoint{{Number: 1, LogLike: -1, Birth: excluded}, {Number: 0, Birth: -2}},
	}
	return run
}

func TestWriteAllLeavesNothingStale(t *testing.T) {
	dir, run := t.TempDir(), withExcludedDraw(correlated(t, 50))
	if err := os.WriteFile(filepath.Join(dir, ".corner.png5577006791947779410"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		change func()
		files  int
	}{{func() {}, 19}, {func() { run.Result.Nested, run.Result.Verification = nil, nil }, 15}, {func() { run.Result = nil }, 1}} {
		step.change()
		s, err := report.WriteAll(dir, run)
		if err != nil {
			t.Fatal(err)
		}
		if names := filesIn(t, dir); len(names) != step.files || read(t, dir, report.ResultFile) != string(encode(t, s)) {
			t.Errorf("want %d files with the summary among them, got %v", step.files, names)
		}
	}
}

func TestChainsGiveTheSummaryBack(t *testing.T) {
	run := correlated(t, 500)
	want := report.Summarize(run).Parameters
	for format, secondColumn := range map[string]float64{"getdist": 3 + math.Log(200), "multinest": 6} {
		rows := load(t, export(t, format, run), "chain.txt")
		if math.Abs(rows[3][1]-secondColumn) > 1e-12 {
			t.Errorf("%s: second column = %g at ln L = -3, want %g", format, rows[3][1], secondColumn)
		}
		for j, p := range want {
			mean := 0.0
			for _, row := range rows {
				mean += row[0] * row[2+j]
			}
			if math.Abs(mean/float64(p.Mean)-1) > 1e-12 {
				t.Errorf("%s: mean of %s = %g, want %g", format, p.Name, mean, p.Mean)
			}
		}
	}
}

func TestBirthFilesKeepExcludedVolume(t *testing.T) {
	dir := export(t, "multinest", withExcludedDraw(correlated(t, 50)))
	dead, live := load(t, dir, "chaindead-birth.txt"), load(t, dir, "chainphys_live-birth.txt")
	if !slices.Equal(dead[0], []float64{0.9, 180, 0, -1e29, -1e30, -1, 1}) || !slices.Equal(live[0][3:], []float64{-1, -1e29, 1}) {
		t.Errorf("excluded draw %v, and its replacement %v", dead[0], live[0])
	}
}

func TestALightUndefinedValueDoesNotSpoilAChain(t *testing.T) {
	run := correlated(t, 50)
	run.Result.Samples = append(run.Result.Samples, sampler.Sample{Number: addCall(&run, -90, 0.9, 0.9), LogWeight: -40})
	if text := read(t, export(t, "getdist", run), "chain.txt"); strings.Contains(text, "NaN") || strings.Count(text, "\n") != 50 {
		t.Errorf("want the 50 defined rows, got\n%s", text)
	}
}

func TestAnUndefinedColumnStaysOutOfTheGetDistChain(t *testing.T) {
	run := correlated(t, 50)
	run.Result.Samples[0].Number = addCall(&run, -1, 0.3, 0.5)
	dir := export(t, "getdist", run)
	if rows := load(t, dir, "chain.txt"); len(rows) != 50 || len(rows[0]) != 4 || strings.Contains(read(t, dir, "chain.paramnames"), "sum") {
		t.Errorf("want 50 rows without the derived value, got %d like %v", len(rows), rows[0])
	}
	wantAll(t, report.Summarize(run).Text(), `"sum" is NaN or infinite in`)
}

func TestCSV(t *testing.T) {
	lines := strings.Split(read(t, export(t, "csv", correlated(t, 50))), "\n")
	if len(lines) != 52 || lines[0] != "weight,log_likelihood,log_prior,mode,omega_m,hrd,sum" || !strings.Contains(lines[3], ",-2,-5.298") {
		t.Errorf("%d lines, starting %q", len(lines), lines[:4])
	}
}

func TestTableCompiles(t *testing.T) {
	if _, err := exec.LookPath("pdflatex"); err != nil {
		t.Skip("pdflatex is not installed")
	}
	s := report.Summarize(awkward(t))
	for j, name := range []string{"质量", "масса", `a_b_c^&#%\`, "[x]", "$", "é"} {
		s.Parameters[j].Name = name
	}
	dir := t.TempDir()
	document := `\documentclass{article}\begin{document}` + s.LaTeX() + `\end{document}`
	if err := os.WriteFile(filepath.Join(dir, "paper.tex"), []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command("pdflatex", "-halt-on-error", "-draftmode", "-no-shell-escape", "paper.tex")
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestPlotFormatsAndNotes(t *testing.T) {
	dir, run := t.TempDir(), awkward(t)
	for name, start := range map[string]string{"a.PNG": "\x89PNG", "a.pdf": "%PDF", "a.svg": "<?xml"} {
		notes, err := plotTo(filepath.Join(dir, name), run, []string{"n", "constant", "phi"})
		if err != nil || !strings.HasPrefix(read(t, dir, name), start) || len(notes) != 1 || !strings.Contains(notes[0], "constant") {
			t.Errorf("%s: notes %q, error %v", name, notes, err)
		}
	}
	notes, err := plotTo(filepath.Join(dir, "many.svg"), chain(t, 31, 1), []string{"x00", "x"})
	if err != nil || !slices.Equal(notes, []string{"Only the first 30 of 31 parameters are shown."}) {
		t.Errorf("notes %q, error %v", notes, err)
	}
}

func TestFailedPointsAreMarked(t *testing.T) {
	path, run := filepath.Join(t.TempDir(), "corner.png"), correlated(t, 200)
	redPixels := func() (count int) {
		if _, err := plotTo(path, run, []string{"omega_m", "hrd"}); err != nil {
			t.Fatal(err)
		}
		picture, err := png.Decode(bytes.NewReader([]byte(read(t, path))))
		if err != nil {
			t.Fatal(err)
		}
		size := picture.Bounds().Size()
		for y := size.Y / 2; y < size.Y; y++ { // The lower left panel, away from the legend.
			for x := range size.X / 2 {
				if red, _, blue, _ := picture.At(x, y).RGBA(); red > 2*blue {
					count++
				}
			}
		}
		return count
	}
	before := redPixels()
	addCall(&run, math.NaN(), 0.3, 0.508)
	if after := redPixels(); before != 0 || after == 0 {
		t.Errorf("%d red pixels with no failed call, and %d with one", before, after)
	}
}

func TestBadRequestsNameTheRemedy(t *testing.T) {
	dir, run := t.TempDir(), awkward(t)
	plot := func(file string, names ...string) error {
		_, err := plotTo(filepath.Join(dir, file), run, names)
		return err
	}
	for want, err := range map[string]error{
		".png or .pdf":       plot("corner.jpg"),
		`choose from ["narr`: plot("corner.png", "mass"),
		"nothing to plot":    plot("corner.png", "constant"),
		"getdist, multinest": exportTo("hdf5", dir, run),
		"not a regular file": exportTo("csv", dir, run),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("error %v should contain %q", err, want)
		}
	}
	run.Result = nil
	if err := plot("corner.png"); !errors.Is(err, report.ErrNoSamples) || len(filesIn(t, dir)) > 0 {
		t.Errorf("error %v, files %v", err, filesIn(t, dir))
	}
}

func BenchmarkPlot(b *testing.B) {
	for _, dimensions := range []int{3, 10, 30} {
		b.Run(fmt.Sprint(dimensions, "-parameters"), func(b *testing.B) {
			path, run := filepath.Join(b.TempDir(), "corner.png"), chain(b, dimensions, 5000)
			for b.Loop() {
				if _, err := plotTo(path, run, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkWriteAll(b *testing.B) {
	for _, n := range []int{1e4, 1e6} {
		b.Run(fmt.Sprint(n, "-samples"), func(b *testing.B) {
			dir, run := b.TempDir(), correlated(b, n)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := report.WriteAll(dir, run); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
