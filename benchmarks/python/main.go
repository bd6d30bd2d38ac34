// Python measures what it costs to carry a point to a Python function and its
// value back, through the pool and a real worker process, with no sampler or store.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/nestling/nestling/server/pool"
)

func main() {
	python := flag.String("python", "python3", "an interpreter that has the nestling package")
	points := flag.Int("points", 1_000_000, "points in each measurement")
	flag.Parse()
	fmt.Println("| Parameters | Plain, µs a point | Vectorised, µs a point |\n|---|---|---|")
	for _, dimensions := range []int{2, 10, 30} {
		plain := measure(dimensions, *points, *python, "-m", "nestling", "pipe", "benchmarks/python/trivial.py:plain")
		vectorised := measure(dimensions, *points, *python, "-m", "nestling", "pipe", "benchmarks/python/trivial.py:vectorized", "--vectorized")
		fmt.Printf("| %d | %.2f | %.2f |\n", dimensions, plain, vectorised)
	}
}

// measure gives the wall time of a point, in microseconds, with one worker.
func measure(dimensions, points int, command ...string) float64 {
	workers := pool.New()
	defer workers.Close()
	check(workers.StartCommand(pool.Command{Args: command, Log: os.Stderr}))
	run := pool.Run{}
	for i := range dimensions {
		run.Inputs = append(run.Inputs, fmt.Sprint("x", i))
	}
	session, err := workers.Open(run)
	check(err)
	pump(session, dimensions, 10_000) // Start-up, and the growth of the batches.
	start := time.Now()
	pump(session, dimensions, points)
	return time.Since(start).Seconds() * 1e6 / float64(points)
}

// pump keeps the window full, as the driver does.
func pump(session *pool.Session, dimensions, total int) {
	var answers pool.Answers
	var numbers []uint64
	var points []float64
	for asked, told := 0, 0; told < total; told += len(answers.Numbers) {
		numbers, points = numbers[:0], points[:0]
		for depth := session.Depth(); asked < min(told+depth, total); asked++ {
			numbers = append(numbers, uint64(asked))
			for range dimensions {
				points = append(points, rand.Float64())
			}
		}
		session.Submit(numbers, points)
		<-session.Ready()
		check(session.Take(&answers))
		if len(answers.Failures) > 0 {
			log.Fatal(answers.Failures[0].Message)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
