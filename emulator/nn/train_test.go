package nn_test

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/examples/networks/toy"
	"github.com/nestling/nestling/internal/linalg"
)

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

func train(t testing.TB, data nn.Data, config nn.Config) (*nn.Network, *nn.Report) {
	t.Helper()
	net, report, err := nn.Train(data, config)
	if err != nil {
		t.Fatal(err)
	}
	return net, report
}

func rms(a, b linalg.Matrix) float64 {
	return floats.Distance(a.Data, b.Data, 2) / math.Sqrt(float64(len(a.Data)))
}

// banana is a bent log-likelihood with a range of about 20, a thin degeneracy and a large offset.
func banana(count, dimensions int, rng *rand.Rand) nn.Data {
	d := nn.Data{Inputs: linalg.NewMatrix(count, dimensions), Targets: linalg.NewMatrix(count, 1)}
	for i := range count {
		x := d.Inputs.Row(i)
		for j := range x {
			x[j] = 6*rng.Float64() - 3
		}
		d.Targets.Data[i] = -1e4 - floats.Dot(x, x)/2
		x[1] += 0.1 * x[0] * x[0]
		x[dimensions-1] = 100 + x[0] + 1e-3*x[dimensions-1]
	}
	return d
}

func TestLearnsALogLikelihood(t *testing.T) {
	rng := newRand()
	net, _ := train(t, banana(1200, 5, rng), nn.Config{Iterations: 40})
	fresh := banana(2000, 5, rng)
	values, sds := net.PredictWithErrors(fresh.Inputs)
	if miss := rms(values, fresh.Targets); !(miss < 0.02) {
		t.Errorf("the RMS error is %.3f", miss)
	}
	floats.Sub(values.Data, fresh.Targets.Data)
	floats.Div(values.Data, sds.Data)
	if pull := floats.Norm(values.Data, 2) / math.Sqrt(2000); !(pull > 0.5 && pull < 1.5) {
		t.Errorf("the errors are %.2f times the error bars", pull)
	}
	floats.Scale(1.001, fresh.Inputs.Row(0)[4:]) // Off the degeneracy, by 60 times its width.
	if _, far := net.PredictWithErrors(fresh.Inputs); !(far.Data[0] > 30*sds.Data[0]) {
		t.Errorf("far from the data the error bar is %.3g, and among them %.3g", far.Data[0], sds.Data[0])
	}
}

func TestRampedSinc(t *testing.T) {
	for name, config := range map[string]nn.Config{
		"default": {}, "one layer": {Hidden: []int{13}}, "sigmoid": {Activation: nn.Sigmoid, Starts: 1},
		"pre-trained": {Pretrain: 10, Starts: 1}, "Hessian-free": {HessianFree: true},
		"by correlation": {StopBy: nn.Correlation, Starts: 1}, "by likelihood": {StopBy: nn.Likelihood, Starts: 1},
		"by posterior": {StopBy: nn.Posterior, Starts: 1},
	} {
		rng := newRand()
		net, _ := train(t, toy.Sinc(200, rng), config)
		score := toy.ScoreSinc(net, toy.Sinc(5000, rng))
		limit := 0.025
		if config.StopBy == nn.Posterior { // It charges for each weight in use, and so stops sooner.
			limit = toy.SincNoise
		}
		// σ is known to 6% from 150 points, which is 3 points of coverage.
		if !(score.RMS < limit && math.Abs(net.Sigma[0]/toy.SincNoise-1) < 0.2 && math.Abs(score.Coverage-0.68) < 0.1) {
			t.Errorf("%s: %+v, σ = %.3f", name, score, net.Sigma[0])
		}
	}
}

func TestNealsClasses(t *testing.T) {
	for _, config := range []nn.Config{{}, {Hidden: []int{8}}, {HessianFree: true}, {Activation: nn.ReLU}} {
		rng := newRand()
		config.Task = nn.Classification
		net, _ := train(t, toy.Neal(1000, rng), config)
		fresh := toy.Neal(10000, rng)
		if got, rule := toy.ScoreNeal(net, fresh); !(got >= rule-0.02) {
			t.Errorf("%+v: the accuracy is %.3f, and the true rule's %.3f", config, got, rule)
		}
		if sum := floats.Sum(net.Predict(fresh.Inputs).Row(0)); math.Abs(sum-1) > 1e-12 {
			t.Errorf("the probabilities sum to %v", sum)
		}
	}
}

