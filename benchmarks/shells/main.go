// Shells prints the Gaussian-shells table of Feroz, Hobson, Cameron and Pettitt
// (arXiv:1306.2144), with the verified estimate beside the other two.
//
//	go run ./benchmarks/shells
package main

import (
	"fmt"
	"log"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func main() {
	fmt.Println("| Dimensions | Live points | True | Nested | INS | Verified | Calls |\n|---|---|---|---|---|---|---|")
	for _, d := range []int{2, 10, 20} {
		row(d, "", method.MultiNest{LivePoints: 300})
	}
	row(20, ", constant efficiency", method.MultiNest{LivePoints: 300, ConstantEfficiency: true})
}

func row(d int, note string, settings method.MultiNest) {
	problem, err := problems.Find(fmt.Sprint("shells-", d))
	if err != nil {
		log.Fatal(err)
	}
	history := &sampler.History{Dimensions: d}
	s, err := method.New(method.Config{
		Method: "multinest", Axes: problem.Axes(), Seed: 1, Goal: sampler.DefaultGoal(), MultiNest: settings,
	}, history)
	if err != nil {
		log.Fatal(err)
	}
	result, err := sampler.Run(s, history, 1, problem.OnUnitCube())
	if err != nil || !result.Converged {
		log.Fatalf("%s did not converge: %v", problem.Name, err)
	}
	fmt.Printf("| %d%s | %d | %.3f ", d, note, settings.LivePoints, problem.LogEvidence)
	for _, e := range []sampler.Estimate{result.Estimates[0].Estimate, result.Estimates[1].Estimate, result.Evidence} {
		fmt.Printf("| %.3f ± %.3f ", e.LogEvidence, e.Error)
	}
	fmt.Printf("| %d |\n", history.Told())
}
