package latent

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
)

func findStructure(axes []sampler.Axis, logLike func(u []float64) float64) (*Structure, int) {
	history := &sampler.History{Dimensions: len(axes)}
	s := NewStructure(axes, sampler.NewRandom(1, 1), history)
	for s.Ask() {
		history.LogLikes = append(history.LogLikes, logLike(history.Point(history.Told())))
		s.Tell(history.Told() - 1)
	}
	return s, history.Told()
}

func TestGraphHasExactlyTheLinks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		d := 7 + random.IntN(300)
		var links [][2]int
		want := make([][]int, d)
		for range random.IntN(2 * d) {
			if a, b := random.IntN(d), random.IntN(d); a != b && !slices.Contains(want[a], b) {
				links, want[a], want[b] = append(links, [2]int{a, b}), append(want[a], b), append(want[b], a)
			}
		}
		s, calls := findStructure(make([]sampler.Axis, d), func(u []float64) (sum float64) {
			for _, x := range u {
				sum -= 1e3 * math.Exp(x)
			}
			for _, link := range links {
				sum += math.Sin(u[link[0]] * u[link[1]])
			}
			return sum
		})
		for j, own := range want {
			if slices.Sort(own); !slices.Equal(s.Graph.Neighbors[j], own) {
				t.Fatalf("axis %d of %d has the neighbors %v, want %v", j, d, s.Graph.Neighbors[j], own)
			}
		}
		// A link takes at most four tests at each halving.
		if most := 4*d + 4*len(links)*int(math.Ceil(math.Log2(float64(d)))) + centerDraws + noisePoints + linePlaces*len(s.Lines); calls > most {
			t.Errorf("%d links among %d took %d calls, want at most %d", len(links), d, calls, most)
		}
	}
}

func TestWhatCountsAsAHierarchy(t *testing.T) {
	normal := func(x, mean, sd float64) float64 { return -(x-mean)*(x-mean)/(2*sd*sd) - math.Log(sd) }
	for name, test := range map[string]struct {
		term  func(u []float64, j int) float64
		hyper []int
	}{
		"groups":          {func(u []float64, j int) float64 { return normal(u[j], u[0], u[1]) + normal(u[j], 0.4, 0.1) }, []int{0, 1}},
		"regression":      {func(u []float64, j int) float64 { return normal(u[j]+u[0]+floats.Sum(u[2:]), 3, u[1]) }, nil},
		"unknown period":  {func(u []float64, j int) float64 { return normal(u[j], math.Sin(200*u[0]*float64(j)), u[1]) }, nil},
		"no interactions": {func(u []float64, j int) float64 { return normal(u[j], 0.4, 0.1) }, nil},
	} {
		s, _ := findStructure(make([]sampler.Axis, 14), func(u []float64) (logLike float64) {
			for j := 2; j < len(u); j++ {
				logLike += test.term(u, j)
			}
			return logLike
		})
		if s.Suits != (test.hyper != nil) || s.Suits && !slices.Equal(s.Hyper, test.hyper) {
			t.Errorf("%s: suits %t with %v, want %v", name, s.Suits, s.Hyper, test.hyper)
		}
	}
}