func TestEachOutputHasItsOwnNoise(t *testing.T) {
	rng := newRand()
	d := nn.Data{Inputs: linalg.NewMatrix(800, 3), Targets: linalg.NewMatrix(800, 4)}
	for i := range 800 {
		x := rng.NormFloat64()
		copy(d.Inputs.Row(i), []float64{1e200 * x, 0.1, 2e-200 * x}) // A constant, and a repeat.
		copy(d.Targets.Row(i), []float64{math.Sin(x) + 0.01*rng.NormFloat64(), 1e6 * (x*x + 0.2*rng.NormFloat64()), 0.3, x})
	}
	for _, hessianFree := range []bool{false, true} {
		net, _ := train(t, d, nn.Config{Hidden: []int{10}, HessianFree: hessianFree, Starts: 1, Iterations: 60})
		// Four standard errors of a σ from 200 points.
		if s := net.Sigma; !(math.Abs(s[0]/0.01-1) < 0.2 && math.Abs(s[1]/2e5-1) < 0.2 && s[2] == 0 && s[3] < 0.01) {
			t.Errorf("σ = %.3g, want 0.01, 2e5, 0 and nearly 0", s)
		}
		values, sds := net.PredictWithErrors(linalg.Matrix{Rows: 2, Cols: 3, Stride: 3, Data: []float64{1e200, 0.1, 2e-200, 1e200, 55, 2e-200}})
		if values.Data[2] != 0.3 || sds.Data[2] != 0 || !slices.Equal(values.Row(0), values.Row(1)) {
			t.Errorf("constant columns give %v ± %v", values.Data, sds.Data)
		}
	}
}

func TestWeightsDiscountNoisyPoints(t *testing.T) {
	rng := newRand()
	d := toy.Sinc(800, rng)
	d.Weights = slices.Repeat([]float64{400, 1}, 400)
	for i := 1; i < 800; i += 2 {
		d.Targets.Data[i] = toy.SincCurve(d.Inputs.Data[i]) + 20*toy.SincNoise*rng.NormFloat64()
	}
	net, _ := train(t, d, nn.Config{Hidden: []int{13}})
	if score := toy.ScoreSinc(net, toy.Sinc(2000, rng)); !(score.RMS < 0.025) {
		t.Errorf("the RMS error is %.3f", score.RMS)
	}
	if want := toy.SincNoise * math.Sqrt2; !(math.Abs(net.Sigma[0]/want-1) < 0.12) {
		t.Errorf("σ at the mean weight is %.3f, want %.3f", net.Sigma[0], want)
	}
}

func TestMiniBatchesLearnFromAllThePoints(t *testing.T) {
	rng := newRand()
	d := toy.Sinc(20000, rng)
	for _, hessianFree := range []bool{false, true} {
		net, _ := train(t, d, nn.Config{Hidden: []int{13}, Batch: 2000, Starts: 1, HessianFree: hessianFree, Iterations: 100})
		if score := toy.ScoreSinc(net, toy.Sinc(2000, rng)); !(score.RMS < 0.015 && math.Abs(net.Sigma[0]/toy.SincNoise-1) < 0.1) {
			t.Errorf("Hessian-free %v: %+v, σ = %.3f", hessianFree, score, net.Sigma[0])
		}
	}
}

func TestWarmStartGoesOn(t *testing.T) {
	rng := newRand()
	first, before := train(t, banana(600, 3, rng), nn.Config{Iterations: 25, Starts: 1})
	kept, validation := slices.Clone(first.Weights), banana(300, 3, rng)
	_, after := train(t, banana(900, 3, rng), nn.Config{Start: first, Iterations: 25, Validation: &validation})
	start, end := after.Steps[0].Validation.RMS, after.Best.Validation.RMS
	if want := rms(first.Predict(validation.Inputs), validation.Targets); math.Abs(start/want-1) > 1e-6 {
		t.Errorf("it starts from an error of %.4g, and the earlier network has %.4g", start, want)
	}
	if !(end < 0.7*start) || !slices.Equal(kept, first.Weights) {
		t.Errorf("the errors are %.4g, %.4g and %.4g, or the earlier network changed", before.Best.Validation.RMS, start, end)
	}
}

func TestSameBitsOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	d := banana(2000, 4, newRand())
	for _, config := range []nn.Config{{}, {Hidden: []int{150, 150}, Pretrain: 1}, {Task: nn.Autoencoder, Features: 2}} {
		config.Iterations, config.Starts = 3, 1
		var nets []*nn.Network
		for _, threads := range []int{1, 5} {
			runtime.GOMAXPROCS(threads)
			net, _ := train(t, d, config)
			nets = append(nets, net)
		}
		if !reflect.DeepEqual(nets[0], nets[1]) {
			t.Errorf("%+v: the networks differ", config)
		}
	}
}

func TestProgressStopsTraining(t *testing.T) {
	for _, pretrain := range []int{0, 20} {
		calls := 0
		net, report := train(t, toy.Sinc(200, newRand()), nn.Config{Pretrain: pretrain, Progress: func(nn.Step) bool { calls++; return calls < 5 }})
		if calls != 5 || !report.Stopped || net.Check() != nil {
			t.Errorf("%d calls; stopped %v; check %v", calls, report.Stopped, net.Check())
		}
	}
}

