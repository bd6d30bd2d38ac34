package runfile

import (
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator/gp"
)

func TestGPSettingsReachTheMethod(t *testing.T) {
	file := mustParse(t, `params:
  a: {prior: [0, 10], ref: 2, proposal: 0.5}
  b: {prior: [0, 10], ref: {dist: norm, loc: 3, scale: 0.1}}
  c: {prior: [0, 10], ref: [4, 1], proposal: 0.2}
  d: [0, 10, 6, 0.3]
  e: {prior: {dist: norm, loc: 5, scale: 2}, ref: 5}
  outside: {prior: [0, 10], ref: 11}
  none: {prior: [0, 10], proposal: 1}
likelihood: {command: ./x, cost: 2s}
gp: {kernel: Matern, reuse: old.out}
`)
	config := file.MethodConfig()
	wantEqual(t, file.GP, GP{gp.Matern, "old.out"})
	wantEqual(t, []any{config.Cost, config.GP.Kernel, config.Emulates()}, []any{2 * time.Second, gp.Matern, true})
	if start := config.GP.Start; !floats.EqualApprox(start.Center, []float64{0.2, 0.3, 0.4, 0.6, 0.5, 0.5, 0.5}, 1e-9) ||
		!floats.EqualApprox(start.Widths, []float64{0.05, 0.01, 0.02, 0.03, guessWidth, 0, 0}, 1e-9) {
		t.Errorf("start = %v", start)
	}
	wantEqual(t, mustParse(t, asJSON(t, file)), file)
	wantEqual(t, mustParse(t, minimal).MethodConfig().GP.Start.Center, []float64(nil))
}

func TestEmulatorSource(t *testing.T) {
	file := mustParse(t, someParams+"likelihood: {emulator: old.out/emulator.nestling, cost: 1m}")
	wantEqual(t, file.Likelihood.Emulator, "old.out/emulator.nestling")
	wantEqual(t, file.MethodConfig().Emulates(), false)
}
