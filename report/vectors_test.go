package report_test

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/sampler/prior"
)

// hierarchy has a vector with normal priors, and then two scalars. Element 7 has
// the highest mean, and element 11 the lowest.
func hierarchy(t testing.TB, format string, elements, n int) report.Run {
	var parameters []prior.Parameter
	random, centers, sds := rand.New(rand.NewPCG(2, 2)), make([]float64, elements), make([]float64, elements)
	for j := range elements {
		normal := &prior.Distribution{Name: "norm", Arguments: map[string]float64{"loc": 0, "scale": 1}}
		parameters = append(parameters, prior.Parameter{Name: fmt.Sprintf(format, j), Prior: normal})
		centers[j], sds[j] = 2*random.Float64()-1, 0.1+0.2*random.Float64()
	}
	centers[7], centers[11] = 2, -2
	return synthetic(t, append(parameters, uniform("mu", -5, 5), uniform("tau", 0, 5)), n, func(r *rand.Rand) (point []float64, _ int) {
		for j, center := range centers {
			point = append(point, distuv.UnitNormal.CDF(center+sds[j]*r.NormFloat64()))
		}
		return append(point, 0.5+0.01*r.NormFloat64(), 0.2+0.02*r.NormFloat64()), 0
	})
}

func TestALongVectorIsBriefInTablesAndWholeInData(t *testing.T) {
	dir, run := t.TempDir(), hierarchy(t, "theta_%d", 500, 100)
	number := addCall(&run, math.NaN(), slices.Repeat([]float64{0.5}, 502)...)
	run.Failures = []report.Failure{{Number: number, Message: "diverged"}}
	s, err := report.WriteAll(dir, run)
	if err != nil || len(s.Warnings) > 0 {
		t.Fatal(err, s.Warnings)
	}
	wantAll(t, s.Text(), "\nmu ", "\ntau ", "show --all", report.VectorsFile, "at mu = 0, tau = 2.5, 500 values")
	wantAll(t, read(t, dir, report.TableFile), `\mu`, `\theta _{7}\ \mbox{(highest mean of 500)}`, "export --format latex")
	for _, text := range []string{s.Text(), read(t, dir, report.TableFile)} {
		if strings.Count(text, "\n") > 30 || len(text) > 2000 {
			t.Errorf("this is too long:\n%s", text)
		}
	}
	if rows, _ := s.Rows(); len(rows) != 5 || rows[2].Name != "theta_11" || rows[4].Name != "theta_7" {
		t.Errorf("the rows are %+v", rows)
	}
	for name, count := range map[string]int{
		"the full text": strings.Count(s.FullText(), "\ntheta_"),
		"the export":    strings.Count(read(t, export(t, "latex", run)), `\theta`),
		"result.json":   strings.Count(read(t, dir, report.ResultFile), `"theta_`) / 2, // Its one mode has them too.
		"the chain":     len(load(t, dir, "getdist", "chain.txt")[0]) - 4,
	} {
		if count != 500 {
			t.Errorf("%s has %d elements", name, count)
		}
	}
	if _, err := png.Decode(strings.NewReader(read(t, dir, report.VectorsFile))); err != nil {
		t.Error(err)
	}
	if _, err := report.WriteAll(dir, correlated(t, 100)); err != nil || slices.Contains(filesIn(t, dir), report.VectorsFile) {
		t.Errorf("error %v, and a run with no vector left %v", err, filesIn(t, dir))
	}
}

func TestVectorsAreKnownByTheirNames(t *testing.T) {
	for format, name := range map[string]string{"a%d": "a", "b[%d]": "b", "log_c2_%03d": "log_c2"} {
		path, run := filepath.Join(t.TempDir(), "plot.svg"), hierarchy(t, format, 21, 20)
		if notes, err := plotTo(path, run, nil); err != nil || len(notes) != 1 || !strings.Contains(notes[0], "--params "+name+".") {
			t.Errorf("%s: notes %q, error %v", format, notes, err)
		}
		if notes, err := plotTo(path, run, []string{name}); err != nil || notes != nil {
			t.Errorf("%s: notes %q, error %v", name, notes, err)
		}
		_, err := plotTo(path, run, []string{"absent"})
		wantAll(t, fmt.Sprint(err), fmt.Sprintf(`["mu" "tau" "`+format+`" to "`+format+`"]`, 0, 20))
	}
	if s := report.Summarize(hierarchy(t, "a%d", 20, 20)); s.Text() != s.FullText() {
		t.Errorf("a short vector was abridged:\n%s", s.Text())
	}
}

