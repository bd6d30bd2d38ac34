package geometry

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/combin"
)

func TestAssignFindsTheCheapestPermutation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 300 {
		n := 1 + trial%6
		costs := make([]float64, n*n)
		for i := range costs {
			costs[i] = float64(random.IntN(12) - 3) // Few values make many ties.
		}
		sum := func(columns []int) (total float64) {
			for row, column := range columns {
				total += costs[row*n+column]
			}
			return total
		}
		least := math.Inf(1)
		for _, columns := range combin.Permutations(n, n) {
			least = min(least, sum(columns))
		}
		got := Assign(costs, n)
		if sum(got) != least || len(slices.Compact(slices.Sorted(slices.Values(got)))) != n {
			t.Fatalf("costs %v gave %v, but the least sum is %v", costs, got, least)
		}
	}
}
