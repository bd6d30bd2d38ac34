package prior

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Differences of whole quantiles are the slower way to the same slopes. Those have a step of 1e-4, and a z rounded to 1e-16.
func TestSlopesByTailsMatchThoseOfQuantiles(t *testing.T) {
	shapes := []float64{0.01, 0.3, 1, 2.5, 40, 900}
	for _, prior := range []string{`"beta","a":"a","b":"b"`, `"gamma","a":"a"`, `"invgamma","a":"a"`, `"t","df":"a"`} {
		const wide = ` {"dist":"uniform","min":0.01,"max":1000}`
		c, quick := &mustSpace(t, declare(t, "a"+wide, "b"+wide, `x {"dist":`+prior+`}`)).laws[2], 0
		for i := range len(shapes) * len(shapes) {
			x := []float64{shapes[i/len(shapes)], shapes[i%len(shapes)]}
			l := c.at(x)
			for _, u := range []float64{1e-12, 1e-3, 0.3, 0.5, 0.5001, 0.9, 1 - 1e-9} {
				z := l.standardized(u, l.quantile(u))
				for _, k := range c.links {
					got, ok := c.slopeByTail(k, x, &l, u, z, l.shape.logDensity(z))
					if !ok {
						continue
					}
					quick++
					want := c.slope(k, c.argumentsAt(x), &l, u, z)
					// The step's own error grows with the square of the change in ln z.
					change := want * x[k.axis] / z
					tolerance := 1e-6 + 1e-8*change*change
					if !(math.Abs(got-want) <= tolerance*math.Abs(want)+1e-7*math.Abs(z)/x[k.axis]) {
						t.Errorf("%s at %v, u = %v: the slope by %s is %v, want %v", prior, x, u, k.argument, got, want)
					}
				}
			}
		}
		if quick < 150 {
			t.Errorf("%s: only %d slopes came from tails", prior, quick)
		}
	}
}

// BenchmarkSampledShapes is what the server spends on one call with a gradient.
func BenchmarkSampledShapes(b *testing.B) {
	for dist, parents := range map[string]map[string]string{"beta": {"a": "a", "b": "b"}, "gamma": {"a": "a"}, "invgamma": {"a": "a"}, "t": {"df": "b"}} {
		b.Run(dist, func(b *testing.B) {
			population := Parameter{Name: "p", Prior: &Distribution{Name: dist, Parents: parents}}.Elements(60)
			space, err := NewSpace(append(population, Parameter{Name: "a", Prior: Uniform(0.2, 6)}, Parameter{Name: "b", Prior: Uniform(0.5, 25)}))
			if err != nil {
				b.Fatal(err)
			}
			random, u, ones := rand.New(rand.NewPCG(1, 1)), make([]float64, 62), slices.Repeat([]float64{1}, 62)
			for b.Loop() {
				for i := range u {
					u[i] = random.Float64()
				}
				space.Inputs(nil, u)
				space.CubeGradient(u, ones)
			}
		})
	}
}
