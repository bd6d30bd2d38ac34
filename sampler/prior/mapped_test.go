package prior

import (
	"math"
	"slices"
	"testing"
)

func mappedSpace(t *testing.T, bounds given) *Space {
	t.Helper()
	space, err := NewSpace([]Parameter{
		{Name: "age", Derived: true}, {Name: "x", Prior: Uniform(0, 4)}, {Name: "f", Value: new(7.0)},
		{Name: "m", Prior: &Distribution{Name: "worker", Arguments: bounds}, Periodic: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	return space
}

func TestWorkerMapsItsOwnParameters(t *testing.T) {
	space, point := mappedSpace(t, given{"min": 10, "max": 20}), []float64{0.5, 0.25}
	if got := space.Inputs(nil, point); !slices.Equal(got, []float64{2, 7, 0.25}) {
		t.Errorf("inputs = %v", got)
	}
	if got := space.DerivedNames(); !slices.Equal(got, []string{"m", "age"}) {
		t.Errorf("the worker returns %v", got)
	}
	row := space.Columns(nil, point, []float64{12, 13.8})
	if !slices.Equal(row, []float64{2, 12, 13.8}) || !slices.Equal(space.ColumnNames(), []string{"x", "m", "age"}) {
		t.Errorf("%v = %v", space.ColumnNames(), row)
	}
	if got := space.LogDensity(row); got != -math.Log(4) {
		t.Errorf("log density = %v", got)
	}
	if got := space.Columns(nil, point, nil); !math.IsNaN(got[1]) {
		t.Errorf("with no answer, m = %v", got[1])
	}
	if got, inside := space.UnitCube(nil, []float64{2, 0.25}); !inside || !slices.Equal(got, point) {
		t.Errorf("unit cube = %v, inside = %v", got, inside)
	}
	if changes := mappedSpace(t, given{}).ChangesFrom(space); len(changes) > 0 {
		t.Errorf("a stated range counts as a change: %v", changes)
	}
}
