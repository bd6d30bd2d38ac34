// Linalg prints the speed of the Cholesky factorization and the matrix product
// beside that of the BLAS in SciPy, which in PyPI's build is OpenBLAS.
package main

import (
	"bufio"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/nestling/nestling/internal/linalg"
)

//go:embed openblas.py
var script string

var (
	python = flag.String("python", "python3", "a Python that has SciPy and threadpoolctl")
	rounds = flag.Int("rounds", 5, "turns that each side takes; the best time counts")
)

func main() {
	flag.Parse()
	for _, threads := range []int{1, 2} {
		if err := compare(threads); err != nil {
			log.Fatalf("%v; -python must name a Python that has SciPy and threadpoolctl", err)
		}
	}
}

func compare(threads int) error {
	runtime.GOMAXPROCS(threads)
	peer := exec.Command(*python, "-c", script)
	peer.Env, peer.Stderr = append(os.Environ(), fmt.Sprint("OPENBLAS_NUM_THREADS=", threads)), os.Stderr
	requests, err := peer.StdinPipe()
	if err != nil {
		return err
	}
	output, err := peer.StdoutPipe()
	if err != nil {
		return err
	}
	if err := peer.Start(); err != nil {
		return err
	}
	answers := bufio.NewReader(output)
	library, err := answers.ReadString('\n')
	if err != nil {
		return err
	}
	fmt.Printf("Threads: %d. Gflop/s of %s kernels and of %s", threads, linalg.Level(), library)
	fmt.Printf("%-9s %5s %9s %9s %6s\n", "", "n", "nestling", "SciPy", "ratio")
	for _, operation := range []string{"Cholesky", "product"} {
		for _, n := range []int{500, 2000} {
			flops, run := prepare(operation, n)
			ours, theirs := math.Inf(1), math.Inf(1)
			for range *rounds {
				ours = min(ours, best(run))
				theirs = min(theirs, best(func() float64 { return ask(requests, answers, operation, n) }))
			}
			fmt.Printf("%-9s %5d %9.1f %9.1f %6.2f\n", operation, n, flops/ours/1e9, flops/theirs/1e9, theirs/ours)
		}
	}
	requests.Close()
	return peer.Wait()
}

func ask(requests io.Writer, answers io.Reader, operation string, n int) (seconds float64) {
	fmt.Fprintln(requests, operation, n)
	if _, err := fmt.Fscanln(answers, &seconds); err != nil {
		log.Fatal("no time came from SciPy: ", err)
	}
	return seconds
}

// best is the least time of the runs in one turn.
func best(run func() float64) float64 {
	time.Sleep(150 * time.Millisecond) // The other side's threads spin for a while after its turn.
	least := math.Inf(1)
	for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
		least = min(least, run())
	}
	return least
}

// prepare returns an operation's cost, and a function that times it once.
func prepare(operation string, n int) (flops float64, run func() float64) {
	a, out := linalg.NewMatrix(n, n), linalg.NewMatrix(n, n)
	for i := range a.Data {
		a.Data[i] = rand.Float64()
	}
	for i := range n {
		a.Row(i)[i] += 2 * float64(n)
	}
	b := a
	b.Data = slices.Clone(a.Data)
	flops = math.Pow(float64(n), 3) * map[string]float64{"product": 2, "Cholesky": 1.0 / 3}[operation]
	return flops, func() float64 {
		copy(out.Data, a.Data)
		start := time.Now()
		if operation == "product" {
			linalg.Mul(out, 1, a, false, b, false, 0)
		} else if !linalg.Factorize(out) {
			log.Fatal("the test matrix has no Cholesky factor")
		}
		return time.Since(start).Seconds()
	}
}
