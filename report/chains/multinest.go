package chains

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/sampler"
)

// MultiNestFiles lists the files that MultiNest may give.
func MultiNestFiles(root string) []string {
	return slices.Concat(GetDistFiles(root), nestedFiles(root),
		[]string{root + "post_equal_weights.dat", root + "post_separate.dat", root + "stats.dat", root + "summary.txt"})
}

// MultiNest is the files of a multimodal MultiNest run. The samples and
// the evidence are the headline ones, and the dead points those of the exploration.
func MultiNest(root string, source *posterior.Source, s summary.Summary) []owned.File {
	result := source.Result
	modes := make([]region, len(s.Modes))
	for i, members := range source.ByMode() {
		modes[i] = region{s.Modes[i], resample.At(result.Samples, members), result.Modes[i].Best}
	}
	whole := region{summary.Mode{Evidence: s.Evidence, MaxLogLike: s.MaxLogLike, Parameters: s.Parameters}, result.Samples, result.Best}
	if len(modes) == 0 {
		modes = []region{whole}
	}
	return slices.Concat(description(root, source.Columns, source), nestedRecord(root, source), []owned.File{
		tableFile(root+".txt", source, func(t *textWriter) { t.weighted(whole) }),
		tableFile(root+"post_equal_weights.dat", source, (*textWriter).equallyWeighted),
		tableFile(root+"post_separate.dat", source, func(t *textWriter) {
			for _, mode := range modes {
				t.text("\n\n")
				t.weighted(mode)
			}
		}),
		tableFile(root+"stats.dat", source, func(t *textWriter) { t.stats(s.Evidence, modes) }),
		tableFile(root+"summary.txt", source, func(t *textWriter) {
			for _, r := range append([]region{whole}, modes...) {
				t.summaryRow(r)
			}
		}),
	})
}

// region is the whole posterior or one mode.
type region struct {
	summary.Mode
	samples []sampler.Sample
	best    int
}

// heaviest is what MultiNest calls the MAP point: the sample of largest weight.
func (r region) heaviest() int {
	if len(r.samples) == 0 {
		return r.best
	}
	return slices.MaxFunc(r.samples, func(a, b sampler.Sample) int { return cmp.Compare(a.LogWeight, b.LogWeight) }).Number
}

func (t *textWriter) weighted(r region) {
	t.eachRow(r.samples, r.best, func(weight, deviance float64, row []float64) {
		t.reals(weight, deviance)
		t.reals(row...)
		t.text("\n")
	})
}

// eachRow visits the rows of a weighted chain, in which the deviance is −2 ln L.
func (t *textWriter) eachRow(samples []sampler.Sample, best int, visit func(weight, deviance float64, row []float64)) {
	hasBest := false
	write := func(weight float64, number int, row []float64) {
		visit(weight, -2*t.source.LogLikes[number], row)
		hasBest = hasBest || number == best
	}
	eachSample(t.source, samples, write)
	// PyMultiNest looks for the best fit among these rows, but it need not be a sample.
	if row := t.point(best); !hasBest && !slices.ContainsFunc(row, func(x float64) bool { return !posterior.Finite(x) }) {
		write(10*minWeight, best, row)
	}
}

// equallyWeighted resamples systematically to exp(entropy of the weights) rows.
func (t *textWriter) equallyWeighted() {
	samples := t.source.Result.Samples
	weights := posterior.Weights(samples)
	picks := resample.Systematic(weights, int(math.Ceil(math.Exp(stat.Entropy(weights))-1e-6)), 0.5)
	// People take the first rows as a smaller sample, which is fair only once shuffled.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(picks), func(i, j int) { picks[i], picks[j] = picks[j], picks[i] })
	for _, i := range picks {
		number := samples[i].Number
		t.reals(t.point(number)...)
		t.reals(t.source.LogLikes[number])
		t.text("\n")
	}
}

// stats writes stats.dat. PyMultiNest parses it by its empty lines, and by the
// three spaces that follow a label.
func (t *textWriter) stats(global summary.Evidence, modes []region) {
	evidence := func(label string, e summary.Evidence) {
		fmt.Fprintf(t, "%s%28.17E  +/- %28.17E\n", label, e.LogEvidence, e.LogEvidenceError)
	}
	point := func(title string, number int) {
		t.text("\n" + title + "\nDim No.        Parameter\n")
		for j, value := range t.point(number) {
			fmt.Fprintf(t, "%4d%28.17E\n", j+1, value)
		}
	}
	evidence("Nested Sampling Global Log-Evidence           :", global)
	fmt.Fprintf(t, "\nLocal Mode Properties\n-------------------------------------------\n\nTotal Modes Found:%12d\n", len(modes))
	for i, mode := range modes {
		fmt.Fprintf(t, "\n\nMode%4d\n", i+1)
		evidence("Strictly Local Log-Evidence", mode.Evidence)
		evidence("Local Log-Evidence", mode.Evidence)
		t.text("\nDim No.       Mean        Sigma\n")
		for j, p := range mode.Parameters {
			fmt.Fprintf(t, "%4d%28.17E%28.17E\n", j+1, p.Mean, p.SD)
		}
		point("Maximum Likelihood Parameters", mode.best)
		point("MAP Parameters", mode.heaviest())
	}
}

func (t *textWriter) summaryRow(r region) {
	for _, p := range r.Parameters {
		t.reals(float64(p.Mean))
	}
	for _, p := range r.Parameters {
		t.reals(float64(p.SD))
	}
	t.reals(t.point(r.best)...)
	t.reals(t.point(r.heaviest())...)
	t.reals(float64(r.LogEvidence), float64(r.MaxLogLike))
	t.text("\n")
}
