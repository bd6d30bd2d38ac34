package method_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/sampler/modesearch"
	"github.com/nestling/nestling/sampler/symmetry"
	"github.com/nestling/nestling/sampler/warm"
)

func TestTheFirstSmallMembersOfEachKind(t *testing.T) {
	for _, kind := range problems.Kinds {
		for number, left := 1, 2; left > 0; number++ {
			problem := find(t, fmt.Sprint(kind, "-", number))
			if d := len(problem.Min); d < 5 || d > 8 {
				continue
			}
			left--
			t.Run(problem.Name, func(t *testing.T) {
				t.Parallel()
				r := start(t, problem)
				r.checkConverged(t, r.finish(t))
			})
		}
	}
}

func unitCube(d int, logLike func(u []float64) float64) problems.Problem {
	return problems.Problem{Min: make([]float64, d), Max: slices.Repeat([]float64{1}, d), LogLike: logLike}
}

// The samples stop halfway along a thin arc, and a proposal that is fitted to them has even weights.
func TestChainsFindMassBeyondWhereTheProposalStops(t *testing.T) {
	t.Parallel()
	const width = 1e-4
	crest := func(x float64) float64 { return 0.5 + math.Pow(max(x-0.5, 0), 2)/20 }
	problem := unitCube(2, func(u []float64) float64 {
		return problems.LogNormal(u[0], 0.45, 0.06) + problems.LogNormal(u[1], crest(u[0]), width)
	})
	half, random := &warm.Start{}, sampler.NewRandom(1, 1)
	for len(half.LogWeights) < 3000 {
		if x := 0.45 + 0.06*random.Stream().NormFloat64(); x < 0.5 {
			half.Points, half.LogWeights = append(half.Points, x, 0.5+width*random.Stream().NormFloat64()), append(half.LogWeights, 0)
		}
	}
	r := start(t, problem, func(c *method.Config) { c.Start = half })
	r.checkConverged(t, r.finish(t))
}

// components has sources at 0.2, 0.3, ... that its components fit in any order. Each has a place and a size.
// Tilt, if not zero, tells the first component from the others.
func components(count int, tilt float64) problems.Problem {
	return unitCube(2*count, func(u []float64) float64 {
		pairs := slices.Collect(slices.Chunk(u, 2))
		slices.SortFunc(pairs, func(a, b []float64) int { return int(math.Copysign(1, a[0]-b[0])) })
		logOrders, _ := math.Lgamma(float64(count + 1))
		sum := tilt*(u[0]-0.5) - logOrders
		for k, pair := range pairs {
			sum += problems.LogNormal(pair[0], 0.15+0.1*float64(k), 0.005) + problems.LogNormal(pair[1], 0.3+0.2*float64(k%3), 0.02)
		}
		return sum
	})
}

func TestEightComponentsComeInOrderWithTheEvidenceOfAll(t *testing.T) {
	t.Parallel()
	r := start(t, components(8, 0))
	r.Mean = []float64{0.15, 0.3, 0.25, 0.5}
	result := r.finish(t)
	r.checkConverged(t, result)
	if len(result.Exchangeable) != 1 || len(result.Exchangeable[0]) != 8 || len(result.Modes) != 1 || r.history.Point(result.Best)[0] > 0.2 {
		t.Errorf("groups = %v, with %d modes and the best point %.2f", result.Exchangeable, len(result.Modes), r.history.Point(result.Best))
	}
}

// Every axis of a shell can be swapped with any other, but its posterior has only one copy.
func TestAShellIsNotPutInOrder(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		r := start(t, find(t, "shells-7"), seeded(seed))
		result := r.finish(t)
		if r.checkConverged(t, result); result.Exchangeable != nil {
			t.Errorf("seed %d: groups = %v", seed, result.Exchangeable)
		}
	}
}

func TestANearSymmetryIsOnlyAPlaceToLook(t *testing.T) {
	t.Parallel()
	const tilt = 3
	problem := components(3, tilt)
	problem.LogEvidence = logspace.Sum([]float64{tilt * -0.35, tilt * -0.25, tilt * -0.15}) - math.Log(3)
	r := start(t, problem, func(c *method.Config) { c.Exchangeable = []symmetry.Components{{{0, 1}, {2, 3}, {4, 5}}} })
	result := r.finish(t)
	if r.checkConverged(t, result); result.Exchangeable != nil || !strings.Contains(strings.Join(result.Warnings, ""), "not exchangeable") {
		t.Errorf("groups = %v; warnings: %q", result.Exchangeable, result.Warnings)
	}
}

func TestAStartFromOrderedSamplesCountsEveryOrder(t *testing.T) {
	t.Parallel()
	first := start(t, components(3, 0))
	ordered := warm.From(first.finish(t), first.history)
	unlabelled := *ordered
	unlabelled.Exchangeable = nil // As in a chain file.
	for _, from := range []*warm.Start{ordered, &unlabelled} {
		r := start(t, components(3, 0), func(c *method.Config) { c.Start = from })
		result := r.finish(t)
		if r.checkConverged(t, result); len(result.Stages) != 2 {
			t.Errorf("stages = %v", result.Stages)
		}
	}

	// Data that tell the components apart make the other orders matter in their own right.
	tilted := components(3, 3)
	tilted.LogEvidence = logspace.Sum([]float64{-1.05, -0.75, -0.45}) - math.Log(3)
	for _, from := range []*warm.Start{ordered, {}} { // New priors may leave no sample at all.
		r := start(t, tilted, func(c *method.Config) { c.Start = from })
		r.checkConverged(t, r.finish(t))
	}
}

// The mirror image is so narrow, and so far from the prior's middle, that no draw would meet it.
func TestAReflectedModeIsFound(t *testing.T) {
	t.Parallel()
	problem := unitCube(6, func(u []float64) (sum float64) {
		for j, x := range u[1:] {
			sum += problems.LogNormal(x, 0.3+0.1*float64(j), 0.02)
		}
		if u[0] > 0.5 && u[0] < 1-2e-5 {
			return sum - 1e13
		}
		return sum + problems.LogNormal(min(u[0], 1-u[0]), 1e-5, 1e-6)
	})
	problem.LogEvidence = math.Ln2
	r := start(t, problem)
	r.checkConverged(t, r.finish(t))
}

func TestAFinishedRunSearchesOnWhenAskedToGoDeeper(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"gauss-2", "gauss-6"} {
		r := start(t, find(t, name))
		for _, depth := range []float64{1, 3} {
			goal := sampler.DefaultGoal()
			goal.SearchDepth = depth
			r.Reconsider(goal)
			result := r.finish(t)
			if r.checkConverged(t, result); result.Search.Depth != depth || result.Search.QuietDraws != int(depth)*modesearch.QuietDraws {
				t.Errorf("%s: at a depth of %v the search is %+v", name, depth, result.Search)
			}
		}
	}
}
