package scratch

import "testing"

func TestTrimmingFreesMemoryAndLosesNothing(t *testing.T) {
	const count, page = 2 * mostResident / 8, 512
	arrays, err := New(t.TempDir(), 1)
	must(t, err)
	defer arrays.Close()
	var values []float64
	must(t, arrays.Grow([]*[]float64{&values}, []int{count}))
	values = values[:count]
	for i := 0; i < count; i += page {
		values[i] = float64(i)
	}
	arrays.files.trim()
	bytes, err := resident()
	if must(t, err); bytes > mostResident {
		t.Errorf("%d bytes are resident", bytes)
	}
	for i := 0; i < count; i += page {
		if values[i] != float64(i) {
			t.Fatalf("number %d is %v", i, values[i])
		}
	}
}
