package method_test

import (
	"fmt"
	"log"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

// A Go program can run a function with no server. The sampler works in the unit
// cube, which here stands for a uniform prior from -5 to 5 on each parameter.
func Example() {
	config := method.Config{Method: "auto", Axes: []sampler.Axis{{Name: "x"}, {Name: "y"}}, Seed: 1, Goal: sampler.DefaultGoal()}
	history := &sampler.History{Dimensions: 2}
	s, err := method.New(config, history)
	if err != nil {
		log.Fatal(err)
	}
	result, err := sampler.Run(s, history, 1, func(u []float64) float64 {
		x, y := 10*u[0]-5, 10*u[1]-5
		return -(x*x + y*y) / 2
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("ln Z = %.1f\n", result.Evidence.LogEvidence)
	// Output: ln Z = -2.8
}
