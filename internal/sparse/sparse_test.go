package sparse

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func randomGraph(random *rand.Rand) [][]int {
	neighbors, density := make([][]int, 1+random.IntN(25)), min(1.2*random.Float64()*random.Float64(), 1)
	for v := range neighbors {
		for u := range v {
			if random.Float64() < density {
				neighbors[v], neighbors[u] = append(neighbors[v], u), append(neighbors[u], v)
			}
		}
	}
	return neighbors
}

func TestFactorSolvesAsADenseMatrixDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		neighbors := randomGraph(random)
		n, p := len(neighbors), NewPattern(neighbors)
		dense, diagonal, below, x := mat.NewSymDense(n, nil), make([]float64, n), make([]float64, len(p.Rows)), make([]float64, n)
		for c, v := range p.Order {
			diagonal[c], x[c] = float64(n), random.NormFloat64()
			dense.SetSym(c, c, diagonal[c])
			for _, u := range neighbors[v] {
				if row := slices.Index(p.Order, u); row > c {
					entry := p.Starts[c] + slices.Index(p.Rows[p.Starts[c]:p.Starts[c+1]], row)
					below[entry] = 2*random.Float64() - 1
					dense.SetSym(row, c, below[entry])
				}
			}
		}
		var product mat.VecDense
		product.MulVec(dense, mat.NewVecDense(n, x))
		if !p.Factorize(diagonal, below, 1e-9) {
			t.Fatalf("no factor for %v", neighbors)
		}
		got := product.RawVector().Data
		p.Solve(below, got)
		floats.Div(got, diagonal)
		halfway, want := slices.Clone(got), slices.Clone(x)
		p.SolveTransposed(below, got)
		p.MulTransposed(below, want)
		if !floats.EqualApprox(got, x, 1e-12) || !floats.EqualApprox(halfway, want, 1e-12) {
			t.Fatalf("solved %v, want %v, on %v", got, x, neighbors)
		}
	}
}

func TestAHubAddsNoEntries(t *testing.T) {
	const n = 50
	neighbors := make([][]int, n)
	for v := 1; v < n; v++ {
		neighbors[0], neighbors[v] = append(neighbors[0], v), []int{0}
	}
	if p := NewPattern(neighbors); len(p.Rows) != n-1 {
		t.Errorf("%d entries, want %d", len(p.Rows), n-1)
	}
}

func TestNoVertexMeetsAColorTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		neighbors := randomGraph(random)
		colors := Colors(neighbors)
		for v, own := range neighbors {
			met := map[int]bool{colors[v]: true}
			for _, u := range own {
				met[colors[u]] = true
			}
			if len(met) != len(own)+1 {
				t.Fatalf("colors %v on %v", colors, neighbors)
			}
		}
	}
}
