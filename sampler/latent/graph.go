package latent

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

const (
	// The noise of ln L is read from noisePoints that lie noiseStep of a step apart.
	noisePoints, noiseStep = 12, 3e-4
	// A difference counts if it is noiseMargin times the noise, which is at least that of rounding.
	noiseMargin, leastNoise = 20, 1e-14
	// With more links than this for each parameter, the rest are not sought, and all are taken to be linked.
	maxLinks = 24
)

// graph finds which parameters interact. Two groups do not if moving both changes ln L by the sum of what moving
// each does, however long the moves. Groups that do are halved, so the calls grow with the links and not as d².
// This is the recursive differential grouping of Sun, Kirley and Halgamuge (2018).
type graph struct {
	Center, Steps []float64
	// Curved has, for each axis, two more places along it. They are evenly spaced in the parameter itself, if its prior is uniform or normal.
	Curved [][2]float64
	// Groups is a binary tree, whose root comes first.
	Groups []group
	// Base is ln L at the Center, and Noise its noise as a share of its size.
	Base, Noise float64
	Begun       bool
	// Pairs of groups are those being tested.
	Pairs [][2]int

	Neighbors [][]int
	// Quadratic marks the axes along which ln L is a parabola.
	Quadratic []bool
}

// group is a range of axes. LogLike is with all of them moved.
type group struct {
	From, To int
	Halves   []int
	LogLike  float64
}

func newGraph(axes []sampler.Axis, center []float64, random *rand.Rand) *graph {
	g := &graph{Center: center, Groups: []group{{To: len(axes)}}, Neighbors: make([][]int, len(axes))}
	for j, y := range center {
		step := math.Copysign(0.3+0.3*random.Float64(), random.NormFloat64())
		between := func(share float64) float64 {
			if axes[j].Open() {
				return y + share*step
			}
			return geometry.Probit((1-share)*geometry.InverseProbit(y) + share*geometry.InverseProbit(y+step))
		}
		g.Steps, g.Curved = append(g.Steps, step), append(g.Curved, [2]float64{between(1.0 / 3), between(2.0 / 3)})
	}
	for i := 0; i < len(g.Groups); i++ {
		if from, to := g.Groups[i].From, g.Groups[i].To; to-from > 1 {
			g.Groups[i].Halves = []int{len(g.Groups), len(g.Groups) + 1}
			g.Groups = append(g.Groups, group{From: from, To: (from + to) / 2}, group{From: (from + to) / 2, To: to})
		}
	}
	return g
}

func (g *graph) calls(*setting) int {
	if g.Begun {
		return len(g.Pairs)
	}
	return noisePoints + len(g.Groups) + 2*len(g.Center)
}

func (g *graph) moved(groups ...int) []float64 {
	position := slices.Clone(g.Center)
	for _, i := range groups {
		floats.Add(position[g.Groups[i].From:g.Groups[i].To], g.Steps[g.Groups[i].From:g.Groups[i].To])
	}
	return position
}

func (g *graph) position(_ *setting, index int) []float64 {
	switch along := index - noisePoints - len(g.Groups); {
	case g.Begun:
		return g.moved(g.Pairs[index][:]...)
	case index < noisePoints:
		return geometry.Moved(g.Center, float64(index)*noiseStep, g.Steps)
	case along < 0:
		return g.moved(index - noisePoints)
	default:
		position := g.moved()
		position[along/2] = g.Curved[along/2][along%2]
		return position
	}
}

// nonzero reports whether a sum of values of ln L, with some coefficients, stands out from their noise. An excluded point does.
func (g *graph) nonzero(coefficients []float64, logLikes ...float64) bool {
	return !(math.Abs(floats.Dot(coefficients, logLikes))/max(floats.Norm(logLikes, math.Inf(1)), 1) < noiseMargin*g.Noise)
}

func (g *graph) read(_ *setting, told []answer) {
	tested := g.Pairs
	g.Pairs = nil
	for i, pair := range tested {
		g.judge(pair, told[i].LogLike)
	}
	if !g.Begun {
		g.begin(told)
	}
	d := len(g.Center)
	switch {
	case len(g.Pairs) > 2*maxLinks*d:
		g.Pairs = nil
		for j := range d {
			g.Neighbors[j] = slices.Delete(resample.Indices(0, d), j, j+1)
		}
	case g.Pairs == nil:
		for _, own := range g.Neighbors {
			slices.Sort(own)
		}
	}
}

func (g *graph) begin(told []answer) {
	g.Begun, g.Base, g.Noise, g.Quadratic = true, told[0].LogLike, leastNoise, make([]bool, len(g.Center))
	for i := range noisePoints - 4 {
		// A fourth difference leaves nothing of a smooth function, and 8.4 times its noise.
		fourth := told[i].LogLike - 4*told[i+1].LogLike + 6*told[i+2].LogLike - 4*told[i+3].LogLike + told[i+4].LogLike
		if finite(fourth) {
			g.Noise = max(g.Noise, math.Abs(fourth)/8.4/max(math.Abs(g.Base), 1))
		}
	}
	for i := range g.Groups {
		g.Groups[i].LogLike = told[noisePoints+i].LogLike
	}
	along := told[noisePoints+len(g.Groups):]
	for _, own := range g.Groups {
		if own.Halves != nil {
			g.judge([2]int(own.Halves), own.LogLike)
		} else {
			g.Quadratic[own.From] = !g.nonzero([]float64{0.5, -1.5, 1.5, -0.5}, g.Base, along[2*own.From].LogLike, along[2*own.From+1].LogLike, own.LogLike)
		}
	}
}

// judge takes ln L with both of two groups moved.
func (g *graph) judge(pair [2]int, both float64) {
	a, b := g.Groups[pair[0]], g.Groups[pair[1]]
	parts := func(i int) []int {
		if halves := g.Groups[i].Halves; halves != nil {
			return halves
		}
		return []int{i}
	}
	switch {
	case !g.nonzero([]float64{1, -1, -1, 1}, g.Base, a.LogLike, b.LogLike, both):
	case a.Halves == nil && b.Halves == nil:
		g.Neighbors[a.From], g.Neighbors[b.From] = append(g.Neighbors[a.From], b.From), append(g.Neighbors[b.From], a.From)
	default:
		for _, i := range parts(pair[0]) {
			for _, j := range parts(pair[1]) {
				g.Pairs = append(g.Pairs, [2]int{i, j})
			}
		}
	}
}
