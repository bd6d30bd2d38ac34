// Library gives the reference problems to Python as a shared library, so that every
// sampler meets the same likelihood at the same small cost.
package main

import "C"

import (
	"encoding/json"
	"log"
	"slices"
	"unsafe"

	"github.com/nestling/nestling/benchmarks/problems"
)

var problem problems.Problem

//export choose
func choose(name *C.char, box float64) (description *C.char) {
	var err error
	if problem, err = problems.Find(C.GoString(name)); err != nil {
		log.Fatal(err)
	}
	if box > 0 {
		problem = problem.Narrowed(box)
	}
	periodic := []int{}
	for j, axis := range problem.Axes() {
		if axis.Periodic {
			periodic = append(periodic, j)
		}
	}
	text, err := json.Marshal(map[string]any{"low": problem.Min, "high": problem.Max, "truth": problem.LogEvidence, "periodic": periodic})
	if err != nil {
		log.Fatal(err)
	}
	return C.CString(string(text))
}

//export logLike
func logLike(theta *float64) float64 { return problem.LogLike(unsafe.Slice(theta, len(problem.Min))) }

//export missed
func missed(samples, weights *float64, count int) int {
	d := len(problem.Min)
	return len(problem.Missed(slices.Collect(slices.Chunk(unsafe.Slice(samples, count*d), d)), unsafe.Slice(weights, count)))
}

func main() {}
