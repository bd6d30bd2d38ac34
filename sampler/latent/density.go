package latent

import (
	"encoding/gob"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// wideShare of the draws have all their standard values a little wider.
	wideShare = 0.05
	// maxRounding is how far, in sd, a draw may be moved by its rounding in the unit cube.
	maxRounding = 0.01
)

// Density is the proposal. Around each peak it draws the hyperparameters, and then the latent parameters given them.
type Density struct {
	Layout *layout
	Parts  []part
	Shares []float64
}

func init() { gob.Register(&Density{}) }

// part is the density around one peak.
type part struct {
	Hyper   proposal.Proposal // Empty if there are no hyperparameters.
	Surface *surface
	// Tables, where not empty, take each whitened value to a standard one.
	Tables []proposal.MarginalMap
}

// standardize gives the latent values as standard normal ones, with the log of their volume for a unit of those.
func (p *part) standardize(l *layout, hyper, latent []float64) (standard []float64, logVolume float64) {
	g := p.Surface.at(l, hyper)
	standard, logVolume = l.whiten(g, latent), floats.Sum(l.logWidths(g))
	for i, table := range p.Tables {
		if table.From != nil {
			var slope float64
			standard[i], slope = table.At(standard[i])
			logVolume -= math.Log(slope)
		}
	}
	return standard, logVolume
}

// position undoes standardize.
func (p *part) position(l *layout, hyper, standard []float64) []float64 {
	whitened := make([]float64, len(standard))
	for i, value := range standard {
		whitened[i] = value
		if p.Tables[i].From != nil {
			whitened[i], _ = p.Tables[i].Inverse().At(value)
		}
	}
	return l.join(hyper, l.place(p.Surface.at(l, hyper), whitened))
}

func probits(point []float64, axes []int) []float64 {
	values := resample.At(point, axes)
	for i, u := range values {
		values[i] = geometry.Probit(u)
	}
	return values
}

func normals(count int, scale float64, random *rand.Rand) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = scale * random.NormFloat64()
	}
	return values
}

// Draw returns a point, or nil if it has left the cube.
func (q *Density) Draw(random *rand.Rand) []float64 {
	l, p := q.Layout, &q.Parts[resample.Pick(resample.Cumulative(q.Shares), random.Float64())]
	var hyper []float64
	if k := len(l.Hyper); k > 0 {
		if hyper = p.Hyper.Draw(nil, k, nil, 1, random); hyper == nil {
			return nil
		}
		hyper = probits(hyper, resample.Indices(0, k))
	}
	scale := 1.0
	if random.Float64() < wideShare {
		scale = widening(len(l.Latent))
	}
	standard := normals(len(l.Latent), scale, random)
	point := p.position(l, hyper, standard)
	for j, y := range point {
		point[j] = geometry.InverseProbit(y)
	}
	if !geometry.InCube(point) {
		return nil
	}
	// Where the surface is extrapolated to widths that rounding swamps, the density is not that of the draws.
	if again, _ := p.standardize(l, probits(point, l.Hyper), probits(point, l.Latent)); !(floats.Distance(again, standard, 2) < maxRounding) {
		return nil
	}
	return point
}

// widening is half as much as a Gaussian can bear.
func widening(n int) float64 { return (1 + proposal.Widening(n)) / 2 }

// LogDensity is that on the unit cube, at the numbered points.
func (q *Density) LogDensity(history *sampler.History, numbers []int) []float64 {
	sums := q.logPart(0, history, numbers)
	for m := 1; m < len(q.Parts); m++ {
		for i, logDensity := range q.logPart(m, history, numbers) {
			sums[i] = logspace.Add(sums[i], logDensity)
		}
	}
	return sums
}

// logPart is one part's share of it.
func (q *Density) logPart(m int, history *sampler.History, numbers []int) []float64 {
	l, p := q.Layout, &q.Parts[m]
	logDensities := p.logHyper(l.hyperHistory(history, numbers), len(numbers))
	n, wide := float64(len(l.Latent)), widening(len(l.Latent))
	linalg.InBlocks(len(numbers), func(start, end int) {
		for i := start; i < end; i++ {
			latent := probits(history.Point(numbers[i]), l.Latent)
			standard, logVolume := p.standardize(l, probits(history.Point(numbers[i]), l.Hyper), latent)
			half := floats.Dot(standard, standard) / 2
			logNormal := logspace.Add(math.Log(1-wideShare)-half, math.Log(wideShare)-half/(wide*wide)-n*math.Log(wide))
			logDensities[i] += math.Log(q.Shares[m]) + logNormal - logVolume + floats.Dot(latent, latent)/2
			if math.IsNaN(logDensities[i]) { // The surface has overflowed, far from its conditionals.
				logDensities[i] = logspace.Zero
			}
		}
	})
	return logDensities
}

// logHyper is the density of the hyperparameters, at all the points of their history.
func (p *part) logHyper(hyper *sampler.History, count int) []float64 {
	if hyper.Dimensions == 0 {
		return make([]float64, count)
	}
	return p.Hyper.LogDensity(hyper, resample.Indices(0, count))
}

// hyperHistory has the hyperparameters of some points, and no values.
func (l *layout) hyperHistory(history *sampler.History, numbers []int) *sampler.History {
	hyper := &sampler.History{Dimensions: len(l.Hyper)}
	for _, number := range numbers {
		hyper.Points = append(hyper.Points, resample.At(history.Point(number), l.Hyper)...)
	}
	return hyper
}
