package modes

import (
	"math"
	"slices"
	"testing"
)

func TestHills(t *testing.T) {
	none := math.Inf(-1)
	for name, test := range map[string]struct {
		heights []float64
		want    []int
	}{
		"a ripple on a slope":   {[]float64{0, 2, 1.5, 3, 0}, []int{3}},
		"a valley":              {[]float64{0, 2, 0.5, 3, 0}, []int{1, 3}},
		"both ends":             {[]float64{2, 0, 2}, []int{0, 2}},
		"a plateau":             {[]float64{1, 1, 1}, []int{0}},
		"an excluded stretch":   {[]float64{none, 1, none, none, 1}, []int{1, 4}},
		"nothing allowed there": {[]float64{none, none}, nil},
	} {
		if got := Hills(test.heights, 1); !slices.Equal(got, test.want) {
			t.Errorf("%s: hills at %v, want %v", name, got, test.want)
		}
	}
}
