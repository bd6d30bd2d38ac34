package chains

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report/posterior"
)

func TestDescriptionSuitsTheReaders(t *testing.T) {
	root, inf := filepath.Join(t.TempDir(), "chain"), math.Inf(1)
	files := description(root, []posterior.Column{
		{Name: "a b", Latex: "$\\Omega\\!_m$", Max: 6.5, Periodic: true},
		{Name: "a_b", Latex: "N_#\n1", Min: 1e-120, Max: inf},
		{Name: "z*", Latex: "z", Min: -inf, Max: inf, Derived: true},
		{Name: "logL", Min: -inf, Max: 0, Derived: true},
	}, &posterior.Source{})
	if err := owned.In(filepath.Dir(root), "").Write(files...); err != nil {
		t.Fatal(err)
	}
	for suffix, want := range map[string]string{
		".paramnames": "a_b_\t\\Omega{}_m\na_b\tN_\\sharp 1\nz_*\tz\nlogL_*\t\\mathrm{logL}\n",
		".ranges":     "a_b_ 0 6.5 periodic\na_b 1e-120 N\nz_ N N\nlogL_ N 0\n",
	} {
		if got, _ := os.ReadFile(root + suffix); string(got) != want {
			t.Errorf("%s = %q, want %q", suffix, got, want)
		}
	}
}
