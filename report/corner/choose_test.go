package corner

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
)

func TestTheMostTellingScalarsComeFirst(t *testing.T) {
	vector := func(name string, length int) (columns []posterior.Column) {
		for j := range length {
			columns = append(columns, posterior.Column{Name: fmt.Sprint(name, j)})
		}
		return columns
	}
	last := []posterior.Column{{Name: "sigma8"}, {Name: "tau", Hyper: true}, {Name: "sum", Derived: true}}
	for _, test := range []struct {
		columns []posterior.Column
		first   []string
		count   int
	}{
		{slices.Concat(vector("a", 2), vector("long", 50), last), []string{"a0", "a1", "sigma8", "tau", "sum"}, 5},
		{slices.Concat(vector("a", 15), vector("b", 15), last), []string{"tau", "sigma8", "a0"}, 33},
		{slices.Concat(vector("x", 100), last[2:]), []string{"x0", "x1", "x2", "x3", "x4", "sum"}, 6},
	} {
		chosen, _, err := choose(test.columns, nil)
		names := resample.At(posterior.Names(test.columns), chosen)
		if err != nil || len(names) != test.count || !slices.Equal(names[:len(test.first)], test.first) {
			t.Errorf("chose %v, error %v; want %d that begin with %v", names, err, test.count, test.first)
		}
	}
}