func TestOverlaidVectorsShowEachRunAtItsValues(t *testing.T) {
	runs := []report.Run{hierarchy(t, "a%d", 25, 50), hierarchy(t, "a%d", 30, 50)}
	file, _, err := report.PlotOverlay("both.png", runs, []string{"short", "long"}, []string{"a"})
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(contentOf(t, file)))
	if err != nil {
		t.Fatal(err)
	}
	// Each bar of the second run's color gives the height of its top.
	var tops []int
	size, inBar := picture.Bounds().Size(), false
	for x := range size.X {
		top := -1
		for y := size.Y - 1; y > size.Y/7; y-- { // Below the legend.
			if r, g, b, _ := picture.At(x, y).RGBA(); r>>8 == 0xd5 && g>>8 == 0x5e && b == 0 {
				top = y
			}
		}
		if top >= 0 && !inBar {
			tops = append(tops, top)
		}
		inBar = top >= 0
	}
	if len(tops) != 30 || slices.Min(tops) != tops[7] || slices.Max(tops) != tops[11] {
		t.Errorf("the bars reach %v; want 30, with number 7 the highest and 11 the lowest", tops)
	}
}

func TestAnUndefinedVectorBringsOneWarning(t *testing.T) {
	parameters := []prior.Parameter{uniform("x", 0, 1)}
	for j := range 40 {
		parameters = append(parameters, derived(fmt.Sprint("y", j)))
	}
	s := report.Summarize(synthetic(t, parameters, 50, func(r *rand.Rand) ([]float64, int) { return []float64{r.Float64(), 1, 2}, 0 }))
	if len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], `38 of the 40 elements of "y"`) {
		t.Errorf("warnings %q", s.Warnings)
	}
}

func TestNoTwoModesReadAsOnePoint(t *testing.T) {
	// Mode k is moved along x(20+k) alone. The phase's means lie on either side of its cut.
	parameters := []prior.Parameter{uniform("phase", 0, 1)}
	parameters[0].Periodic = true
	for j := 1; j < 30; j++ {
		parameters = append(parameters, uniform(fmt.Sprint("x", j), 0, 1))
	}
	s := report.Summarize(synthetic(t, parameters, 1400, func(r *rand.Rand) (point []float64, mode int) {
		for range parameters {
			point = append(point, 0.3+0.01*r.NormFloat64())
		}
		if mode = r.IntN(7); mode > 0 {
			point[20+mode] += 0.4
		}
		point[0] = math.Mod(point[0]+0.695+0.01*float64(mode%2), 1)
		return point, mode
	}))
	if want := []string{"x21", "x22", "x23", "x24", "x25", "x26"}; !slices.Equal(s.Separating, want) {
		t.Errorf("the modes are separated by %v, want %v", s.Separating, want)
	}
	wantAll(t, s.Text(), "7 separate modes", "The first 6 parameters separate them")
}

func TestTheTextHasEveryParameterOfEveryMode(t *testing.T) {
	for _, c := range []struct{ modes, parameters, blocks int }{{2, 2, 1}, {18, 2, 1}, {2, 8, 1}, {3, 50, 1}, {18, 50, 11}, {22, 101, 21}} {
		var parameters []prior.Parameter
		for j := range c.parameters {
			parameters = append(parameters, uniform(fmt.Sprint("p", j), 0, 1))
		}
		s := report.Summarize(synthetic(t, parameters, 40*c.modes, func(r *rand.Rand) (point []float64, mode int) {
			for range parameters {
				point = append(point, 0.05+0.002*r.NormFloat64())
			}
			mode = r.IntN(c.modes)
			point[len(point)-1] += 0.04 * float64(mode)
			return point, mode
		}))
		text := s.Text()
		if c.modes > 20 {
			wantAll(t, text, "and 2 more", "Only 100 of the 101 parameters", "show --all")
			text = s.FullText()
		}
		_, text, _ = strings.Cut(text, "separate modes")
		for _, mode := range s.Modes {
			for _, p := range mode.Parameters {
				wantAll(t, text, p.Name, summary.WithError(p.Mean, p.SD))
			}
		}
		if strings.Index(text, parameters[c.parameters-1].Name) > strings.Index(text, "p0") || strings.Count(text, "\nMode ") != c.blocks {
			t.Errorf("want the last parameter first, and %d blocks:%s", c.blocks, text)
		}
		for line := range strings.SplitSeq(text, "\n") {
			if utf8.RuneCountInString(line) > 100 {
				t.Errorf("too wide: %s", line)
			}
		}
	}
}

// BenchmarkLongVector keeps its outputs if NESTLING_SCREENSHOTS names a folder.
func BenchmarkLongVector(b *testing.B) {
	dir, run := os.Getenv("NESTLING_SCREENSHOTS"), hierarchy(b, "theta_%d", 998, 10_000)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := report.WriteAll(cmp.Or(dir, b.TempDir()), run); err != nil {
			b.Fatal(err)
		}
	}
}

func contentOf(t *testing.T, file owned.File) []byte {
	t.Helper()
	var content bytes.Buffer
	w := bufio.NewWriter(&content)
	if err := errors.Join(file.Fill(w), w.Flush()); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}