func TestOverfittingIsUndone(t *testing.T) {
	d := toy.Sinc(400, newRand())
	validation := nn.Data{Inputs: d.Inputs, Targets: linalg.NewMatrix(400, 1)}
	floats.ScaleTo(validation.Targets.Data, 0.04, d.Inputs.Data) // The ramp alone, which is learned first.
	net, report := train(t, d, nn.Config{Validation: &validation, Starts: 1, Patience: 15})
	last := report.Steps[len(report.Steps)-1]
	if got := rms(net.Predict(d.Inputs), validation.Targets); last.Iteration > report.Best.Iteration+15 || !(got < 0.7*last.Validation.RMS) {
		t.Errorf("kept iteration %d with error %.3f, and stopped at %+v", report.Best.Iteration, got, last)
	}
}

func TestRestoredNetworkPredictsAlikeFromManyGoroutines(t *testing.T) {
	for _, hessianFree := range []bool{false, true} {
		d := banana(500, 3, newRand())
		net, _ := train(t, d, nn.Config{Iterations: 5, Starts: 1, HessianFree: hessianFree})
		var saved bytes.Buffer
		var restored nn.Network
		if err := gob.NewEncoder(&saved).Encode(net); err != nil {
			t.Fatal(err)
		}
		if err := gob.NewDecoder(&saved).Decode(&restored); err != nil {
			t.Fatal(err)
		}
		values, sds := net.PredictWithErrors(d.Inputs)
		var group sync.WaitGroup
		for i := 0; i < 500; i += 25 {
			group.Go(func() {
				value, sd := restored.PredictWithErrors(d.Inputs.Slice(i, i+1, 0, 3))
				if !(math.Abs(value.Data[0]-values.Data[i]) < 1e-9 && math.Abs(sd.Data[0]/sds.Data[i]-1) < 1e-6) {
					t.Errorf("point %d alone gives %v ± %v, and in a block %v ± %v", i, value.Data, sd.Data, values.Data[i], sds.Data[i])
				}
			})
		}
		group.Wait()
	}
}

func TestDegenerateDataTrain(t *testing.T) {
	for _, task := range []nn.Task{nn.Regression, nn.Classification, nn.Autoencoder} {
		for _, config := range []nn.Config{{}, {HessianFree: true}, {Hidden: []int{}}, {Pretrain: 2}, {Activation: nn.ReLU}} {
			for _, value := range []float64{0, 1} {
				d := nn.Data{Inputs: linalg.NewMatrix(8, 2), Targets: linalg.NewMatrix(8, 1), Classes: []int{0, 1, 0, 1, 0, 1, 0, 1}}
				d.Inputs.Data[0], d.Targets.Data[3] = value, value
				config.Task, config.Starts = task, 1
				net, report := train(t, d, config)
				if text := fmt.Sprint(net.Predict(d.Inputs), report); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
					t.Errorf("%+v: %.300s", config, text)
				}
			}
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	start, _ := train(t, banana(50, 3, newRand()), nn.Config{Iterations: 1})
	for want, spoil := range map[string]func(*nn.Data, *nn.Config){
		"point 3 has the value NaN": func(d *nn.Data, _ *nn.Config) { d.Targets.Data[2] = math.NaN() },
		"point 1 has the weight 0":  func(d *nn.Data, _ *nn.Config) { d.Weights = make([]float64, 20) },
		"too few":                   func(d *nn.Data, _ *nn.Config) { d.Inputs.Rows, d.Targets.Rows = 3, 3 },
		"one class":                 func(d *nn.Data, c *nn.Config) { d.Classes, c.Task = make([]int, 20), nn.Classification },
		"use smaller layers":        func(_ *nn.Data, c *nn.Config) { c.Hidden = []int{4000, 4000, 4000} },
		"use tanh":                  func(_ *nn.Data, c *nn.Config) { c.Activation = "swish" },
		"between 0 and 1":           func(_ *nn.Data, c *nn.Config) { c.Holdout = 25 },
		"has 3 inputs":              func(_ *nn.Data, c *nn.Config) { c.Start = start },
	} {
		d, config := toy.Sinc(20, newRand()), nn.Config{}
		spoil(&d, &config)
		if _, _, err := nn.Train(d, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkPredictWithErrors(b *testing.B) {
	for _, hidden := range [][]int{{14, 14}, {20, 20}} {
		d := banana(2400, 6, newRand())
		net, _ := train(b, d, nn.Config{Hidden: hidden, Iterations: 5})
		for _, rows := range []int{1, 240} {
			b.Run(fmt.Sprintf("weights=%d/rows=%d", len(net.Weights), rows), func(b *testing.B) {
				for b.Loop() {
					net.PredictWithErrors(d.Inputs.Slice(0, rows, 0, 6))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/point")
			})
		}
	}
}
