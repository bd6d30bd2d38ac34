package main

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/examples/networks/toy"
	"github.com/nestling/nestling/internal/atomicfile"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/table"
)

//go:embed mlp.py
var mlpScript string

// friedman is the first test function of Friedman (1991), with noise of sd 0.1.
func friedman(count int, rng *rand.Rand) nn.Data {
	d := nn.Data{Inputs: linalg.NewMatrix(count, 5), Targets: linalg.NewMatrix(count, 1)}
	for i := range count {
		x := d.Inputs.Row(i)
		for j := range x {
			x[j] = rng.Float64()
		}
		d.Targets.Data[i] = 10*math.Sin(math.Pi*x[0]*x[1]) + 20*(x[2]-0.5)*(x[2]-0.5) + 10*x[3] + 5*x[4] + 0.1*rng.NormFloat64()
	}
	return d
}

// nearPeak draws from the prior where ln L is within 20 of its value at the
// posterior's mean, as live points are spread, by a random walk.
func nearPeak(p problems.Problem) func(int, *rand.Rand) nn.Data {
	return func(count int, rng *rand.Rand) nn.Data {
		d := nn.Data{Inputs: linalg.NewMatrix(count, len(p.Mean)), Targets: linalg.NewMatrix(count, 1)}
		x, trial := slices.Clone(p.Mean), make([]float64, len(p.Mean))
		floor := p.LogLike(x) - 20
		for _, i := range rng.Perm(count) { // So that any part of the rows covers the whole walk.
			for moves := 0; moves < 20; {
				inside := true
				for j := range x {
					trial[j] = x[j] + p.SD[j]*rng.NormFloat64()
					inside = inside && trial[j] > p.Min[j] && trial[j] < p.Max[j]
				}
				if inside && p.LogLike(trial) > floor {
					x, trial, moves = trial, x, moves+1
				}
			}
			copy(d.Inputs.Row(i), x)
			d.Targets.Data[i] = p.LogLike(x)
		}
		return d
	}
}

func rows(d nn.Data, from, to int) nn.Data {
	return nn.Data{Inputs: d.Inputs.Slice(from, to, 0, d.Inputs.Cols), Targets: d.Targets.Slice(from, to, 0, 1)}
}

type peerFit struct {
	Solver, Settings string
	RMS, Seconds     float64
}

func runPeer(training, validation nn.Data, hidden []int) (fits []peerFit) {
	folder, err := os.MkdirTemp("", "networks")
	check(err)
	defer os.RemoveAll(folder)
	arguments := []string{"-c", mlpScript}
	for i, d := range []nn.Data{training, validation} {
		rows, path := linalg.NewMatrix(d.Inputs.Rows, d.Inputs.Cols+1), filepath.Join(folder, fmt.Sprint(i, ".npy"))
		for i := range rows.Rows {
			rows.Row(i)[copy(rows.Row(i), d.Inputs.Row(i))] = d.Targets.Data[i]
		}
		check(atomicfile.Write(path, func(w *bufio.Writer) error { return table.Output{Values: rows}.Write(w, path) }))
		arguments = append(arguments, path)
	}
	layers, err := json.Marshal(hidden)
	check(err)
	command := exec.Command(*python, append(arguments, string(layers))...)
	command.Env, command.Stderr = append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"), os.Stderr
	output, err := command.Output()
	check(err)
	check(json.Unmarshal(output, &fits))
	return fits
}

func sklearn() {
	const dataSets, validationPoints = 3, 1000
	type contest struct {
		name   string
		points int
		hidden []int
		draw   func(int, *rand.Rand) nn.Data
	}
	contests := []contest{{"sinc", 200, []int{13}, toy.Sinc}, {"friedman", 1500, []int{16, 16}, friedman}}
	if p, err := problems.Find("desi-union3-w0wa"); errors.Is(err, problems.ErrNoData) {
		fmt.Println("Skipping the cosmological likelihood:", err)
	} else {
		check(err)
		contests = append(contests, contest{p.Name, 1500, []int{16, 16}, nearPeak(p)})
	}
	fmt.Printf("%-17s %-16s %9s %8s | %10s %6s | %9s %8s\n", "problem", "scikit-learn", "RMS", "seconds", "to reach", "ratio", "final RMS", "seconds")
	for i := range dataSets * len(contests) {
		c, rng := contests[i/dataSets], rand.New(rand.NewPCG(uint64(1+i%dataSets), 0))
		all := c.draw(c.points+validationPoints, rng)
		training, validation := rows(all, 0, c.points), rows(all, c.points, all.Inputs.Rows)
		var times []float64
		start := cpuSeconds()
		_, report := train(training, nn.Config{Hidden: c.hidden, Validation: &validation, Progress: func(nn.Step) bool {
			times = append(times, cpuSeconds()-start)
			return true
		}})
		total := cpuSeconds() - start
		for _, peer := range runPeer(training, validation, c.hidden) {
			reached := math.Inf(1)
			if i := slices.IndexFunc(report.Steps, func(s nn.Step) bool { return s.Validation.RMS <= peer.RMS }); i >= 0 {
				reached = times[i]
			}
			fmt.Printf("%-17s %-16s %9.4g %8.3f | %10.4f %6.3f | %9.4g %8.3f\n", c.name, peer.Solver+", "+peer.Settings,
				peer.RMS, peer.Seconds, reached, reached/peer.Seconds, report.Best.Validation.RMS, total)
		}
	}
}
